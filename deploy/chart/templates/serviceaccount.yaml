{{- if .Values.serviceAccount.create }}
{{- $annotations := deepCopy .Values.serviceAccount.annotations }}
{{- with .Values.aws.roleARN }}{{ $_ := set $annotations "eks.amazonaws.com/role-arn" . }}{{ end }}
{{- with .Values.gcp.serviceAccount }}{{ $_ := set $annotations "iam.gke.io/gcp-service-account" . }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "nodetide.serviceAccount" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "nodetide.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- else if .Values.aws.roleARN }}
{{- fail "aws.roleARN needs serviceAccount.create; otherwise annotate your own service account with the role" }}
{{- else if .Values.gcp.serviceAccount }}
{{- fail "gcp.serviceAccount needs serviceAccount.create; otherwise annotate your own service account with it" }}
{{- end }}
