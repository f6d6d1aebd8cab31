// Package latency is the latency stage: how patient the control plane is with silent nodes.
package latency

import (
	"cmp"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

type stage struct {
	*snapshot.Snapshot
	// earlier is what the stages before this one want, and api what the balancers have found.
	earlier, wants *intent.Wants
	api            traffic.API
	// profile is nil once the document is gone, and what we found is to be put back.
	profile *spec.LatencyProfileSpec
	// outcomes are those of the stage's changes, and unchecked is why the profile cannot be confirmed without any.
	outcomes  []report.Outcome
	unchecked string
}

// Plan returns what the latency profile calls for, and its status or, if there is none, nil.
func Plan(s *snapshot.Snapshot, earlier *intent.Wants, api traffic.API) (*intent.Wants, *report.LatencyStatus) {
	l := &stage{Snapshot: s, earlier: earlier, wants: intent.NewWants(), api: api}
	status := &report.LatencyStatus{}
	if manifest := s.Source.LatencyProfile; manifest != nil {
		l.profile, status.Profile = &manifest.Spec, string(manifest.Spec.Profile)
	} else if s.Record.Latency == nil {
		return l.wants, nil
	}
	switch platform := s.Source.Cluster.Spec.Platform; {
	case l.appliedElsewhere(platform):
		l.add(l.change("profile", "it was applied on another platform").With(report.Block("put that platform back in the Cluster, and remove the LatencyProfile first")))
	case platform == spec.PlatformKubeadm:
		l.planKubeadm()
	case s.ControlPlane != nil:
		l.planManaged()
	case platform == spec.PlatformOpenShift:
		l.planOpenShift()
	default:
		l.add(l.change("profile", "it is in the source").With(report.Cannot("on platform %s, nodetide does not know where these settings live", platform)))
	}
	status.State, status.Reason = l.state()
	return l.wants, status
}

func (l *stage) state() (state report.LatencyState, reason string) {
	state, reason = report.LatencyComplete, l.unchecked
	for _, outcome := range l.outcomes {
		switch outcome.State {
		case report.Blocked, report.Refused:
			return report.LatencyDegraded, outcome.Detail
		case report.Unsupported:
			reason = cmp.Or(reason, outcome.Detail)
		case report.Ready, report.Waiting:
			if state == report.LatencyComplete {
				state, reason = report.LatencyProgressing, outcome.Detail
			}
		}
	}
	if state == report.LatencyComplete && reason != "" {
		state = report.LatencyDegraded
	}
	return state, reason
}

func (l *stage) change(topic report.Topic, why string) intent.Change {
	return intent.NewChange(report.Latency, topic, report.Update, report.Object{Kind: "latency", Name: string(topic)}, report.ByCommit, why)
}

func (l *stage) add(change intent.Change) {
	l.outcomes = append(l.outcomes, change.Outcome)
	l.wants.Add(change)
}
