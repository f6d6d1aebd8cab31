apiVersion: nodetide.dev/v1alpha1
kind: LoadBalancer
metadata:
  name: ingress
spec:
  provider: nlb
  nlb:
    scheme: internet-facing
    subnets: [subnet-0123456789abcdefa, subnet-0123456789abcdefb]
    allowedCIDRs: [198.51.100.0/24]
  address: dev.example.com
  dns: {zoneID: Z0123456789ABC}
  roles:
    - name: https
      port: 443
      targetPort: 30443
      nodeGroups: [apps]
      deregistrationDelay: 10s
      healthCheck: {path: /healthz, port: 30254}
