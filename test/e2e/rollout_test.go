package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
)

const (
	firstImage  = "ami-01111111111111111"
	secondImage = "ami-02222222222222222"
	badImage    = "ami-0bad0bad0bad0bad0"
	nodeRole    = "arn:aws:iam::" + awssim.Account + ":role/teams/nodes"
)

func (r *rig) subnets() string {
	var subnets []string
	for _, zone := range r.AWS.Zones() {
		subnets = append(subnets, awssim.Subnet(zone))
	}
	return "subnets: [" + strings.Join(subnets, ", ") + "]"
}

// workers returns an Auto Scaling group that nodetide owns. Its cloud name is dev-workers.
func (r *rig) workers(size int, template string, spec ...string) string {
	return manifest("NodeGroup", "workers", append([]string{
		"provider: autoScaling", fmt.Sprintf("size: {min: 1, max: %d, desired: %d}", size, size), r.subnets(),
		"template: {instanceTypes: [m7i.large], instanceProfile: nodes, labels: {pool: workers}, " + template + "}",
	}, spec...)...)
}

func newEKSRig(t *testing.T) *rig {
	r := newRig(t)
	r.AWS.AddCluster("dev")
	r.AWS.AddInstanceProfile("nodes", nodeRole)
	return r
}

func running(image string) func(awssim.Instance) bool {
	return func(i awssim.Instance) bool { return alive(i) && i.Image == image }
}

func change(t *testing.T, plan report.Report, id string) report.Change {
	t.Helper()
	at := slices.IndexFunc(plan.Changes, func(c report.Change) bool { return c.ID == id })
	require.GreaterOrEqual(t, at, 0, "no change %s among %+v", id, plan.Changes)
	return plan.Changes[at]
}

func TestAnImageRollsOutAndABadOneRollsBack(t *testing.T) {
	r := newEKSRig(t)
	source := func(image string, more ...string) {
		r.write(append(more, r.cluster("disruption: {maxUnavailable: 25%}"),
			r.workers(12, "image: "+image, "rollout: {maxSurge: 25%, soak: 2s, joinTimeout: 20s}"))...)
	}
	source(firstImage)
	r.nodetide("apply", "--yes").exits(0)
	r.await("twelve nodes", r.NodesReady("pool=workers", 12))
	require.Empty(t, r.plan().Changes)
	r.guarded("web", 24, 20)
	r.guarded("cart", 6, 5)
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Percent(25)})

	source(secondImage)
	edit := change(t, r.plan(), "rollout/template/group/workers")
	assert.Equal(t, []report.Field{{Name: "template.image", Before: firstImage, After: secondImage}}, edit.Fields)
	assert.Contains(t, edit.Why, "replaces 12 nodes")
	r.nodetide("apply", "--yes").exits(0)
	assert.Len(t, r.instances(running(secondImage)), 12)
	assert.Len(t, r.instances(ended), 12)
	assert.Equal(t, []int{24, 6}, []int{watcher.Evictions("shop", "web"), watcher.Evictions("shop", "cart")}, "each pod moves once")
	assert.Empty(t, r.plan().Changes)
	assert.Empty(t, watcher.Leftovers())

	r.AWS.SetImage(badImage, awssim.ImageNeverRegisters)
	source(badImage)
	for range 2 {
		left := decoded[report.Report](r.nodetide("apply", "--yes", "-o", "json").exits(3))
		assert.True(t, says(report.Blocked, "did not become Ready within 20s")(left))
		assert.Len(t, r.instances(func(i awssim.Instance) bool { return i.Image == badImage }), 1, "it costs one canary, and is not tried again")
		assert.Len(t, r.instances(running(secondImage)), 12)
	}
	assert.Len(t, r.instances(ended), 13)
	assert.Equal(t, 24, watcher.Evictions("shop", "web"))
	assert.Empty(t, watcher.Leftovers())
	assert.Subset(t, r.eventReasons(), []string{"GroupCreated", "NodesReady", "NodesNotReady", "RolloutFailed"})
	watcher.AsOthers(func() { require.NoError(t, r.AWS.Kill(r.instances(alive)[0].ID)) })
	r.until("the group to launch the last good image", func() bool { return len(r.instances(running(secondImage))) == 12 && len(r.instances(ended)) == 14 })
}

func TestExpiryAndARolloutShareOneBudget(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "old", Min: 1, Max: 6, Desired: 3, Age: 40 * day})
	r.addGroup(awssim.GroupSpec{Name: "terraformed", Min: 3, Max: 3, Desired: 3, Age: day})
	r.guarded("web", 12, 9)
	require.NoError(t, r.AWS.SetGroupImage("terraformed", secondImage))
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(2)})
	existing := func(name string) string {
		return manifest("NodeGroup", name, "provider: autoScaling", "existing: {name: "+name+"}", "rollout: {maxSurge: 3, canary: 0}")
	}
	r.write(r.cluster("disruption: {maxUnavailable: 2}"), existing("old"), existing("terraformed"), lifecycle("expireAfter: 30d"))

	daemon := r.nodetide("run")
	r.until("a drain", r.cordoned)
	daemon.stop(syscall.SIGKILL)
	r.nodetide("run")
	r.until("every old node to go", func() bool { return len(r.instances(ended)) == 6 })
	r.awaitStatus("the daemon to settle", settled)
	assert.Len(t, r.instances(running(secondImage)), 3)
	assert.Len(t, r.instances(alive), 6)
	assert.Empty(t, watcher.Leftovers(), "the tool that keeps the group finds no difference")

	r.nodetide("roll", "old", "--reason", "kernel fix").exits(0)
	r.until("the requested roll", func() bool { return len(r.instances(ended)) == 9 })
	r.awaitStatus("the daemon to settle", settled)
	assert.Empty(t, r.status().Overrides)
}
