package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

// An event reports whether it could happen. One with no name only sets a trap, and is counted when that springs.
type event struct {
	name string
	do   func() bool
}

func always(do func()) func() bool { return func() bool { do(); return true } }

func (l *life) happen(e event) {
	if busy := l.busy(); e.do() && busy && e.name != "" {
		l.struck[e.name] = true
	}
}

func (l *life) busy() bool { return l.Alive() && !l.daemon.result.Settled }

func (l *life) events() []event {
	crash, disturb := event{do: always(l.crash)}, event{do: always(l.disturb)}
	events := append(l.changes(),
		crash, crash, crash, disturb, disturb, disturb, event{do: always(func() { l.DeposeAfter(1 + l.dice.IntN(12)) })},
		event{"a broken commit", l.spoil(l.commitBroken)}, event{"a Git outage", l.spoil(l.loseGit)},
		event{"a pause", always(l.pause)}, event{"a dry run", always(l.preview)}, event{"a sick host", always(l.upsetHost)},
	)
	if l.inPlace {
		events = append(events, l.maintenanceEvents()...)
	}
	if !l.cloud {
		return append(events, event{"a sick host", always(l.upsetHost)}, event{"a new node", always(l.joinWorker)})
	}
	return append(slices.Concat(events, l.workloadEvents()),
		event{"a dead kubelet", l.onWorker(l.killKubelet)}, event{"a dead machine", l.onWorker(l.killInstance)}, event{"a dead control node", l.killControl},
		event{"a spot loss", l.onWorker(l.reclaim)}, event{"a bad image of someone else's", always(l.spoilImage)},
		event{"a person's cordon", l.onWorker(l.cordon)}, event{"a deleted Node", l.onWorker(l.deleteNode)},
		event{"a request to retire", l.onNode(func(name string) bool { l.Retire(name, false); return true })},
		event{"a forced sleep or wake", always(l.force)}, event{"an autoscaler's resize", l.autoscale},
		event{"an autoscaler's taint", l.onWorker(l.taint)}, event{"someone else's roll", l.rollElsewhere},
		event{do: l.loseRecord}, event{do: func() bool { return l.Alive() && (l.Abort("pool") || l.Abort("workers")) }},
	)
}

func (l *life) onNode(do func(name string) bool) func() bool {
	return l.onOneOf(func(*world.Node) bool { return true }, do)
}

func (l *life) onWorker(do func(name string) bool) func() bool {
	return l.onOneOf(func(n *world.Node) bool { return n.Labels["group"] != "" }, do)
}

func (l *life) onOneOf(match func(*world.Node) bool, do func(name string) bool) func() bool {
	return func() bool {
		names := l.Nodes(match)
		return len(names) > 0 && do(pick(l, names...))
	}
}

func (l *life) killKubelet(name string) bool {
	l.Note("the kubelet of %s stops", name)
	l.Kube.StopKubelet(name)
	l.AWS.Silence(awsworld.InstanceID(l.Node(name)))
	return true
}

func (l *life) killInstance(name string) bool {
	err := l.AWS.Kill(l.InstanceOf(name).ID)
	l.Note("the instance of %s fails: %v", name, err)
	return err == nil
}

// killControl takes only what a cluster can lose and still be reached: one of three, behind a balancer.
func (l *life) killControl() bool {
	control := l.Nodes(func(n *world.Node) bool { return n.Ready && !n.Cordoned && n.Labels["group"] == "" })
	if !l.kubeadm || len(l.Surviving(control)) < 3 || l.latest().endpoint() != l.Kube.Kubeadm().Endpoint || l.Kube.Server != l.latest().endpoint() {
		return false
	}
	return l.killInstance(pick(l, control...))
}

func (l *life) reclaim(name string) bool {
	instance := l.InstanceOf(name)
	if !instance.Spot || instance.End != "" {
		return false
	}
	l.Note("the cloud reclaims %s", name)
	return l.AWS.Interrupt(instance.ID) == nil
}

func (l *life) spoilImage() {
	group := pick(l, l.groups...)
	l.SetImage(group, pick(l, awssim.ImageNeverRegisters, awssim.ImageNeverReady))
	l.later(func() { l.SetImage(group, awssim.ImageWorks) })
}

func (l *life) cordon(name string) bool {
	l.Cordon(name, !l.Node(name).Cordoned)
	l.later(func() { l.Cordon(name, false) })
	return true
}

// deleteNode leaves the instance running without a Node, unless the finalizer is there, until someone restarts its kubelet.
func (l *life) deleteNode(name string) bool {
	l.Note("someone deletes %s, held: %t", name, slices.Contains(l.Node(name).Finalizers, state.Finalizer))
	l.Kube.DeleteNode(name)
	restart := func() { l.Kube.RestartKubelet(l.InstanceOf(name)) }
	l.later(func() {
		l.Wait(l.upTo(time.Minute, 10*time.Minute))
		restart()
	})
	l.restarts = append(l.restarts, restart)
	return true
}

func (l *life) autoscale() bool {
	name := pick(l, l.groups...)
	return l.Scale(name, l.Group(name).Desired+pick(l, -1, 1))
}

// taint is cluster-autoscaler setting out to remove a node, and thinking better of it.
func (l *life) taint(name string) bool {
	taint := world.Taint{Key: "ToBeDeletedByClusterAutoscaler", Effect: "NoSchedule"}
	if slices.Contains(l.Node(name).Taints, taint) {
		return false
	}
	l.Note("cluster-autoscaler taints %s", name)
	l.Kube.EditNode(name, func(n *world.Node) { n.Taints = append(n.Taints, taint) })
	l.later(func() {
		l.Kube.EditNode(name, func(n *world.Node) {
			n.Taints = slices.DeleteFunc(n.Taints, func(t world.Taint) bool { return t == taint })
		})
	})
	return true
}

func (l *life) rollElsewhere() bool {
	group := pick(l, l.groups...)
	if l.Group(group).NodeGroup == "" {
		return false
	}
	l.Note("EKS updates %s", group)
	require.NoError(l.t, l.AWS.SetUpdating(group, true))
	l.later(func() { require.NoError(l.t, l.AWS.SetUpdating(group, false)) })
	return true
}

func (l *life) joinWorker() {
	n := len(l.Kube.Facts().Nodes) - 2
	l.AddStatic(fmt.Sprint("w", n), fmt.Sprint("192.0.2.", 10+n), map[string]string{"group": "workers"})
}

func (l *life) upsetHost() {
	m := pick(l, l.Hosts.Machines()...)
	switch l.dice.IntN(3) {
	case 0:
		m.Unreachable = true
		l.later(func() { m.Unreachable = false })
	case 1:
		m.Flaw = "a passing fault"
		l.later(func() { m.Flaw = "" })
	default:
		// In a cloud, machines die by the other events.
		if !l.cloud && m.API == nil && m.Node != "" {
			m.Down = true
			l.later(func() { m.Down = false })
		}
	}
	l.Note("%s: unreachable %t, down %t, flaw %q", m.IP, m.Unreachable, m.Down, m.Flaw)
}

// loseRecord strikes at night, once the groups are down. A surge, a drain or work in place has no second copy.
func (l *life) loseRecord() bool {
	record := l.Record()
	for _, sleep := range record.Sleeps {
		if !sleep.Down || !sleep.Waking.IsZero() {
			return false
		}
	}
	// A surge has no second copy, as the docs say, and one may rest while nothing is under way.
	for _, g := range record.Groups {
		if g.Surge.Extra > 0 {
			return false
		}
	}
	if len(record.Sleeps) == 0 || len(record.Works) > 0 || l.busy() {
		return false
	}
	l.struck[recordLost] = true
	l.recordLost = l.now
	l.LoseState("record", pick(l, "", "{"))
	l.Crash()
	return true
}

func (l *life) force() { l.Force(l.oneIn(2), pick(l, time.Minute, 10*time.Minute)) }

func (l *life) pause() { l.Pause(pick(l, time.Minute, 5*time.Minute, 40*time.Minute)) }

func (l *life) crash() { l.CrashAfter(1 + l.dice.IntN(12)) }

// preview goes without the faults of AWS, since `plan` rightly fails on an account that it cannot read.
func (l *life) preview() {
	l.AWS.SetFaults(awssim.Faults{Lag: l.faults.Lag, PageSize: l.faults.PageSize})
	l.Preview(l.inForce)
	l.AWS.SetFaults(l.faults)
}

func (l *life) disturb() {
	l.faults = awssim.Faults{Lag: pick(l, 0, 3*time.Second, worstLag), ThrottleRate: pick(l, 0, 0.05), FailureRate: pick(l, 0, 0.02), LostReplyRate: pick(l, 0, 0.3), PageSize: pick(l, 0, 0, 3)}
	l.Note("faults %+v", l.faults)
	l.AWS.SetFaults(l.faults)
	l.Kube.LoseReply = func() bool { return l.dice.Float64() < l.faults.LostReplyRate/3 }
	l.later(func() {
		l.faults = awssim.Faults{}
		l.AWS.ClearFaults()
	})
}
