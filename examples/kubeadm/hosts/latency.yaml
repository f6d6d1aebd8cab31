# The site's link is slow, so give nodes longer to answer.
apiVersion: nodetide.dev/v1alpha1
kind: LatencyProfile
metadata:
  name: cluster
spec:
  profile: Custom
  custom:
    nodeStatusUpdateFrequency: 30s
    nodeMonitorGracePeriod: 3m
    notReadyToleration: 2m
    unreachableToleration: 2m
