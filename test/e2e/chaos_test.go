package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/invariant/live"
	"github.com/nodetide/nodetide/test/sandbox"
)

// ordeal is a rollout of the group "workers", one node at a time.
type ordeal struct {
	*rig
	watcher *live.Watcher
	old     []awssim.Instance
}

func newOrdeal(t *testing.T, size int) *ordeal {
	// No Node may turn NotReady because a slow API server took long to restart.
	o := &ordeal{rig: newRigWith(t, sandbox.Options{NodeGracePeriod: time.Hour})}
	o.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: size + 1, Desired: size, Zones: o.AWS.Zones()[:1]})
	o.old = o.instances(alive)
	return o
}

// begin leaves the rollout to whoever reads the source next.
func (o *ordeal) begin() {
	require.NoError(o.t, o.AWS.SetGroupImage("workers", secondImage))
	o.watcher = o.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})
	o.write(o.cluster("disruption: {maxUnavailable: 1}"),
		manifest("NodeGroup", "workers", "provider: autoScaling", "existing: {name: workers}", "rollout: {maxSurge: 1, canary: 0, soak: 1s}"))
}

func (o *ordeal) endsRight() {
	o.t.Helper()
	size := len(o.old)
	for n := range size {
		o.until("an old machine to end", func() bool { return len(o.instances(ended)) > n })
	}
	o.awaitStatus("the daemon to settle", settled)
	assert.Len(o.t, o.instances(running(secondImage)), size)
	assert.Len(o.t, o.AWS.Instances(), 2*size, "no machine is replaced twice")
	assert.Equal(o.t, [3]int{1, size + 1, size}, o.size("workers"))
	o.await("the checker to catch up", o.watcher.CatchUp)
	assert.Empty(o.t, o.watcher.Leftovers())
}

func TestARolloutEndsRightWhileAWSFailsThreeCallsInTen(t *testing.T) {
	o := newOrdeal(t, 2)
	o.guarded("web", 4, 3)
	o.begin()
	o.AWS.SetFaults(awssim.Faults{ThrottleRate: 0.2, FailureRate: 0.1})
	o.AWS.Inject(awssim.Fault{Operation: "TerminateInstanceInAutoScalingGroup", Kind: awssim.LoseReply, Times: 1})
	o.nodetide("run")
	o.endsRight()

	// The dice are seeded, and keep the share between 28 and 36 percent however many calls there are.
	calls := o.AWS.Calls()
	failed := slices.DeleteFunc(slices.Clone(calls), func(c awssim.Call) bool { return c.Error == "" && !c.ReplyLost })
	t.Logf("%d of %d calls failed", len(failed), len(calls))
	assert.InDelta(t, 0.3, float64(len(failed))/float64(len(calls)), 0.1)
	assert.True(t, slices.ContainsFunc(failed, func(c awssim.Call) bool { return c.ReplyLost }))
	o.AWS.ClearFaults()
	assert.Empty(t, o.plan().Changes)
}

// TestARolloutOutlastsTheAPIServerAndItsWriters holds each drain between two evictions, so that every upset comes midway on any machine.
func TestARolloutOutlastsTheAPIServerAndItsWriters(t *testing.T) {
	o := newOrdeal(t, 4)
	o.pinPairs()
	o.begin()
	credentials := map[string]string{}
	as := func(name string, args ...string) *exec.Cmd {
		cmd, credential := o.signedCommand(args...)
		credentials[name] = credential
		return cmd
	}
	daemons := []replica{startReplica(t, as("one daemon", "run")), startReplica(t, as("the other daemon", "run"))}
	for _, daemon := range daemons {
		o.until("a daemon to be ready", func() bool { return daemon.probes()[1] })
	}

	node := o.awaitHeldDrain(0)
	o.expireWatches(daemons)
	o.release(node)

	node = o.awaitHeldDrain(1)
	assert.Regexp(t, "daemon.* the Lease", o.nodetide("apply", "--yes").exits(1).stderr.String())
	oneShot := launch(t, as("the one-shot", "apply", "--yes", "--take-over"))
	o.until("the request to stand by", func() bool {
		return slices.ContainsFunc(o.allWrites(), func(w sandbox.Write) bool { return w.Name == "nodetide-overrides" })
	})
	o.release(node)

	node = o.awaitHeldDrain(2)
	o.awaitLeader(credentials["the one-shot"])
	o.release(node)

	node = o.awaitHeldDrain(3)
	oneShot.stop(syscall.SIGKILL)
	o.nodetide("resume").exits(0)
	leader := o.awaitLeader(credentials["one daemon"], credentials["the other daemon"])
	assert.Zero(t, daemons[leader].stop(syscall.SIGTERM))
	o.release(node)
	o.endsRight()

	writes := o.allWrites()
	assert.Empty(t, outOfTurn(writes))
	for name, credential := range credentials {
		assert.True(t, slices.ContainsFunc(writes, func(w sandbox.Write) bool { return w.Credential == credential && w.Resource != "leases" }), "%s wrote", name)
	}
	for _, instance := range o.old {
		assert.Equal(t, 2, o.watcher.Evictions("shop", instance.ID), "each pod moves once")
	}
	assert.Zero(t, daemons[1-leader].stop(syscall.SIGTERM))
	o.losesTheRaceToADaemon()
}

// pinPairs gives each machine two pods, of which one must stay up, and which fit nowhere else until release.
func (o *ordeal) pinPairs() {
	require.NoError(o.t, o.AddNode(o.ctx, sandbox.Machine{Name: "refuge"}))
	for _, instance := range o.old {
		o.pinPair(instance.ID, sandbox.NodeName(instance), "refuge")
	}
}

func (o *ordeal) release(held awssim.Instance) { o.unbar(held.ID) }

func (o *ordeal) awaitHeldDrain(finished int) (held awssim.Instance) {
	o.t.Helper()
	o.until(fmt.Sprint("drain ", finished+1), func() bool {
		if len(o.instances(ended)) != finished {
			return false
		}
		halfway := o.instances(func(i awssim.Instance) bool { return alive(i) && o.watcher.Evictions("shop", i.ID) == 1 })
		if len(halfway) == 1 {
			held = halfway[0]
		}
		return len(halfway) == 1
	})
	o.awaitStatus("the drain to be held", says(report.Waiting, "until a new pod of Deployment shop/"+held.ID))
	return held
}

func (o *ordeal) expireWatches(daemons []replica) {
	// A starting server forbids anything for a moment.
	o.expectForbidden("")
	ctx, cancel := context.WithTimeout(o.ctx, patience)
	defer cancel()
	require.NoError(o.t, o.ExpireWatches(ctx))
	for _, daemon := range daemons {
		o.until("a watch to expire", func() bool { return strings.Contains(daemon.stderr.String(), "410 Gone") })
	}
	// The checker's own watches have expired too, and it must not miss what follows.
	o.kubectl("annotate", "nodes,pods", "--all", "--namespace", "shop", "seen=again")
	o.await("the checker to catch up", o.watcher.CatchUp)
}

// awaitLeader returns which of those has begun to write. Each new leader stores a status in its own name.
func (o *ordeal) awaitLeader(credentials ...string) (leader int) {
	o.t.Helper()
	o.until("the Lease to change hands", func() bool {
		statuses := slices.DeleteFunc(o.allWrites(), func(w sandbox.Write) bool { return w.Name != "nodetide-status" })
		leader = slices.Index(credentials, statuses[len(statuses)-1].Credential)
		return leader >= 0
	})
	return leader
}

// losesTheRaceToADaemon has `apply` wait for a writer that has died, and a daemon take its place.
func (o *ordeal) losesTheRaceToADaemon() {
	o.giveLease("one-shot/elsewhere/dead")
	late := o.nodetide("apply", "--yes")
	o.until("apply to wait", func() bool { return strings.Contains(late.stderr.String(), "Waiting for the Lease") })
	o.until("apply to give up", func() bool {
		o.giveLease("daemon/elsewhere/alive")
		return strings.Contains(late.stderr.String(), "a daemon has taken the Lease first: daemon/elsewhere/alive")
	})
	late.exits(1)
}
