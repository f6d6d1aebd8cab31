apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata: {name: golden}
spec: {platform: eks, aws: {region: us-east-1}}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: defaults}
spec:
  provider: autoScaling
  size: {min: 1, max: 3}
  subnets: [subnet-0123456789abcdef0]
  template:
    image: ami-0123456789abcdef0
    instanceTypes: [m5.large]
    instanceProfile: nodes
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: everything}
spec:
  provider: autoScaling
  size: {min: 1, max: 3}
  subnets: [subnet-0123456789abcdef0]
  template:
    image: ami-0123456789abcdef0
    instanceTypes: [m6i.large, m5.large]
    instanceProfile: nodes
    userData: echo hello
    labels: {tier: web, team: shop}
    taints: [{key: b, effect: NoExecute}, {key: a, value: x, effect: NoSchedule}]
    kubelet:
      maxPods: 58
      kubeReserved: {cpu: 100m, memory: 1Gi, ephemeral-storage: 1Gi}
      systemReserved: {cpu: 50m}
      evictionHard: {memory.available: 5%, nodefs.available: 10%, nodefs.inodesFree: 5%, imagefs.available: 15%, pid.available: 5%}
      evictionSoft: {memory.available: 10%}
      evictionSoftGracePeriod: 90s
    volumes: [{sizeGiB: 50}, {device: /dev/xvdb, sizeGiB: 100, iops: 4000, throughput: 250, encrypted: true, kmsKeyID: alias/nodes}]
    securityGroups: [sg-0123456789abcdef1, sg-0123456789abcdef0]
    keyName: admin
    metadata: {httpTokens: optional, hopLimit: 3}
    spot: {percent: 50, onDemandBase: 1, maxPrice: "0.10"}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: managed}
spec:
  provider: eksManaged
  size: {min: 1, max: 3}
  subnets: [subnet-0123456789abcdef0]
  template:
    instanceTypes: [m5.large]
    nodeRole: arn:aws:iam::123456789012:role/nodes
    labels: {team: shop}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: managed-image}
spec:
  provider: eksManaged
  size: {min: 1, max: 3}
  subnets: [subnet-0123456789abcdef0]
  template:
    image: ami-0123456789abcdef0
    bootstrap: bottlerocket
    instanceTypes: [m5.large]
    nodeRole: arn:aws:iam::123456789012:role/nodes
    labels: {team: shop}
