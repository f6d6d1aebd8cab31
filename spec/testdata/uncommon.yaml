# The fields that no example uses.
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata:
  name: uncommon
  labels: {team: platform}
  annotations: {example.com/note: "Kept: as is"}
spec:
  platform: eks
  id: 0b7f6c1e-3a52-4c7e-9d41-5f0e8a2b6c90
  aws: {region: eu-west-1, accountID: 012345670123, clusterName: Uncommon_1}
  hosts: {transport: SSM, port: 2222.0, concurrency: 2, timeout: 90s, retries: 0}
  disruption: {onDrainTimeout: force, deregistrationWait: 3m, discard: [barePods, hostPaths]}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: warm}
spec:
  provider: autoscaling
  size: {min: 0, max: 4}
  subnets: [subnet-1]
  warmPool: {minSize: 1, maxPrepared: 0, state: running}
  suspendedProcesses: [azrebalance]
  lifecycleHooks:
    - name: flush
      transition: terminate
      heartbeatTimeout: 600s
      defaultResult: CONTINUE
      notificationARN: arn:aws:sqs:eu-west-1:012345670123:hooks
      roleARN: arn:aws:iam::012345670123:role/hooks
      metadata: '{"a": 1}'
  follows: {groups: [{cluster: staging, name: warm}], after: 2d}
  deletionPolicy: delete
  managesEtcdMembership: true
  disruption:
    maxUnavailable: 1
    onDrainTimeout: halt
    discard: [localVolumes]
    allow: [{days: [sunday, SAT], from: 9:00, to: 24:00, timeZone: Asia/Tokyo}]
    deny: [{start: 2027-03-06 08:00:00 +0100, end: 2027-03-06t18:00:00.5z}]
  template:
    image: ami-1
    instanceTypes: [c7g.large]
    bootstrap: custom
    keyName: no
    userData: |
      #!/bin/sh
      cat <<END
      ---
      END
    labels: {version: 1.30, flag: on, empty: }
    taints: [{key: gpu, value: true, effect: noexecute}]
    metadata: {httpTokens: optional, hopLimit: 1}
    kubelet:
      maxPods: "58"
      kubeReserved: {cpu: 1, memory: 1Gi, ephemeral-storage: 1Gi}
      systemReserved: {cpu: 100m}
      evictionHard: {memory.available: 200Mi, nodefs.available: 10%, nodefs.inodesFree: 5%}
      evictionSoft: {imagefs.available: 15%, pid.available: 1000}
      evictionSoftGracePeriod: 1.5m
    volumes:
      - {sizeGiB: 20, iops: 4000, throughput: 250, kmsKeyID: alias/nodes}
      - {device: /dev/xvdb, sizeGiB: 500, type: st1, snapshotID: snap-1, encrypted: no, deleteOnTermination: false}
  rollout:
    strategy: customResource
    maxSurge: 0
    maxUnavailable: 10%
    canary: 0
    soak: 0
    joinTimeout: 36h
    onFailure: halt
    readinessGates:
      - matchExpressions: [{key: gate, operator: in, values: [open, 1]}]
    customResource:
      template: |
        apiVersion: example.com/v1
        kind: Roll
        spec: {group: "{{ .Group }}"}
      statusPath: .status.phase
      successValue: done
      failureValue: failed
      concurrency: replace
      maxRetries: 0
      timeout: 0.5d
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: spot}
spec:
  provider: autoScaling
  size: {min: 1, max: 1}
  subnets: [subnet-1]
  template:
    image: ssm:/images/node:3
    imageUpdates: follow
    instanceTypes: [c7g.large]
    instanceProfile: nodes
    spot: {percent: 0, maxPrice: 0.10, followRecommendations: true}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: managed}
spec:
  provider: eksManaged
  size: {min: 0, max: 1, desired: 0}
  subnets: [subnet-1]
  template:
    instanceTypes: [c7g.large]
    nodeRole: arn:aws:iam::012345670123:role/nodes
    version: 1.30
    releaseVersion: 1.30.4-20240924
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeLifecycle
metadata: {name: eager}
spec:
  nodeSelector: {matchLabels: {pool: a}}
  maxJoinFailures: 1
  podProtectionEndsAfter: 40d
  emptyAfter: 0s
  expireAfter: Never
  repair: {maxUnhealthy: 2.0}
  readiness: {taint: example.com/starting}
---
apiVersion: nodetide.dev/v1alpha1
kind: Turndown
metadata: {name: nights}
spec:
  strategy: masterless
  sleep: [{cron: "@daily", duration: 6h}]
  nodeGroups: [warm, spot]
  karpenterNodePools: [default]
  host: {instanceType: t4g.small, labels: {team: platform}}
  keep: {selectors: [{matchLabels: {critical: yes}}]}
  jobGrace: 0s
---
apiVersion: nodetide.dev/v1alpha1
kind: LoadBalancer
metadata: {name: inner}
spec:
  provider: nlb
  nlb: {subnets: [subnet-1], crossZone: false, tags: {cost centre: 0042}}
  deletionPolicy: delete
  endpoint: {batchSize: 2, soak: 0s}
  roles:
    - name: web
      port: 80
      nodeGroups: [spot]
      proxyProtocol: true
      idleTimeout: 1h
      deregistrationDelay: 0s
      terminateUnhealthyConnections: false
      healthCheck: {protocol: https, interval: 30s, threshold: 3}
---
apiVersion: nodetide.dev/v1alpha1
kind: LoadBalancer
metadata: {name: edge}
spec:
  provider: nginx
  nginx: {nodeGroups: [warm]}
  address: edge.example.com
  dns: {zoneID: Z1, ttl: 300s}
  roles: [{name: web, port: 80, nodeGroups: [spot]}]
  playbooks:
    - {path: playbooks/tune.yaml, after: endpointMove, extraVars: {level: 2}, limit: edge, retries: 0, forks: 1, timeout: 1h}
---
apiVersion: nodetide.dev/v1alpha1
kind: LatencyProfile
metadata: {name: cluster}
spec:
  profile: custom
  custom: {nodeLeaseDuration: 20s, notReadyToleration: 0s}
  transition: reject
  patchRunningPods: true
---
apiVersion: nodetide.dev/v1alpha1
kind: HealthGate
metadata: {name: alerts}
spec: {nodeGroups: [warm], alerts: {matchLabels: {severity: critical}}}
---
apiVersion: nodetide.dev/v1alpha1
kind: HealthGate
metadata: {name: storage}
spec: {job: {fromCronJob: {namespace: storage, name: in-sync}}}
---
apiVersion: nodetide.dev/v1alpha1
kind: HealthGate
metadata: {name: tiny}
spec: {prometheus: {query: up, min: -1e-7, max: "0"}}
