apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata:
  name: dev
spec:
  platform: eks
  aws:
    region: us-east-1
    interruptionQueue: dev-interruptions
  timeZone: America/New_York
  disruption:
    maxUnavailable: 20%
    allow:                          # replace nodes while people are around
      - {days: [Mon, Tue, Wed, Thu, Fri], from: "10:00", to: "15:00"}
    deny:                           # but not over the sale
      - {start: 2027-11-24, end: 2027-11-29}
  nodeGroupDefaults:
    subnets: [subnet-0123456789abcdefa, subnet-0123456789abcdefb]
    tags: {environment: dev}
    template:
      securityGroups: [sg-0c1c57e2000000001]
      instanceProfile: dev-nodes
      nodeRole: arn:aws:iam::123456789012:role/dev-nodes
      volumes:
        - {sizeGiB: 50}
---
apiVersion: nodetide.dev/v1alpha1
kind: LatencyProfile
metadata:
  name: cluster
spec:
  profile: MediumUpdateAverageReaction
