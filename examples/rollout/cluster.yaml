# A group that nodetide creates. Change the image, and its nodes are replaced behind a canary.
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata:
  name: dev
spec:
  platform: eks
  aws:
    region: us-east-1
  disruption:
    maxUnavailable: 25%
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: apps
spec:
  provider: autoScaling
  size: {min: 12, max: 12}
  subnets: [subnet-0123456789abcdefa, subnet-0123456789abcdefb, subnet-0123456789abcdefc]
  template:
    image: ami-01111111111111111
    instanceTypes: [m7i.large]
    instanceProfile: dev-nodes
    labels: {pool: apps}
  rollout:
    maxSurge: 25%
    soak: 2s          # these two suit the sandbox; real machines need minutes
    joinTimeout: 20s
