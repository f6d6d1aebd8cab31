# What nodetide needs in a management cluster that is not its own. Apply it in the namespace of the Cluster object,
# and give --management-kubeconfig a kubeconfig for this ServiceAccount.
apiVersion: v1
kind: ServiceAccount
metadata: {name: nodetide}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nodetide}
rules:
  - {apiGroups: [cluster.x-k8s.io], resources: [clusters], verbs: [get, patch]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machinedeployments, machinesets], verbs: [get, list, patch]}
  - {apiGroups: [cluster.x-k8s.io], resources: [machines], verbs: [get, list, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nodetide}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodetide}
subjects: [{kind: ServiceAccount, name: nodetide}]
