{{- define "nodetide.image" -}}
{{- $repository := required "image.repository is needed: build the Dockerfile, push it, and name it here" .repository -}}
{{- if .digest -}}
{{ $repository }}@{{ .digest }}
{{- else -}}
{{ $repository }}:{{ required "image.tag or image.digest is needed" .tag }}
{{- end -}}
{{- end }}

{{/* What can be mounted under /etc/nodetide, by folder: the object's name, and for each flag the key that it reads. */}}
{{- define "nodetide.files" -}}
{{- $source := .Values.source -}}
git-token: {secret: {{ quote $source.tokenSecret }}, flags: {git-token-file: [token]}}
git-ssh: {secret: {{ quote $source.sshSecret }}, flags: {ssh-key: [identity], ssh-known-hosts: [known_hosts]}}
git-ca: {configMap: {{ quote $source.caConfigMap }}, flags: {git-ca-file: [ca.crt]}}
trusted-keys: {configMap: {{ quote $source.trustedKeys.configMap }}, flags: {git-trusted-keys: {{ toJson $source.trustedKeys.keys }}}}
github-app: {secret: {{ quote $source.githubApp.keySecret }}, flags: {github-app-key-file: [private-key]}}
host-ssh: {secret: {{ quote .Values.hosts.sshSecret }}, flags: {host-ssh-key: [identity], host-known-hosts: [known_hosts]}}
management: {secret: {{ quote .Values.clusterAPI.kubeconfigSecret }}, flags: {management-kubeconfig: [kubeconfig]}}
forge: {secret: {{ quote .Values.forge.tokenSecret }}, flags: {forge-token-file: [token]}}
prometheus-token: {secret: {{ quote .Values.prometheus.tokenSecret }}, flags: {prometheus-token-file: [token]}}
prometheus-password: {secret: {{ quote .Values.prometheus.passwordSecret }}, flags: {prometheus-password-file: [password]}}
prometheus-ca: {configMap: {{ quote .Values.prometheus.caConfigMap }}, flags: {prometheus-ca-file: [ca.crt]}}
prometheus-client: {secret: {{ quote .Values.prometheus.clientSecret }}, flags: {prometheus-cert-file: [tls.crt], prometheus-key-file: [tls.key]}}
webhook: {secret: {{ quote .Values.webhook.secret }}, flags: {webhook-secret-file: [secret]}}
notify-slack: {secret: {{ quote .Values.notify.slackSecret }}, flags: {notify-slack-file: [url]}}
notify-webhook: {secret: {{ quote .Values.notify.webhookSecret }}, flags: {notify-webhook-file: [url]}}
{{- end }}

{{/* The flags with a value; empty ones are left out. Variables would do for most, but an image that lacks a flag would ignore its variable. */}}
{{- define "nodetide.flags" -}}
{{- $source := .Values.source -}}
{{- $app := $source.githubApp -}}
{{- if and (or $app.id $app.installationID $app.keySecret $app.apiURL) (not (and $app.id $app.installationID $app.keySecret)) -}}
{{- fail "source.githubApp needs id, installationID and keySecret together" -}}
{{- end -}}
{{- $forge := .Values.forge -}}
{{- if and (or $forge.kind $forge.url $forge.repository $forge.tokenSecret) (not (and $forge.kind $forge.repository $forge.tokenSecret)) -}}
{{- fail "forge needs kind, repository and tokenSecret together" -}}
{{- end -}}
ref: {{ quote $source.ref }}
path: {{ quote $source.path }}
interval: {{ quote $source.interval }}
git-username: {{ quote $source.username }}
{{- /* toJson, since a large number would otherwise be printed with an exponent. */}}
github-app-id: {{ $app.id | toJson | trimAll "\"" | quote }}
github-app-installation-id: {{ $app.installationID | toJson | trimAll "\"" | quote }}
github-api-url: {{ quote $app.apiURL }}
forge: {{ quote $forge.kind }}
forge-url: {{ quote $forge.url }}
forge-repo: {{ quote $forge.repository }}
prometheus-url: {{ quote .Values.prometheus.url }}
prometheus-username: {{ quote .Values.prometheus.username }}
prometheus-sigv4-region: {{ quote .Values.prometheus.sigv4Region }}
allow-gate-jobs: {{ join "," .Values.rbac.gateJobNamespaces | quote }}
allow-rewind: {{ quote .Values.consent.rewindTo }}
spot-advice-namespace: {{ quote .Values.rbac.spotAdviceNamespace }}
log-level: {{ quote .Values.log.level }}
output: {{ quote .Values.log.format }}
metrics-address: ":8081"
webhook-address: {{ if .Values.webhook.secret }}":8082"{{ else }}""{{ end }}
{{- end }}

{{- define "nodetide.args" -}}
{{- if regexMatch "(?i)^(https?://[^/]*|[a-z]+://[^/@]*:[^/@]*)@" .Values.source.url -}}
{{- fail "source.url holds a password or a token, which anyone who may list pods would see; use source.tokenSecret" -}}
{{- end -}}
{{- $args := list "run" (required "source.url is needed: the Git repository that describes this cluster" .Values.source.url) -}}
{{- range $flag, $value := include "nodetide.flags" . | fromYaml -}}
  {{- if $value }}{{ $args = append $args (printf "--%s=%s" $flag $value) }}{{ end -}}
{{- end -}}
{{- range $folder, $files := include "nodetide.files" . | fromYaml -}}
  {{- if or $files.secret $files.configMap -}}
    {{- range $flag, $keys := $files.flags -}}
      {{- range $keys }}{{ $args = append $args (printf "--%s=/etc/nodetide/%s/%s" $flag $folder .) }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $consent := .Values.consent -}}
{{- range $flag, $on := dict "bind" $consent.bind "allow-mass-delete" $consent.massDelete "allow-endpoint-on-node" $consent.endpointOnNode "allow-plain-http" $consent.plainHTTP "allow-playbooks" $consent.playbooks "allow-scripts" $consent.scripts "dry-run" .Values.dryRun -}}
  {{- if $on }}{{ $args = append $args (printf "--%s" $flag) }}{{ end -}}
{{- end -}}
{{- range $consent.kinds }}{{ $args = append $args (printf "--allow-kind=%s" .) }}{{ end -}}
{{- concat $args .Values.extraArgs | toYaml -}}
{{- end }}
