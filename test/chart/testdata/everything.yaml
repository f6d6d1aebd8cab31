# Every value that gives a flag, a file or an object. No installation would use them all at once.
image: {repository: registry.example.com/nodetide, digest: "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef", pullSecrets: [pull]}
source:
  url: https://git.example.com/fleet.git
  ref: "1.10"
  path: clusters/prod
  username: bot
  tokenSecret: token
  sshSecret: ssh
  caConfigMap: ca
  trustedKeys: {configMap: signers, keys: [ada, bob.asc]}
  githubApp: {id: "12", installationID: 123456789, keySecret: app, apiURL: "https://git.example.com/api/v3"}
consent: {bind: true, massDelete: true, playbooks: true, scripts: true, kinds: [RollingUpgrade.upgrademgr.keikoproj.io]}
dryRun: true
aws: {roleARN: "arn:aws:iam::123456789012:role/nodetide", instanceRole: true}
clusterAPI: {kubeconfigSecret: management}
hosts: {sshSecret: machines}
apiServer: {host: 192.0.2.11}
forge: {kind: gitea, url: "https://git.example.com/api/v1", repository: ops/fleet, tokenSecret: forge}
webhook: {secret: hook, service: {annotations: {team: ops}}}
notify: {slackSecret: slack, webhookSecret: pager}
monitoring: {podMonitor: {enabled: true}, alerts: {enabled: true, labels: {release: prometheus}}, dashboard: {enabled: true}}
nodeAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]
podLabels: {app.kubernetes.io/name: other, team: ops}
podAnnotations: {team: ops}
extraArgs: [--cloud-poll=5s]
extraEnv: [{name: HTTPS_PROXY, value: "http://proxy.example.com"}]
extraVolumes: [{name: more, emptyDir: {}}]
extraVolumeMounts: [{name: more, mountPath: /more}]
