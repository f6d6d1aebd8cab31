//go:build alltools

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/nodetide/nodetide/test/awssim"
)

// lastRelease is the commit whose stored state every later one must take over.
const lastRelease = "d36f6e8"

func buildRelease(t *testing.T) string {
	dir := t.TempDir()
	for _, args := range [][]string{
		{"git", "clone", "--quiet", "--shared", "--no-checkout", "../..", dir},
		{"git", "-C", dir, "checkout", "--quiet", lastRelease},
		{"go", "build", "-C", dir, "-o", "released", "./cmd/nodetide"},
	} {
		out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput()
		require.NoError(t, err, "%v; this needs the repository's whole history (git fetch --unshallow)\n%s", args, out)
	}
	return filepath.Join(dir, "released")
}

func TestTheLastReleaseBeginsASleepAndARolloutAndThisOneEndsThem(t *testing.T) {
	released := buildRelease(t)
	r := newEKSRig(t)
	r.grant("turndown=true")
	earlier := func(args ...string) *process {
		cmd := r.command(args...)
		// It had more rights than the chart gives today.
		cmd.Path, cmd.Env = released, append(cmd.Env, r.Env()...)
		return launch(t, cmd)
	}
	r.addGroup(awssim.GroupSpec{Name: "plain", Min: 1, Max: 5, Desired: 2, Labels: map[string]string{"pool": "plain"}})
	steady := strings.ReplaceAll(r.workers(1, "image: "+firstImage), "workers", "steady")
	source := func(image string) {
		r.write(r.cluster(), existingGroup("plain", "autoScaling"), steady, r.workers(3, "image: "+image, "rollout: {soak: 1s}"),
			manifest("Turndown", "nights", "nodeGroups: [plain]", "strategy: external", "sleep: ["+farOff+"]"))
	}
	on := func(pool string) func(*appsv1.Deployment) {
		return func(d *appsv1.Deployment) { d.Spec.Template.Spec.NodeSelector = map[string]string{"pool": pool} }
	}
	of := func(group string, keep func(awssim.Instance) bool) int {
		return len(r.instances(func(i awssim.Instance) bool { return i.Group == group && keep(i) }))
	}
	source(firstImage)
	earlier("apply", "--yes").exits(0)
	r.await("every node", r.NodesReady("", 6))
	r.guarded("batch", 3, 0, on("plain"))
	r.guarded("web", 6, 5, on("workers"))

	daemon := earlier("run")
	earlier("sleep", "--for", "8h").exits(0)
	r.until("the night", func() bool { return r.size("plain") == [3]int{} && of("plain", alive) == 0 })
	source(secondImage)
	r.until("the first drain of the rollout", r.cordoned)
	daemon.stop(syscall.SIGKILL)
	require.Positive(t, of("dev-workers", running(firstImage)), "the rollout is under way")

	daemon = r.nodetide("run")
	r.until("the rollout", func() bool { return of("dev-workers", running(firstImage)) == 0 })
	assert.Equal(t, [3]int{}, r.size("plain"), "the night goes on")
	r.nodetide("wake", "--for", "8h").exits(0)
	r.until("the morning", func() bool {
		return r.kubectl("get", "deployment", "-n", "shop", "batch", "-o", "jsonpath={.status.readyReplicas}") == "3"
	})
	r.awaitStatus("both to end", settled)
	assert.Zero(t, daemon.stop(syscall.SIGTERM))

	assert.Equal(t, [][3]int{{1, 5, 2}, {1, 3, 3}}, [][3]int{r.size("plain"), r.size("dev-workers")})
	assert.Equal(t, 3, of("dev-workers", running(secondImage)))
	assert.Empty(t, r.instances(func(i awssim.Instance) bool { return ended(i) && i.Image == secondImage }), "no new node is replaced again")
	assert.Len(t, r.instances(ended), 2+3, "the upgrade itself replaces no node")
	assert.False(t, r.cordoned())
	r.await("the workload", r.DeploymentReady("shop", "web"))
	assert.Empty(t, r.plan().Changes)
}
