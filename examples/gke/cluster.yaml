# A regional GKE cluster whose node pool another tool made. Its nodes are replaced after a month, or once they are broken.
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata:
  name: dev
spec:
  platform: gke
  gcp:
    project: example-dev
    location: europe-west1
    clusterName: dev
    wakeServiceAccount: wake@example-dev.iam.gserviceaccount.com
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: workers
spec:
  provider: gkePool
  existing: {name: default-pool}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeLifecycle
metadata:
  name: all
spec:
  expireAfter: 30d
  repair: {notReadyFor: 20m}
