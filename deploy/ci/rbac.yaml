# What `nodetide plan` reads, for the group nodetide-plan. It includes no Secret and no write.
# Add list and watch on any customResource kind, and for a LatencyProfile on OpenShift the reads under rbac.openshift in the chart.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nodetide-plan}
rules:
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [""], resources: [nodes, pods, services], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, statefulsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list, watch]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [volumeattachments], verbs: [list, watch]}
  - {nonResourceURLs: [/metrics], verbs: [get]}
  - {apiGroups: [karpenter.sh], resources: [nodepools, nodeclaims], verbs: [list, watch]}
  - apiGroups: [karpenter.k8s.aws, eks.amazonaws.com, karpenter.azure.com, karpenter.kwok.sh]
    resources: [ec2nodeclasses, nodeclasses, aksnodeclasses, kwoknodeclasses]
    verbs: [get]
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters, machinedeployments, machinesets, machines], verbs: [get, list]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-info, cilium-config, kubernetes-services-endpoint]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nodetide-plan}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodetide-plan}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: nodetide-plan}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nodetide-plan, namespace: kube-system}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [nodetide-state, nodetide-overrides, nodetide-status, nodetide-pools, aws-auth, kubeadm-config, kubelet-config, kube-proxy]
    verbs: [get, list, watch]
  # For `promote` and `fleet`, which ask whether a daemon runs.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nodetide], verbs: [get]}
  # Spot recommendations. Move this if --spot-advice-namespace names another.
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nodetide-plan, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodetide-plan}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: nodetide-plan}]
