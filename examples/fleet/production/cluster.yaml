apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata: {name: production, merge: true}
spec:
  include: [../base]
  disruption:
    deny:
      - {days: [Sat, Sun]}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: apps, merge: true}
spec:
  size: {max: 40}
  template:
    labels: {experiments: null}
