{{- /* Binds a role to subjects. Without a namespace, it is a ClusterRole. */}}
{{- define "nodetide.binding" }}
{{- if .subjects }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{- include "nodetide.roleMetadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects: {{- toYaml .subjects | nindent 2 }}
{{- end }}
{{- end }}

{{- /* Writes the binding, then the role up to its rules. */}}
{{- define "nodetide.role" }}
{{- include "nodetide.binding" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRole" "Role" (empty .namespace) }}
{{- include "nodetide.roleMetadata" . }}
rules:
{{- end }}

{{- define "nodetide.roleMetadata" }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ . }}
  {{- end }}
  labels: {{- .labels | nindent 4 }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $rbac := .Values.rbac }}
{{- $name := include "nodetide.name" . }}
{{- $labels := include "nodetide.labels" . }}
{{- $account := dict "kind" "ServiceAccount" "name" (include "nodetide.serviceAccount" .) "namespace" .Release.Namespace }}
{{- $writer := dict "name" $name "labels" $labels "subjects" (prepend $rbac.maintainers $account) }}
{{- $operator := dict "name" (print $name "-operator") "labels" $labels "subjects" $rbac.operators }}
{{- $uninstaller := dict "name" (print $name "-uninstall") "labels" $labels "subjects" $rbac.maintainers }}
{{- $stored := "nodetide-state, nodetide-overrides, nodetide-status, nodetide-history, nodetide-archive, nodetide-pools, nodetide-state-damaged, nodetide-overrides-damaged" }}

{{- include "nodetide.role" $writer }}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch]}
  # Before an upgrade, the API server's metrics tell which removed APIs are still called.
  - {nonResourceURLs: [/metrics], verbs: [get]}
{{- if $rbac.turndown }}
  # rbac.turndown
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, patch]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [services], verbs: [list, watch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list, watch]}
{{- end }}
{{- if $rbac.kubeadm }}
  # rbac.kubeadm
  - {apiGroups: [batch], resources: [cronjobs], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kubernetes-services-endpoint], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cilium-config], verbs: [get, list, watch, update]}
  - {apiGroups: [apps], resources: [daemonsets, deployments], resourceNames: [cilium, cilium-envoy, cilium-operator], verbs: [get, patch]}
{{- end }}
{{- if $rbac.admissionPolicy }}
  # rbac.admissionPolicy
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    resourceNames: [nodetide-tolerations]
    verbs: [get, list, watch, update, delete]
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings], verbs: [create]}
{{- end }}
{{- if or $rbac.releasePods $rbac.patchPods }}
  # rbac.releasePods or rbac.patchPods
  - {apiGroups: [""], resources: [pods], verbs: [get, patch]}
{{- end }}
{{- if $rbac.openshift }}
  # rbac.openshift
  - {apiGroups: [config.openshift.io], resources: [nodes], resourceNames: [cluster], verbs: [get, list, watch, patch]}
  - {apiGroups: [operator.openshift.io], resources: [kubeapiservers, kubecontrollermanagers], resourceNames: [cluster], verbs: [list, watch]}
  - {apiGroups: [machineconfiguration.openshift.io], resources: [machineconfigpools, machineconfigs], verbs: [list, watch]}
{{- end }}
{{- with $rbac.karpenterNodePools }}
  # rbac.karpenterNodePools
  - {apiGroups: [karpenter.sh], resources: [nodepools], resourceNames: {{ toJson . }}, verbs: [get, list, watch, patch]}
{{- end }}
{{- if $rbac.karpenter }}
  # rbac.karpenter
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [get, list, patch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [get, list, create, patch, delete]}
  - apiGroups: [karpenter.k8s.aws, eks.amazonaws.com, karpenter.azure.com, karpenter.kwok.sh]
    resources: [ec2nodeclasses, nodeclasses, aksnodeclasses, kwoknodeclasses]
    verbs: [get]
{{- end }}
{{- range $rbac.customResources }}
  # rbac.customResources
  - apiGroups: [{{ required "each of rbac.customResources needs a group" .group | quote }}]
    resources: [{{ required "each of rbac.customResources needs a resource" .resource | quote }}]
    verbs: [list, watch, create, delete]
{{- end }}

{{- include "nodetide.role" (merge (dict "namespace" "kube-node-lease") $writer) }}
  # A node's Lease proves that it is back from a reboot.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}

{{- include "nodetide.role" (merge (dict "namespace" "kube-system") $writer) }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $stored }}], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nodetide-overrides], verbs: [list, watch]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [nodetide-source, nodetide-output], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nodetide], verbs: [get, update]}
  # RBAC cannot limit a create by name; the admission policy does.
  - {apiGroups: [""], resources: [configmaps, secrets, events], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
{{- if $rbac.awsAuth }}
  # rbac.awsAuth
  - {apiGroups: [""], resources: [configmaps], resourceNames: [aws-auth], verbs: [get, list, watch, update]}
{{- end }}
{{- if $rbac.kubeadm }}
  # rbac.kubeadm
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kubeadm-config, kubelet-config, kube-proxy], verbs: [get, list, watch, update]}
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [kube-proxy], verbs: [patch]}

{{- include "nodetide.role" (merge (dict "namespace" "kube-public") $writer) }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-info], verbs: [get, list, watch, update]}
{{- end }}

{{- include "nodetide.role" (merge (dict "namespace" "default") $writer) }}
  # Kubernetes keeps the Events of Nodes here.
  - {apiGroups: [""], resources: [events], verbs: [create]}

{{- with $rbac.clusterAPINamespace }}
{{- include "nodetide.role" (merge (dict "namespace" . "name" (print $name "-cluster-api")) $writer) }}
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get, patch]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments, machinesets], verbs: [get, list, patch]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [get, list, patch, delete]}
{{- end }}

{{- with $rbac.spotAdviceNamespace }}
{{- include "nodetide.role" (merge (dict "namespace" . "name" (print $name "-spot-advice")) $writer) }}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
{{- end }}

{{- range $rbac.gateJobNamespaces }}
{{- include "nodetide.role" (merge (dict "namespace" . "name" (print $name "-gates")) $writer) }}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create]}
{{- end }}

{{- if $rbac.openshift }}
{{- range list "openshift-kube-apiserver" "openshift-kube-controller-manager" }}
{{- include "nodetide.role" (merge (dict "namespace" .) $writer) }}
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch]}
{{- end }}
{{- end }}

{{- include "nodetide.role" $operator }}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}

{{- include "nodetide.role" (merge (dict "namespace" "kube-system") $operator) }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $stored }}], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [nodetide-overrides], verbs: [update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nodetide], verbs: [get]}

{{- include "nodetide.role" (merge (dict "namespace" "kube-system") $uninstaller) }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $stored }}], verbs: [delete]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [nodetide-source, nodetide-output], verbs: [delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nodetide], verbs: [delete]}

{{- if $rbac.confineCreates }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{- include "nodetide.roleMetadata" $writer }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets], operations: [CREATE]}
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE]}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: kube-system}
  matchConditions:
    - name: nodetide
      expression: request.userInfo.username == "system:serviceaccount:{{ $account.namespace }}:{{ $account.name }}"
  validations:
    - expression: object.metadata.name.matches("^nodetide(-|$)"){{ if $rbac.awsAuth }} || object.metadata.name == "aws-auth"{{ end }}
      reason: Forbidden
      message: nodetide may create only objects of its own in kube-system
    # Kubernetes fills a Secret of another type with a token, or takes it for one.
    - expression: request.resource.resource != "secrets" || dyn(object).type == "Opaque"
      reason: Forbidden
      message: nodetide may create only an Opaque Secret
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{- include "nodetide.roleMetadata" $writer }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- if and $rbac.releasePods (not $rbac.patchPods) }}
{{- $pods := merge (dict "name" (print $name "-pods")) $writer }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{- include "nodetide.roleMetadata" $pods }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
    - name: nodetide
      expression: request.userInfo.username == "system:serviceaccount:{{ $account.namespace }}:{{ $account.name }}"
  validations:
    - expression: object.spec == oldObject.spec
      reason: Forbidden
      message: without rbac.patchPods, nodetide may change only the metadata of a pod
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{- include "nodetide.roleMetadata" $pods }}
spec:
  policyName: {{ $pods.name }}
  validationActions: [Deny]
{{- end }}
{{- end }}
{{- end }}
