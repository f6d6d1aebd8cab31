apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: control
spec:
  provider: static
  nodeSelector:
    matchExpressions:
      - {key: node-role.kubernetes.io/control-plane, operator: Exists}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: floor
spec:
  provider: static
  nodeSelector:
    matchLabels: {site: floor}
---
# Cloud machines that join the same cluster.
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: burst
spec:
  provider: autoScaling
  existing:
    name: dev-workers
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeLifecycle
metadata:
  name: burst
spec:
  nodeGroups: [burst]
  joinTimeout: 20m
  emptyAfter: 30m
---
apiVersion: nodetide.dev/v1alpha1
kind: Turndown
metadata:
  name: weekends
spec:
  nodeGroups: [burst]
  sleep:
    - {start: "2026-01-02T22:00", end: "2026-01-05T05:00", repeat: weekly}
