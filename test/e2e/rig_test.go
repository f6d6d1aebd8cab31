package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/invariant/live"
	"github.com/nodetide/nodetide/test/sandbox"
)

const (
	day = 24 * time.Hour
	// patience is generous, since the tests share their cores with several control planes.
	patience = 4 * time.Minute
)

// rig is a sandbox, and a folder of manifests for it.
type rig struct {
	*sandbox.Sandbox
	t      *testing.T
	ctx    context.Context
	source string
	uid    string
	// kubeconfigs holds one for each ServiceAccount, and granted the chart's values in force.
	kubeconfigs map[account]string
	granted     []string
	// refusals are the beginnings of the requests that the test expects to be forbidden.
	refusals []string
}

func newRig(t *testing.T) *rig { return newRigWith(t, sandbox.Options{}) }

// newRigWith takes the chart's values that turn an admission policy off, since grant removes nothing.
func newRigWith(t *testing.T, options sandbox.Options, granted ...string) *rig {
	t.Parallel()
	if options.NodeGracePeriod == 0 {
		options.NodeGracePeriod = 40 * time.Second
	}
	r := &rig{Sandbox: sandbox.New(t, options), t: t, ctx: t.Context(), source: t.TempDir(), granted: granted}
	system, err := r.Client.CoreV1().Namespaces().Get(r.ctx, "kube-system", metav1.GetOptions{})
	require.NoError(t, err)
	r.uid = string(system.UID)
	r.confine()
	return r
}

// cluster returns a Cluster manifest, with more lines of its spec.
func (r *rig) cluster(spec ...string) string {
	return manifest("Cluster", "dev", append([]string{"platform: eks", "id: " + r.uid, "aws: {region: us-east-1}"}, spec...)...)
}

func manifest(kind, name string, spec ...string) string {
	return fmt.Sprintf("---\napiVersion: nodetide.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec:\n  %s\n", kind, name, strings.Join(spec, "\n  "))
}

func lifecycle(spec ...string) string { return manifest("NodeLifecycle", "all", spec...) }

// write replaces the folder's manifests as an editor saves: by renaming a new file into place.
func (r *rig) write(manifests ...string) {
	draft := filepath.Join(r.source, ".draft")
	require.NoError(r.t, os.WriteFile(draft, []byte(strings.Join(manifests, "")), 0o600))
	require.NoError(r.t, os.Rename(draft, filepath.Join(r.source, "cluster.yaml")))
}

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = r.source
	cmd.Env = append(r.Environ(), "KUBECONFIG="+r.kubeconfigs[r.accountFor(args[0])], "NODETIDE_CLOUD_POLL=250ms", "NODETIDE_LEASE_DURATION="+leaseDuration.String(), "NODETIDE_GIT_TOKEN="+gitToken, "TMPDIR="+r.t.TempDir())
	return cmd
}

func (r *rig) nodetide(args ...string) *process { return launch(r.t, r.command(args...)) }

func decoded[T report.Report | report.Status](p *process) (document T) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.stdout.String()), &document))
	return document
}

func (r *rig) plan(args ...string) report.Report {
	r.t.Helper()
	return decoded[report.Report](r.nodetide(append([]string{"plan", "-o", "json"}, args...)...).exits(0))
}

func (r *rig) status() report.Status {
	r.t.Helper()
	return decoded[report.Status](r.nodetide("status", "-o", "json").exits(0))
}

func (r *rig) await(what string, condition sandbox.Condition) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	require.NoError(r.t, sandbox.WaitFor(ctx, what, condition))
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	r.await(what, func(context.Context) error {
		if !holds() {
			return fmt.Errorf("not yet")
		}
		return nil
	})
}

// awaitStatus reads the stored status directly: starting a process for every look would starve the sandbox.
func (r *rig) awaitStatus(what string, holds func(report.Report) bool) {
	r.t.Helper()
	r.await(what, func(ctx context.Context) error {
		stored, err := r.Client.CoreV1().ConfigMaps("kube-system").Get(ctx, "nodetide-status", metav1.GetOptions{})
		if err != nil {
			return err
		}
		var status struct{ Data struct{ Plan report.Report } }
		if err := json.Unmarshal([]byte(stored.Data["data.json"]), &status); err != nil || holds(status.Data.Plan) {
			return err
		}
		return fmt.Errorf("the status is %s", stored.Data["data.json"])
	})
}

func settled(r report.Report) bool { return r.Revision.ID != "" && r.Summary.Pending() == 0 }

func says(state report.State, detail string) func(report.Report) bool {
	return func(r report.Report) bool {
		return slices.ContainsFunc(r.Changes, func(c report.Change) bool {
			return c.Outcome.State == state && strings.Contains(c.Outcome.Detail, detail)
		})
	}
}

func (r *rig) addGroup(spec awssim.GroupSpec) awssim.Group {
	r.t.Helper()
	group, err := r.AddGroup(r.ctx, spec)
	require.NoError(r.t, err)
	return group
}

// guarded runs the Deployment shop/name under a PodDisruptionBudget.
func (r *rig) guarded(name string, replicas, needed int32, edits ...func(*appsv1.Deployment)) {
	r.t.Helper()
	deployment := sandbox.Deployment("shop", name, replicas)
	for _, edit := range edits {
		edit(deployment)
	}
	require.NoError(r.t, r.Create(r.ctx, deployment, sandbox.PodDisruptionBudget("shop", name, needed)))
	r.await("Deployment "+name, r.DeploymentReady("shop", name))
	r.until("the budget of "+name, func() bool {
		budget, err := r.Client.PolicyV1().PodDisruptionBudgets("shop").Get(r.ctx, name, metav1.GetOptions{})
		return err == nil && budget.Status.CurrentHealthy == replicas
	})
}

// recreating keeps a new pod from starting beside an old one.
func recreating(d *appsv1.Deployment) { d.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }

// watch checks the invariants from now until the test ends.
func (r *rig) watch(limits invariant.Limits) *live.Watcher {
	limits.Tolerance = 3 * time.Second
	watcher := live.Watch(r.ctx, r.Sandbox, limits)
	r.t.Cleanup(func() { assert.Empty(r.t, watcher.Violations()) })
	return watcher
}

func (r *rig) nodes() []corev1.Node {
	r.t.Helper()
	list, err := r.Client.CoreV1().Nodes().List(r.ctx, metav1.ListOptions{})
	require.NoError(r.t, err)
	return list.Items
}

func (r *rig) node(name string) *corev1.Node {
	for _, node := range r.nodes() {
		if node.Name == name {
			return &node
		}
	}
	return nil
}

func (r *rig) cordoned() bool {
	return slices.ContainsFunc(r.nodes(), func(n corev1.Node) bool { return n.Spec.Unschedulable })
}

// instances returns those that satisfy a test.
func (r *rig) instances(keep func(awssim.Instance) bool) []awssim.Instance {
	return slices.DeleteFunc(r.AWS.Instances(), func(i awssim.Instance) bool { return !keep(i) })
}

func alive(i awssim.Instance) bool { return i.End == "" }
func ended(i awssim.Instance) bool { return i.End != "" }

func (r *rig) size(group string) [3]int {
	g, _ := r.AWS.Group(group)
	return [3]int{g.Min, g.Max, g.Desired}
}

func (r *rig) eventReasons() []string {
	list, err := r.Client.CoreV1().Events("").List(r.ctx, metav1.ListOptions{FieldSelector: "source=nodetide"})
	require.NoError(r.t, err)
	var reasons []string
	for _, event := range list.Items {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}

// writes returns nodetide's writes to the cluster, apart from its Lease, and how many it made to AWS.
func (r *rig) writes() ([]sandbox.Write, int) {
	writes, err := r.Writes("nodetide")
	require.NoError(r.t, err)
	return slices.DeleteFunc(writes, func(w sandbox.Write) bool { return w.Resource == "leases" }), len(r.AWS.Writes())
}

func (r *rig) kubectl(args ...string) string {
	r.t.Helper()
	out, err := r.Kubectl(args...)
	require.NoError(r.t, err)
	return out
}
