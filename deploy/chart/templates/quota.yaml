{{- /* Outside kube-system, GKE admits a pod of a system priority class only under a quota for that class. */}}
{{- $onGKE := or .Values.gcp.serviceAccount (contains "-gke" .Capabilities.KubeVersion.Version) }}
{{- if and $onGKE (hasPrefix "system-" (.Values.priorityClassName | default "")) (ne .Release.Namespace "kube-system") }}
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "nodetide.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "nodetide.labels" . | nindent 4 }}
spec:
  hard: {pods: "1000"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}
