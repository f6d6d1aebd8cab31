apiVersion: nodetide.dev/v1alpha1
kind: LoadBalancer
metadata:
  name: front
spec:
  provider: nginx
  nginx:
    hosts: [192.0.2.10, 192.0.2.11]
  address: k8s.factory.example
  roles:
    - {name: api, apiServer: true, port: 6443, nodeGroups: [control]}
    - {name: mqtt, port: 8883, targetPort: 30883, nodeGroups: [floor], stickySessions: true}
    - {name: syslog, protocol: udp, port: 514, targetPort: 30514, nodeGroups: [floor]}
