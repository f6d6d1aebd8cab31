package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

func (r *rig) create(objects string) {
	r.t.Helper()
	require.NoError(r.t, r.EnsureNamespace(r.ctx, "shop"))
	file := filepath.Join(r.t.TempDir(), "objects.yaml")
	require.NoError(r.t, os.WriteFile(file, []byte(objects), 0o600))
	r.kubectl("create", "--namespace=shop", "-f", file)
}

func (r *rig) podsOf(app string) []corev1.Pod {
	list, err := r.Client.CoreV1().Pods("shop").List(r.ctx, metav1.ListOptions{LabelSelector: "app=" + app})
	require.NoError(r.t, err)
	return list.Items
}

// database is a StatefulSet whose one volume only the nodes with that label reach.
func database(label, value, policy string) string {
	return fmt.Sprintf(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
  csi: {driver: disks.example, volumeHandle: disk}, claimRef: {namespace: shop, name: data-db-0},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disks.example}, spec: {attachRequired: false}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  persistentVolumeClaimRetentionPolicy: {whenScaled: %s},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db, volumeMounts: [{name: data, mountPath: /data}]}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}
`, label, value, policy)
}

func (r *rig) awaitDatabase() {
	r.t.Helper()
	r.kubectl("wait", "--namespace=shop", "--for=jsonpath={.status.readyReplicas}=1", "--timeout="+patience.String(), "statefulset/db")
}

func TestALocalVolumeKeepsItsNodeUntilItsClaimConsents(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 2, Desired: 1, Age: 40 * day})
	r.create(database(corev1.LabelHostname, r.nodes()[0].Name, "Retain"))
	r.awaitDatabase()
	r.write(r.cluster(), lifecycle("expireAfter: 30d"))
	r.nodetide("run")
	r.awaitStatus("the volume to be named", says(report.Blocked, "volume disk of claim shop/data-db-0 is only on this node"))
	assert.Empty(t, r.AWS.Writes())

	r.kubectl("annotate", "--namespace=shop", "pvc/data-db-0", "nodetide.dev/discard=true")
	r.until("the node to go", func() bool { return len(r.instances(ended)) == 1 })
}

func TestAVolumeOfAZoneComesThroughAReplacementAndANight(t *testing.T) {
	r := newRig(t)
	r.grant("turndown=true")
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 2, Desired: 2, Ages: []time.Duration{day, 40 * day}})
	r.create(database(corev1.LabelTopologyZone, r.instances(alive)[1].Zone, "Delete"))
	r.awaitDatabase()
	claim := func() string {
		return r.kubectl("get", "--namespace=shop", "pvc/data-db-0", "-o", "jsonpath={.metadata.uid}")
	}
	before := claim()
	r.write(r.cluster(), lifecycle("expireAfter: 30d"), manifest("Turndown", "nights", "nodeGroups: all", "sleep: [{start: 2020-01-01T00:00:00Z, end: 2020-01-02T00:00:00Z}]"))
	r.nodetide("apply", "--yes").exits(0)
	assert.Len(t, r.AWS.Instances(), 3)
	r.awaitDatabase()

	r.nodetide("sleep", "--for", "2h").exits(0)
	r.nodetide("apply", "--yes").exits(0)
	require.Empty(t, r.instances(alive))
	r.nodetide("wake", "--for", "2h").exits(0)
	r.awaitDatabase()
	assert.Equal(t, before, claim())
}

func TestALoneReplicaMovesWithNoGapThroughAKill(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 2, Desired: 1, Age: 40 * day})
	lone := sandbox.Deployment("shop", "lone", 1)
	lone.Spec.Template.Annotations[sandbox.ReadyAfter] = "4s"
	require.NoError(t, r.Create(r.ctx, lone, sandbox.PodDisruptionBudget("shop", "lone", 1)))
	r.await("the Deployment", r.DeploymentReady("shop", "lone"))
	// The checker fails the test if the budget ever lacks its pod.
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})
	r.write(r.cluster(), lifecycle("expireAfter: 30d"))
	daemon := r.nodetide("run")
	r.until("a second pod", func() bool { return len(r.podsOf("lone")) == 2 })
	daemon.stop(syscall.SIGKILL)
	r.nodetide("run")
	r.until("the node to go", func() bool { return len(r.instances(ended)) == 1 })
	r.awaitStatus("the daemon to settle", settled)
	assert.Len(t, r.podsOf("lone"), 1)
	assert.Equal(t, 1, watcher.Evictions("shop", "lone"))
	assert.Equal(t, "1", r.kubectl("get", "--namespace=shop", "deployment/lone", "-o", "jsonpath={.metadata.generation}"))

	config := rest.CopyConfig(r.Config)
	config.Impersonate.UserName = daemonAccount.user()
	_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods("shop").Patch(r.ctx, r.podsOf("lone")[0].Name, types.StrategicMergePatchType,
		[]byte(`{"spec":{"containers":[{"name":"main","image":"other"}]}}`), metav1.PatchOptions{})
	assert.ErrorContains(t, err, "only the metadata of a pod")
}

func TestAnImageThatBreaksAnApplicationRollsBack(t *testing.T) {
	r := newEKSRig(t)
	source := func(image string) {
		r.write(r.cluster(), r.workers(1, "image: "+image, "rollout: {soak: 2s, joinTimeout: 20s}"))
	}
	source(firstImage)
	r.nodetide("apply", "--yes").exits(0)
	require.NoError(t, r.Create(r.ctx, r.FailOn(r.ctx, sandbox.Deployment("shop", "cart", 1), badImage)))
	r.await("the Deployment", r.DeploymentReady("shop", "cart"))
	before := r.podsOf("cart")[0]

	source(badImage)
	left := decoded[report.Report](r.nodetide("apply", "--yes", "-o", "json").exits(3))
	assert.True(t, says(report.Blocked, "Deployment shop/cart")(left))
	assert.Len(t, r.instances(alive), 1)
	assert.False(t, r.cordoned())
	r.await("the Deployment", r.DeploymentReady("shop", "cart"))
	after := r.podsOf("cart")[0]
	assert.Equal(t, []any{before.UID, before.Labels, before.Annotations, before.OwnerReferences}, []any{after.UID, after.Labels, after.Annotations, after.OwnerReferences})
}
