package kube

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodetide/nodetide/internal/model/world"
)

func TestWhatAPodNeeds(t *testing.T) {
	var pod corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte(`spec:
  terminationGracePeriodSeconds: 90
  tolerations: [{key: gpu, operator: Exists}]
  affinity:
    nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In, values: [ssd]}]}]}}
    podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
  initContainers:
  - {name: migrate, resources: {requests: {memory: 1Gi}}}
  - {name: proxy, restartPolicy: Always, resources: {requests: {cpu: 100m}}}
  containers:
  - name: main
    resources: {requests: {cpu: 1, memory: 1Mi, nvidia.com/gpu: 2}}
    volumeMounts: [{name: logs, mountPath: /l}, {name: certs, mountPath: /c, readOnly: true}]
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: data-0}}
  - {name: cache, emptyDir: {}}
  - {name: shm, emptyDir: {medium: Memory}}
  - {name: logs, hostPath: {path: /l}}
  - {name: certs, hostPath: {path: /c}}
`), &pod))
	shared := placements{}
	needs := shared.needsOf(&pod, true)
	assert.Equal(t, &world.Needs{
		Requests:  world.Resources{MilliCPU: 1100, Memory: 1 << 30, Pods: 1, Other: map[string]int64{"nvidia.com/gpu": 2}},
		Placement: needs.Placement, Claims: []world.Mount{{Source: "data-0"}}, EmptyDirs: []string{"cache"}, HostPaths: []world.Mount{{Source: "/l"}},
		Grace: 90 * time.Second, Unmodelled: []string{"pod anti-affinity"},
	}, needs)
	assert.True(t, needs.Placement.RunsOn(&world.Node{Labels: map[string]string{"disk": "ssd"}}))
	assert.False(t, needs.Placement.RunsOn(&world.Node{}))
	assert.True(t, needs.Placement.Tolerates(world.Taint{Key: "gpu", Effect: "NoSchedule"}))
	assert.Same(t, needs.Placement, shared.needsOf(pod.DeepCopy(), true).Placement)
	pod.Spec.Tolerations = nil
	assert.False(t, shared.needsOf(&pod, true).Placement.Tolerates(world.Taint{Key: "gpu", Effect: "NoSchedule"}))
}
