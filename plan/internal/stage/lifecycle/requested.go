package lifecycle

import (
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// retireRequested replaces the nodes named by `nodetide retire`, and drains the static ones.
func (l *stage) retireRequested() {
	requests := l.World.Overrides.Retire
	maps.DeleteFunc(l.Record.Returned, func(uid string, _ time.Time) bool {
		return !slices.ContainsFunc(requests, func(asked state.RetireRequest) bool { return asked.NodeUID == uid && l.Record.HasReturned(asked) })
	})
	for _, asked := range requests {
		for _, m := range l.Machines {
			if m.Node == nil || m.Node.UID != asked.NodeUID {
				continue
			}
			request := intent.Retire{
				Machine: m, Stage: report.Lifecycle, Reason: report.TopicRequested, Cause: report.ByRequest, Manner: intent.Replace,
				Windowed: !asked.IgnoreWindows, Why: "retirement " + asked.Describe(),
			}
			switch m.Class {
			case snapshot.Foreign:
				l.wants.Add(change(request.Reason, report.Replace, m, request.Why).With(report.Cannot("the node belongs to %s", m.Owner)))
			case snapshot.Static:
				l.drainForPerson(request, asked)
			default:
				l.retire(request)
			}
		}
	}
}

// drainForPerson keeps a static machine empty, and out of its balancers, until someone uncordons it.
func (l *stage) drainForPerson(request intent.Retire, asked state.RetireRequest) {
	m := request.Machine
	if l.ClaimedFor(m, request.Reason) && l.ClaimOn(m).Emptied && !m.Node.Cordoned {
		l.Record.Returned[m.Node.UID] = asked.At
	}
	if l.Record.HasReturned(asked) {
		return
	}
	request.Manner = intent.InPlace
	l.retire(request)
	if l.EmptiedFor(m, request.Reason) {
		next := "it is drained; `kubectl uncordon " + m.Name() + "` puts it back in service"
		if l.KeepsEtcd() && m.BindsEtcd() {
			next += ", and deleting its Node takes it out of etcd"
		}
		l.wants.Add(request.Change().With(report.Await(report.Resume, next, time.Time{}, "")))
	}
}
