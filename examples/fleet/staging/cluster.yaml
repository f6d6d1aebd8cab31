apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata: {name: staging, merge: true}
spec:
  include: [../base]
