# Change the version, and the control plane, the add-ons and then the nodes follow.
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata:
  name: dev
spec:
  platform: eks
  aws:
    region: us-east-1
  disruption:
    maxUnavailable: 2
  kubernetes:
    version: "1.34"
    soak: 5s            # this suits the sandbox; give a real cluster hours
    addons:
      vpc-cni: default
      kube-proxy: default
    waive: []
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: apps
spec:
  provider: autoScaling
  size: {min: 4, max: 4}
  subnets: [subnet-0123456789abcdefa]
  template:
    image: ssm:/aws/service/eks/optimized-ami/{version}/amazon-linux-2023/x86_64/standard/recommended/image_id
    instanceTypes: [m7i.large]
    instanceProfile: dev-nodes
  rollout:
    maxSurge: 2
    soak: 2s
