package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

func neverJoined(m *snapshot.Machine) bool { return m.NeverJoined(joinTime(m.Policy)) }

// reportVanished shows each machine that runs on without its Node.
func (l *stage) reportVanished(_ *spec.NodeLifecycle, machines []*snapshot.Machine) {
	for _, m := range machines {
		if lost := l.LostNode(m); lost != nil && m.Live() {
			l.wants.Add(change("vanished", report.Update, m, "it runs without a Node").With(*lost))
		}
	}
}

// removeFailedJoins removes the machines that are not Ready by joinTimeout.
func (l *stage) removeFailedJoins(policy *spec.NodeLifecycle, machines []*snapshot.Machine) {
	timeout := policy.Spec.JoinTimeout
	if timeout == nil {
		return
	}
	for _, m := range machines {
		if !neverJoined(m) || m.Born().IsZero() || (m.Class != snapshot.Static && !m.Live()) || !l.Reached(l.JoinDeadline(m, timeout.Std())) {
			continue
		}
		// Its Node may just have been deleted because the instance ended, which older facts would not show.
		if m.Node == nil && !l.CloudCurrent && !l.Claimed(m) {
			continue
		}
		// One that has worked gets as long to recover as any other.
		if repair := policy.Spec.Repair; repair != nil && m.Node != nil && l.SeenReady(m.ID()) && !l.Reached(m.Node.ReadySince.Add(repair.NotReadyFor.Std())) {
			continue
		}
		request := intent.Retire{
			Machine: m, Reason: report.TopicJoin, Cause: report.ByPolicy, Manner: intent.Relaunch, Lost: true,
			Why: fmt.Sprintf("not Ready within joinTimeout %s (NodeLifecycle %s)", timeout, policy.Metadata.Name),
		}
		if m.Live() {
			request.Veto = l.breaker(m, policy)
		}
		l.retire(request)
	}
	// An open breaker outlasts the machines that opened it, or giving the surge back would start it all again.
	for _, m := range machines {
		if m.Class == snapshot.Member {
			if open := l.openBreaker(m.Pool, policy); open != nil {
				l.wants.Pace(m.Pool).Veto = open
			}
		}
	}
}

func (l *stage) openBreaker(pool *snapshot.Pool, policy *spec.NodeLifecycle) *report.Outcome {
	failures := len(l.Record.Group(pool.Group.Name).JoinFailures)
	if failures < policy.Spec.MaxJoinFailures {
		return nil
	}
	return new(report.Block("%s of group %s in a row failed to join, so no more are launched; mend the cause, then run `nodetide resume`",
		report.Plural(failures, "machine"), pool.Name))
}

// breaker counts a failed join against its group, or says why the machine is left where it is.
// Leaving it is what stops the group from launching another.
func (l *stage) breaker(m *snapshot.Machine, policy *spec.NodeLifecycle) *report.Outcome {
	record := l.Record.Group(m.Pool.Group.Name)
	switch {
	case slices.Contains(record.JoinFailures, m.Instance.ID):
	case !l.belongsHere(m.Pool):
		return new(report.Block("no machine of group %s has a Node here, so it may be another cluster's; if it is ours, tag it kubernetes.io/cluster/%s",
			m.Pool.Name, l.ClusterName()))
	case len(record.JoinFailures) >= policy.Spec.MaxJoinFailures:
		return l.openBreaker(m.Pool, policy)
	default:
		record.JoinFailures, record.LastJoinFailure = append(record.JoinFailures, m.Instance.ID), l.Now
	}
	return nil
}

func (l *stage) belongsHere(pool *snapshot.Pool) bool {
	name := l.ClusterName()
	_, tagged := pool.Group.Tags["kubernetes.io/cluster/"+name]
	return tagged || pool.Can.Controller != nil || (pool.Group.Managed != nil && pool.Group.Managed.Cluster == name) ||
		len(l.Record.Group(pool.Group.Name).JoinFailures) > 0 ||
		slices.ContainsFunc(pool.Machines, func(m *snapshot.Machine) bool { return m.Node != nil })
}

// resetBreakers forgets a group's failures once a later machine has joined, or someone says so.
func (l *stage) resetBreakers() {
	for name, record := range l.Record.Groups {
		pool := l.PoolOf(name)
		if pool == nil || len(record.JoinFailures) == 0 {
			continue
		}
		since := record.LastJoinFailure.Truncate(time.Second)
		proof := func(m *snapshot.Machine) bool { return m.Ready() && !m.Born().Before(since) }
		watched := slices.ContainsFunc(l.Source.NodeLifecycles, func(p spec.NodeLifecycle) bool { return p.Spec.JoinTimeout != nil })
		if !watched || slices.ContainsFunc(pool.Machines, proof) || l.ResumedAfter(pool, record.LastJoinFailure) {
			record.JoinFailures, record.LastJoinFailure = nil, time.Time{}
		}
	}
}
