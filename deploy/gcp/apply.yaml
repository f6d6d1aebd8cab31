title: nodetide apply
description: Sizes the node pools of a GKE cluster, ends their VMs, and keeps the jobs that wake them.
stage: GA
includedPermissions:
  - cloudscheduler.jobs.create
  - cloudscheduler.jobs.delete
  - cloudscheduler.jobs.list
  - compute.instanceGroupManagers.get
  - compute.instanceGroupManagers.list
  - compute.instanceGroupManagers.update
  - compute.instances.list
  - compute.zoneOperations.get
  - container.clusters.get
  - container.clusters.update
  - container.operations.list
