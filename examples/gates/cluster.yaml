# The application is asked before each drain and after it. Run with --prometheus-url.
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata:
  name: dev
spec:
  platform: eks
  aws:
    region: us-east-1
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
    image: ami-01111111111111111
    instanceTypes: [m7i.large]
    instanceProfile: dev-nodes
  rollout:
    soak: 5s            # these times suit the sandbox; the defaults suit a real cluster
---
apiVersion: nodetide.dev/v1alpha1
kind: HealthGate
metadata:
  name: checkout-errors
spec:
  prometheus:
    query: sum(rate(http_requests_total{job="checkout",code=~"5.."}[3s])) / sum(rate(http_requests_total{job="checkout"}[3s]))
    max: 0.01
  interval: 1s
  failAfter: 5s
