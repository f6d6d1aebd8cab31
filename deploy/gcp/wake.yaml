title: nodetide wake
description: Lets Cloud Scheduler give a node pool its size and its autoscaler back.
stage: GA
includedPermissions:
  - compute.instanceGroupManagers.update
  - container.clusters.update
