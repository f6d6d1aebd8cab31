// Package lifecycle is the stage that says when a node is ready for work, and when it must go.
package lifecycle

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

type stage struct {
	*snapshot.Snapshot
	wants *intent.Wants
	// covered holds each policy's machines, oldest first.
	covered map[*spec.NodeLifecycle][]*snapshot.Machine
	// unwell holds those that a repair has found so.
	unwell map[*snapshot.Machine]bool
}

// Plan returns what the NodeLifecycle policies, and requests to retire a node, call for.
func Plan(s *snapshot.Snapshot) *intent.Wants {
	l := &stage{Snapshot: s, wants: intent.NewWants(), covered: map[*spec.NodeLifecycle][]*snapshot.Machine{}, unwell: map[*snapshot.Machine]bool{}}
	l.survey()
	for _, m := range s.Machines {
		l.finalize(m)
	}
	l.resetBreakers()
	// The order is that of claims on the budget: what is broken, what was asked for, and then what can wait.
	l.eachPolicy(l.liftTaints)
	l.eachPolicy(l.reportVanished)
	l.eachPolicy(l.removeFailedJoins)
	l.eachPolicy(l.repair)
	l.finishReboots()
	l.retireRequested()
	l.removeEmpty()
	l.eachPolicy(l.expire)
	return l.wants
}

func (l *stage) eachPolicy(do func(*spec.NodeLifecycle, []*snapshot.Machine)) {
	for i := range l.Source.NodeLifecycles {
		policy := &l.Source.NodeLifecycles[i]
		do(policy, l.covered[policy])
	}
}

// survey sorts machines under their policies, and says which are left alone.
func (l *stage) survey() {
	foreign, overlaps := map[string][]string{}, map[string][]string{}
	for _, m := range l.Machines {
		switch {
		case m.Class == snapshot.Foreign:
			foreign[m.Owner] = append(foreign[m.Owner], m.Name())
		case m.Policy != nil:
			l.covered[m.Policy] = append(l.covered[m.Policy], m)
		case len(l.Source.NodeLifecycles) > 1:
			var names []string
			for _, policy := range l.Policies(m) {
				names = append(names, policy.Metadata.Name)
			}
			if key := strings.Join(names, " and "); len(names) > 1 {
				overlaps[key] = append(overlaps[key], m.Name())
			}
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(foreign)) {
		l.wants.Note("%s of %s left alone: %s", report.Plural(len(foreign[owner]), "node"), owner, report.Some(foreign[owner]))
	}
	for _, key := range slices.Sorted(maps.Keys(overlaps)) {
		change := intent.NewChange(report.Lifecycle, "overlap", report.Update, report.Object{Kind: string(spec.KindNodeLifecycle), Name: key},
			report.ByCommit, "they select the same nodes: "+report.Some(overlaps[key]))
		l.wants.Add(change.With(report.Block("no policy applies to those nodes until their selectors are made to differ")))
	}
	l.eachPolicy(func(policy *spec.NodeLifecycle, machines []*snapshot.Machine) {
		slices.SortStableFunc(machines, func(x, y *snapshot.Machine) int { return x.Born().Compare(y.Born()) })
		if len(machines) == 0 && !l.World.Cloud.Read.Unknown() {
			l.wants.Note("NodeLifecycle %s covers no node", policy.Metadata.Name)
		}
	})
}

func (l *stage) retire(request intent.Retire) {
	// At night only what cannot wait goes on: a machine that never joined, and a Node that is already deleted.
	if m := request.Machine; l.Resting(m.Pool) && !request.Irrevocable && !m.Joining() && (!request.Lost || !l.Overslept(m.Pool)) {
		return
	}
	if m := request.Machine; request.Cause == report.ByPolicy && request.Manner != intent.InPlace && m.BindsEtcd() && coversAll(&m.Policy.Spec) {
		why := "no NodeGroup says managesEtcdMembership of it"
		if l.KeepsEtcd() {
			why = "it has no nodeGroups or nodeSelector that names it"
		}
		l.wants.Note("NodeLifecycle %s leaves control-plane node %s alone, since %s", m.Policy.Metadata.Name, m.Name(), why)
		return
	}
	request.Stage = report.Lifecycle
	l.wants.Retire = append(l.wants.Retire, request)
}

func change(topic report.Topic, action report.Action, m *snapshot.Machine, why string) intent.Change {
	return intent.NewChange(report.Lifecycle, topic, action, m.Object(), report.ByPolicy, why)
}

// coversAll reports whether a policy names no nodes, and so is unlikely to mean the control plane's.
func coversAll(policy *spec.NodeLifecycleSpec) bool {
	return len(policy.NodeGroups)+len(policy.NodeSelector.MatchLabels)+len(policy.NodeSelector.MatchExpressions) == 0
}
