# Secrets and ConfigMaps are named here, and are yours to create in the release's namespace.
# They are mounted as files, so a change to one reaches the daemon without a restart.

image:
  # Required: no image is published, so build the Dockerfile and push it.
  repository: ""
  # One of these is required. The digest wins.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

source:
  # Required: an HTTPS or SSH URL.
  url: ""
  # A branch, tag or commit. Defaults to the repository's HEAD.
  ref: ""
  path: ""
  interval: 1m
  username: ""
  # A Secret with the key `token`.
  tokenSecret: ""
  # A Secret with the keys `identity` and `known_hosts`.
  sshSecret: ""
  # A ConfigMap with the key `ca.crt`.
  caConfigMap: ""
  # With a ConfigMap, a commit must be signed by a PGP or SSH key in one of these keys of it.
  trustedKeys:
    configMap: ""
    keys: [signers]
  githubApp:
    id: ""
    installationID: ""
    # A Secret with the key `private-key`.
    keySecret: ""
    # For GitHub Enterprise.
    apiURL: ""

# What the source may do only with your consent.
consent:
  # Accept that this cluster is the one meant, when the Cluster has no spec.id.
  bind: false
  massDelete: false
  # Let the API endpoint move to one control node when its LoadBalancer is removed.
  endpointOnNode: false
  # Accept http:// URLs for the source and for notifications.
  plainHTTP: false
  # A signed commit to accept although it does not descend from the one in force.
  rewindTo: ""
  # Let a Maintenance or an upgrade run the source's scripts as root on the machines.
  scripts: false
  # Needs an image of your own, with Ansible in it.
  playbooks: false
  # Each Kind.group that rollouts may create.
  kinds: []

# Log what differs, and write nothing.
dryRun: false

log:
  level: info
  format: json

aws:
  # The role for IRSA. Pod Identity needs no value: associate its role with the service account.
  roleARN: ""
  # Let the daemon fall back on the role of the machine that it runs on.
  instanceRole: false

gcp:
  # The Google service account for Workload Identity. None is needed if the roles are granted to the Kubernetes one.
  serviceAccount: ""

clusterAPI:
  # A Secret with the key kubeconfig, for a management cluster other than this one.
  kubeconfigSecret: ""

hosts:
  # A Secret with the keys `identity` and `known_hosts`, for root on machines. Defaults to source.sshSecret.
  sshSecret: ""

# Reach the API server here, and not through the Service `kubernetes`, which depends on kube-proxy.
apiServer:
  host: ""
  port: 6443

# The Prometheus that HealthGates ask. Give at most one of tokenSecret, username and sigv4Region.
prometheus:
  url: ""
  # A Secret with the key `token`.
  tokenSecret: ""
  username: ""
  # A Secret with the key `password`.
  passwordSecret: ""
  # A ConfigMap with the key `ca.crt`, and a Secret with the keys `tls.crt` and `tls.key`.
  caConfigMap: ""
  clientSecret: ""
  # For Amazon Managed Service for Prometheus.
  sigv4Region: ""

# Mark each commit on its forge: github, gitlab or gitea.
forge:
  kind: ""
  url: ""
  repository: ""
  # A Secret with the key `token`.
  tokenSecret: ""

webhook:
  # A Secret with the key `secret`. With one, a Service takes POST /hooks on port 80.
  secret: ""
  service:
    type: ClusterIP
    annotations: {}

# Each is a Secret with the key `url`.
notify:
  slackSecret: ""
  webhookSecret: ""

# The first two need the Prometheus operator. The labels are those by which it, or Grafana's sidecar, selects.
monitoring:
  podMonitor:
    enabled: false
    labels: {}
  alerts:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

replicas: 2
priorityClassName: system-cluster-critical
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 1Gi}
# Room for one clone of one commit.
scratchSize: 1Gi

# A Turndown needs the first two. Without the third, a cluster whose nodes all await the readiness gate has none for the daemon that lifts it.
tolerations:
  - {key: CriticalAddonsOnly, operator: Exists}
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
  - {key: nodetide.dev/not-ready, operator: Exists, effect: NoSchedule}
nodeSelector:
  kubernetes.io/os: linux
nodeAffinity: {}
podLabels: {}
podAnnotations: {}
# A null removes a field, as OpenShift needs for the three IDs.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

serviceAccount:
  create: true
  # Defaults to the release's name.
  name: ""
  annotations: {}

# Rights in the cluster; docs/access.md says how far each reaches. Turn on what your manifests use; the plan names a right that is missing.
rbac:
  create: true
  # Move a lone replica with no gap: patch any pod, which confineCreates holds to its metadata.
  releasePods: true
  # A Turndown: patch any Deployment, StatefulSet and CronJob.
  turndown: false
  # Platform kubeadm: edit kubeadm's ConfigMaps, kube-proxy and Cilium.
  kubeadm: false
  # Groups that nodetide creates, on an EKS cluster without access entries: edit aws-auth.
  awsAuth: false
  # A LatencyProfile on EKS or GKE: keep a MutatingAdmissionPolicy.
  admissionPolicy: false
  # A LatencyProfile that edits the tolerations of pods: patch any pod.
  patchPods: false
  # A LatencyProfile on OpenShift.
  openshift: false
  # Groups that follow spot recommendations: the namespace whose Events are read and trusted.
  spotAdviceNamespace: ""
  # The namespaces in which HealthGates may start Jobs: create any Job there.
  gateJobNamespaces: []
  # Groups of provider clusterAPI, in a cluster that manages itself: the namespace whose Machines it may delete.
  clusterAPINamespace: ""
  # Groups of provider karpenter: edit any NodePool, and create and delete NodeClaims.
  karpenter: false
  # The names of the NodePools that Turndowns put to sleep.
  karpenterNodePools: []
  # The kinds that rollouts hand over to, each as {group: upgrademgr.keikoproj.io, resource: rollingupgrades}.
  customResources: []
  # Let an admission policy hold what the daemon creates in kube-system to its own objects.
  confineCreates: true
  # Who may run `status` and the interventions, each as {kind: Group, name: on-call}.
  operators: []
  # Who has the daemon's rights, for `apply` and `wake` while it is down, and may run `uninstall`.
  maintainers: []
