package e2e

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

// onTerminal runs nodetide on a terminal, whose screen is the process's stdout.
func (r *rig) onTerminal(args ...string) (*process, *os.File) {
	keyboard, terminal, err := pty.Open()
	require.NoError(r.t, err)
	require.NoError(r.t, pty.Setsize(keyboard, &pty.Winsize{Rows: 40, Cols: 120}))
	cmd := r.command(args...)
	cmd.Env = append(cmd.Env, "TERM=xterm-256color", "CI=")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p := launch(r.t, cmd)
	require.NoError(r.t, terminal.Close())
	r.t.Cleanup(func() { _ = keyboard.Close() })
	go func() { _, _ = io.Copy(&p.stdout, keyboard) }()
	return p, keyboard
}

func (r *rig) answer(p *process, keyboard *os.File, prompt, keys string) {
	r.t.Helper()
	r.until(prompt, func() bool { return strings.Contains(p.stdout.String(), prompt) })
	_, err := keyboard.WriteString(keys)
	require.NoError(r.t, err)
}

func TestApplyAsksStopsAndResumes(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 2, Max: 2, Desired: 2, Age: 20 * day, Zones: r.AWS.Zones()[:1]})
	r.guarded("web", 4, 3)
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})
	policy := lifecycle("expireAfter: 7d")

	r.write(manifest("Cluster", "dev", "platform: eks", "id: 00000000-0000-4000-8000-000000000000", "aws: {region: us-east-1}"), policy)
	assert.Contains(t, r.nodetide("apply", "--yes", "--bind").exits(1).stderr.String(), "wrong cluster")
	r.write(manifest("Cluster", "dev", "platform: eks", `aws: {region: us-east-1, accountID: "000000000001"}`), policy)
	assert.Contains(t, r.nodetide("apply", "--yes", "--bind").exits(1).stderr.String(), "wrong account")
	r.write(manifest("Cluster", "dev", "platform: eks", "aws: {region: us-east-1}"), policy)
	assert.Contains(t, r.nodetide("apply", "--yes").exits(1).stderr.String(), "set spec.id to "+r.uid)
	consenting := r.command("apply", "--bind")
	consenting.Env = append(consenting.Env, "NODETIDE_YES=true")
	assert.Contains(t, launch(t, consenting).exits(1).stderr.String(), "pass --yes")
	declined, keyboard := r.onTerminal("apply", "--bind")
	r.answer(declined, keyboard, "Apply these changes?", "no\n")
	declined.exits(1)
	writes, cloudWrites := r.writes()
	require.Empty(t, writes)
	require.Zero(t, cloudWrites)

	interrupted, keyboard := r.onTerminal("apply")
	r.answer(interrupted, keyboard, "the one that Cluster dev describes?", "yes\n")
	r.answer(interrupted, keyboard, "Apply these changes?", "yes\n")
	r.answer(interrupted, keyboard, "evict pod", "\x03")
	interrupted.exits(1)
	r.until("the last words", func() bool { return strings.Contains(interrupted.stdout.String(), "the next run goes on from here") })
	assert.Regexp(t, `(?s)changes to go.*\x1b\[\d*A`, interrupted.stdout.String(), "a terminal gets a view that is redrawn")
	assert.Empty(t, r.status().Writer)

	resumed := r.nodetide("apply", "--yes")
	r.until("the run to go on", func() bool { return strings.Contains(resumed.stderr.String(), " done ") })
	require.NoError(t, resumed.cmd.Process.Signal(syscall.SIGSTOP))
	r.kubectl("patch", "lease", "nodetide", "-n", "kube-system", "-p", `{"spec": {"holderIdentity": "someone"}}`)
	r.until("the Lease to lapse", func() bool { return r.status().Writer == "" })
	r.kubectl("patch", "lease", "nodetide", "-n", "kube-system", "-p", `{"spec": {"holderIdentity": "someone else"}}`)
	require.NoError(t, resumed.cmd.Process.Signal(syscall.SIGCONT))
	assert.Contains(t, resumed.exits(0).stderr.String(), "Lost the Lease; waiting to take it again")
	assert.Contains(t, resumed.stderr.String(), "terminate instance")
	assert.NotContains(t, resumed.stdout.String()+resumed.stderr.String(), "\x1b")
	assert.Empty(t, r.plan().Changes)
	r.write(manifest("Cluster", "prod", "platform: eks", "aws: {region: us-east-1}"))
	assert.True(t, says(report.Refused, "bound to Cluster dev, not prod")(r.plan()))
	assert.Contains(t, r.nodetide("apply", "--yes").exits(1).stderr.String(), "bound to Cluster dev, not prod")
	assert.Len(t, r.instances(ended), 2)
	assert.Equal(t, [3]int{2, 2, 2}, r.size("workers"))
	assert.Empty(t, watcher.Leftovers())
}

func TestBlockedDrainHaltsAndUninstallLeavesNoMark(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 1, Desired: 1, Age: 20 * day})
	victim := r.nodes()[0].Name
	// One replica is Ready and one never will be, so the budget could allow an eviction but does not.
	sick := sandbox.Deployment("shop", "web", 1)
	sick.Name, sick.Spec.Template.Annotations = "sick", map[string]string{sandbox.ReadyAfter: sandbox.Never}
	r.guarded("web", 1, 1, recreating)
	r.write(r.cluster("disruption: {drainTimeout: 5s}"), lifecycle("expireAfter: 7d", "onNodeDelete: terminate"))
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})

	hopeless := decoded[report.Report](r.nodetide("apply", "--yes", "-o", "json").exits(3))
	assert.True(t, says(report.Blocked, "PodDisruptionBudget shop/web can never allow")(hopeless))
	assert.Empty(t, r.AWS.Writes(), "nothing is launched for a drain that cannot succeed")

	require.NoError(t, r.Create(r.ctx, sick))
	r.until("the budget to count the sick pod", func() bool {
		return r.kubectl("get", "pdb", "-n", "shop", "web", "-o", "jsonpath={.status.expectedPods}") == "2"
	})
	r.nodetide("apply", "--yes", "--timeout", "1s").exits(4)
	halted := decoded[report.Report](r.nodetide("apply", "--yes", "-o", "json").exits(3))
	assert.True(t, says(report.Blocked, "the drain halted: PodDisruptionBudget shop/web")(halted))
	assert.False(t, r.cordoned())
	assert.Contains(t, r.eventReasons(), "DrainHalted")

	before, _ := r.writes()
	assert.Contains(t, r.nodetide("uninstall", "--dry-run").exits(0).stdout.String(), "remove the finalizer")
	after, _ := r.writes()
	assert.Equal(t, before, after)
	r.nodetide("uninstall", "--yes").exits(0)
	assert.NotNil(t, r.node(victim))
	assert.Equal(t, [3]int{1, 1, 1}, r.size("workers"))
	assert.Empty(t, watcher.Leftovers())
	assert.NotContains(t, r.kubectl("get", "configmaps,secrets,leases", "-n", "kube-system", "-o", "name"), "nodetide")
	assert.NotContains(t, r.kubectl("get", "nodes", "-o", "yaml"), "nodetide.dev")
}
