# What every cluster shares. It is only ever included.
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata: {name: base}
spec:
  platform: eks
  aws: {region: us-east-1}
  timeZone: Europe/Lisbon
  disruption:
    deny:
      - {start: 2026-11-23, end: 2026-11-30, repeat: yearly}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: apps}
spec:
  provider: autoScaling
  size: {min: 2, max: 4}
  subnets: [subnet-0123456789abcdefa]
  template:
    image: ami-01111111111111111
    instanceTypes: [m7i.large]
    instanceProfile: dev-nodes
    labels: {pool: apps, experiments: allowed}
