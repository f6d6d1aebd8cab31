package latency

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// kubeadm plans one hop, on the stored configuration and on every node.
type kubeadm struct {
	*stage
	stored *world.Kubeadm
	// record is put in the stored record when a hop begins.
	record *state.Latency
	// nodes are those that were read, and control the ones among them with an API server.
	nodes, control []procedure.Member
	// unseen are those that were not and must be; down are the workers that can be done without.
	unseen, down []procedure.Member
	from, to     state.Timings
	// restoring marks the last hop of a removal.
	restoring bool
	// restarting names the control node whose API server this pass restarts, or prepares to.
	restarting string
}

func (l *stage) planKubeadm() {
	k := &kubeadm{stage: l, stored: &l.World.Cluster.Extras.Kubeadm, record: l.Record.Latency}
	if read := k.stored.Read; !read.Known() {
		l.add(l.change("profile", "it is held until kubeadm's configuration can be read").With(report.Block("%s", cmp.Or(read.Problem, "the cluster has no kubeadm-config"))))
		return
	}
	k.read()
	k.noteFound()
	goal := k.found()
	if l.profile != nil {
		goal = snapshot.TimingsOf(l.profile)
	}
	held, stop := k.route(goal)
	k.restoring = l.profile == nil && k.to == goal
	change := l.change("profile", describeRoute(k.from, k.to, goal))
	if goal == k.record.Settled && k.to == goal && sameControl(k.from, k.to) {
		change.Cause, change.Why = report.ByDrift, "not everything runs "+string(nameOf(goal))
	}
	if held != "" {
		change.Why = fmt.Sprintf("%s to %s; %s is held back while %s", nameOf(k.from), nameOf(k.to), nameOf(goal), held)
	}
	gap := procedure.Survey(k.steps()...)
	if gap == nil && stop == nil {
		k.finish(change.Why)
		return
	}
	change.Fields = append(consequences(k.from, k.to, goal), describePods(k.stampedPods(k.stamped(), goal.Tolerations), goal, k.patches())...)
	if stop != nil {
		l.add(change.With(*stop))
		return
	}
	next := procedure.Survey(k.takeTurns, k.readable, k.sound, k.begin, func() *procedure.Gap { return gap })
	if k.to.Tolerations != goal.Tolerations {
		// The restarts of a later hop are declared now too.
		k.showOutage(next)
	}
	change = procedure.Advance(l.Snapshot, change, next.Unless(l.Paused(nil)), &k.record.Waiting)
	change.Fields = distinct(change.Fields)
	l.add(change)
	k.release()
	k.holdControlPlane(change.Outcome)
}

// distinct drops the fields that a second step repeats.
func distinct(fields []report.Field) (once []report.Field) {
	for _, field := range fields {
		if !slices.Contains(once, field) {
			once = append(once, field)
		}
	}
	return once
}

// began is when the hop under way did, or zero.
func (k *kubeadm) began() time.Time {
	if k.record == nil || k.record.Hop == nil {
		return time.Time{}
	}
	return k.record.Hop.Began
}

func (k *kubeadm) read() {
	for _, m := range k.Machines {
		if m.Node == nil || m.Class == snapshot.Orphaned || m.Virtual {
			continue
		}
		node := procedure.Member{Machine: m, Host: k.Host(world.HostAsk{Host: m.HostRef(), After: k.began(), HostWant: world.HostWant{Kubeadm: true, Tuning: true}})}
		switch {
		case node.Host != nil && node.Host.Read.Known():
			k.nodes = append(k.nodes, node)
			if node.Host.Kubeadm.APIServer != nil {
				k.control = append(k.control, node)
			}
		case node.Host != nil && !m.ControlPlane() && (!m.Ready() || m.Leaving()):
			k.down = append(k.down, node)
			k.wants.Note("node %s is down or leaving, and gets the latency profile if it comes back", m.Name())
		default:
			k.unseen = append(k.unseen, node)
		}
	}
}

// finish ends a hop of which every step is done, as far as can be seen.
func (k *kubeadm) finish(why string) {
	change, started := k.change("profile", why), k.Record.Latency != nil
	switch gap := k.readable(); {
	case gap != nil && (k.record.Hop != nil || k.profile == nil || k.unseen[0].Host == nil):
		k.add(procedure.Advance(k.Snapshot, change, gap, &k.record.Waiting))
	case gap != nil:
		k.unchecked = fmt.Sprintf("%s could not be checked: %s", k.unseen[0].Name(), k.unseen[0].Host.Read.Problem)
		k.wants.Note("the latency profile on %s", k.unchecked)
	case k.restoring && k.restorable() != nil:
		k.add(procedure.Advance(k.Snapshot, change, k.restorable(), &k.record.Waiting))
	case k.restoring:
		k.add(change.With(report.Do("forget the values found, which are all back")))
		k.Record.Latency = nil
	case k.record.Hop != nil:
		k.add(change.With(report.Do("end the hop to " + string(nameOf(k.to)))))
		k.record.Settled, k.record.Hop, k.record.Waiting = k.to, nil, state.Waiting{}
	case started:
		k.record.Settled = k.to
	}
}
