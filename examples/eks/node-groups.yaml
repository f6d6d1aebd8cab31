# An Auto Scaling group that nodetide creates, mostly on spot.
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: apps
spec:
  provider: autoScaling
  size: {min: 3, max: 12}
  clusterAutoscaler: true
  template:
    image: ssm:/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id
    instanceTypes: [m7i.xlarge, m6i.xlarge, m6a.xlarge]
    labels: {pool: apps}
    taints:                         # lifted by the NodeLifecycle
      - {key: startup-taint.cluster-autoscaler.kubernetes.io/nodetide, effect: NoSchedule}
    spot: {percent: 75, onDemandBase: 1}
  rollout:
    maxSurge: 25%
    soak: 5m
---
# An EKS managed group that nodetide creates.
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: addons
spec:
  provider: eksManaged
  size: {min: 2, max: 3, desired: 2}
  template:
    amiType: BOTTLEROCKET_ARM_64
    instanceTypes: [m7g.large]
    labels: {pool: addons}
---
# Terraform keeps this group's template and sizes; nodetide rolls it and puts it to sleep.
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: builds
spec:
  provider: autoScaling
  existing:
    name: dev-workers
  disruption:
    drainTimeout: 1h
