package kube

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodetide/nodetide/internal/model/world"
)

func decoded[T any](t *testing.T, text string) *T {
	t.Helper()
	var object T
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &object))
	return &object
}

func TestWhichVolumesAreANodesOwn(t *testing.T) {
	affinity := func(expressions string) string {
		return "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [" + expressions + "]}]}}"
	}
	const host, zone = "{key: kubernetes.io/hostname, operator: In, values: [n1]}", "{key: topology.ebs.csi.aws.com/zone, operator: In, values: [b]}"
	for name, c := range map[string]struct {
		spec string
		want world.Volume
	}{
		"a network share":       {"nfs: {server: files, path: /}", world.Volume{}},
		"a disk of a zone":      {affinity(zone), world.Volume{Zonal: true}},
		"a local disk":          {"local: {path: /mnt/a}, " + affinity(host), world.Volume{Local: true, HostKey: "kubernetes.io/hostname", Hosts: []string{"n1"}}},
		"a driver's local disk": {affinity(zone + ", {key: topolvm.io/node, operator: In, values: [n1]}"), world.Volume{HostKey: "topolvm.io/node", Hosts: []string{"n1"}}},
		"a directory":           {"hostPath: {path: /srv/db}", world.Volume{Local: true}},
	} {
		t.Run(name, func(t *testing.T) {
			pv := decoded[corev1.PersistentVolume](t, "{metadata: {name: pv}, status: {phase: Bound}, spec: {claimRef: {namespace: shop, name: data}, "+c.spec+"}}")
			volume := placements{}.trimVolume(pv).volume
			assert.Equal(t, strings.Contains(c.spec, "nodeAffinity"), volume.Reach != nil)
			c.want.Name, c.want.Claim, c.want.Reach = "pv", world.ClaimRef{Namespace: "shop", Name: "data"}, volume.Reach
			assert.Equal(t, c.want, *volume)
			pv.Status.Phase = corev1.VolumeReleased
			assert.Nil(t, placements{}.trimVolume(pv).volume, "once it is released")
		})
	}
}

func TestWhichHostPathsMayHoldData(t *testing.T) {
	for source, want := range map[string]bool{
		"path: /srv/db": true, "path: /": true, "path: /var/lib/app, type: DirectoryOrCreate": true, "path: /var/logbook": true, "path: /tmp/../srv": true,
		"path: /var/log/": false, "path: /var/run/docker.sock": false, "path: /opt/agent.sock": false, "path: /dev/fuse": false, "path: /tmp/cache": false,
		"path: /opt/agent, type: Socket": false,
	} {
		pod := decoded[corev1.Pod](t, "spec: {containers: [{name: main, volumeMounts: [{name: v, mountPath: /v}]}], volumes: [{name: v, hostPath: {"+source+"}}]}")
		assert.Equal(t, want, len(placements{}.needsOf(pod, true).HostPaths) == 1, source)
	}
}

func TestHowAPodConsents(t *testing.T) {
	for annotations, want := range map[string][3]bool{
		"":                             {},
		"nodetide.dev/discard: 'true'": {true, true, true},
		"nodetide.dev/discard: 'no'":   {},
		"cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'":                       {true, true, true},
		"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: 'other, files'": {false, false, true},
	} {
		pod := new(siblings).trimPod(decoded[corev1.Pod](t, "{metadata: {annotations: {"+annotations+`}}, spec: {
  containers: [{name: main, volumeMounts: [{name: files, mountPath: /v}]}],
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: files, hostPath: {path: /srv}}]}}`))
		assert.Equal(t, want, [3]bool{pod.Discard, pod.Needs.Claims[0].Discard, pod.Needs.HostPaths[0].Discard}, annotations)
	}
}

func TestWhichPodsArePartOfTheirNode(t *testing.T) {
	for owner, want := range map[string]bool{
		"apiVersion: apps/v1, kind: DaemonSet":                                  true,
		"apiVersion: datadoghq.com/v1alpha1, kind: ExtendedDaemonSetReplicaSet": true,
		"apiVersion: apps.kruise.io/v1alpha1, kind: DaemonSet":                  true,
		"apiVersion: apps/v1, kind: ReplicaSet":                                 false,
		"apiVersion: postgresql.cnpg.io/v1, kind: Cluster":                      false,
	} {
		pod := trimPod(decoded[corev1.Pod](t, "metadata: {ownerReferences: [{controller: true, name: x, uid: x, "+owner+"}]}"))
		assert.Equal(t, want, !pod.Workload(), owner)
	}
}

func TestSinceWhenAPodIsReadyOrNot(t *testing.T) {
	const created, changed = "2026-03-02T09:00:00Z", "2026-03-02T10:00:00Z"
	for conditions, want := range map[string]string{
		"":                              created,
		"{type: Ready, status: 'True'}": created,
		"{type: Ready, status: 'True', lastTransitionTime: '" + changed + "'}":        changed,
		"{type: Ready, status: 'False', lastTransitionTime: '" + changed + "'}":       changed,
		"{type: PodScheduled, status: 'True', lastTransitionTime: '" + changed + "'}": created,
	} {
		pod := trimPod(decoded[corev1.Pod](t, "{metadata: {creationTimestamp: '"+created+"'}, status: {conditions: ["+conditions+"]}}"))
		assert.Equal(t, want, pod.ReadySince().Format(time.RFC3339), conditions)
	}
}
