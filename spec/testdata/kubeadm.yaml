# The kubeadm example, with what needs real machines.
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata: {name: factory, merge: true}
spec:
  include: [/examples/kubeadm, /examples/kubeadm/hosts]
  kubernetes:
    version: 1.34.3
    waive: [edit.kubelet.maxPods]
    install: {script: 'fetch "$NODETIDE_COMPONENT"'}
    patches: /etc/kubernetes/patches
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: burst, merge: true}
spec:
  existing: {name: null, tags: {cluster: factory, pool: burst}}
---
apiVersion: nodetide.dev/v1alpha1
kind: Turndown
metadata: {name: weekends, merge: true}
spec: {strategy: standard}
