# A kubeadm cluster on machines that cannot be replaced. They are patched and rebooted in the small hours, and rebooted when they hang.
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata:
  name: factory
spec:
  platform: kubeadm
  disruption:
    allow: [{days: [Mon, Thu], from: "01:00", to: "04:00"}]
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: workers
spec:
  provider: static
  nodeSelector:
    matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]
---
apiVersion: nodetide.dev/v1alpha1
kind: Maintenance
metadata:
  name: reboots
spec:
  when: {fileExists: /var/run/reboot-required, uptimeOver: 90d}
  reboot: true
---
apiVersion: nodetide.dev/v1alpha1
kind: Maintenance
metadata:
  name: gpu-driver
spec:
  nodeGroups: [workers]
  nodeSelector: {matchLabels: {example.com/gpu: "true"}}
  when: {revision: "580"}
  prepare: apt-get install --yes --download-only nvidia-driver-580
  run: DEBIAN_FRONTEND=noninteractive apt-get install --yes nvidia-driver-580
  reboot: true
  verify: nvidia-smi
  soak: 30m
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeLifecycle
metadata:
  name: all
spec:
  repair:
    conditions: [{type: ReadonlyFilesystem, for: 2m}]
    steps: [reboot]
