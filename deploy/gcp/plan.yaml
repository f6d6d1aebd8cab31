title: nodetide plan
description: Reads a GKE cluster, its node pools and the jobs that wake them.
stage: GA
includedPermissions:
  - cloudscheduler.jobs.list
  - compute.instanceGroupManagers.get
  - compute.instanceGroupManagers.list
  - compute.instances.list
  - container.clusters.get
  - container.operations.list
