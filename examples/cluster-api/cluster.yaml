# A MachineDeployment whose template changes roll with a canary, and whose nodes are replaced each month.
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata: {name: lab}
spec:
  platform: generic
  clusterAPI: {namespace: fleet}
  disruption: {maxUnavailable: 1}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: workers}
spec:
  provider: clusterAPI
  existing: {name: lab-md-0}
  rollout: {soak: 5s}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeLifecycle
metadata: {name: all}
spec:
  expireAfter: 30d
