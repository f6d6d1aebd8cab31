apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata:
  name: factory
spec:
  platform: kubeadm
  # include: [hosts]                # what needs real machines, which the sandbox has none of
  aws:                              # only for the burst group
    region: us-east-1
  timeZone: Europe/Prague
  hosts:
    user: ops
    sudo: true
    jumpHost: bastion.factory.example
  disruption:
    maxUnavailable: 1
