package upgrade

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/spec"
)

// step is a change, with about how long it takes. One that has no outcome follows the steps before it.
type step struct {
	intent.Change
	takes time.Duration
}

func change(object report.Object, why string) intent.Change {
	return intent.NewChange(report.Rollout, report.TopicUpgrade, report.Update, object, report.ByCommit, why)
}

// controlPlaneChange has no outcome yet.
func (u *Stage) controlPlaneChange() intent.Change {
	c := change(report.Object{Kind: "control-plane", Name: u.Source.Cluster.Metadata.Name}, "its version is in the source")
	if u.record != nil && u.target != "" {
		from := u.record.ControlPlane
		if from == u.target {
			from = cmp.Or(u.servers.newest, from)
		}
		c.Fields = report.Differ(nil, "version", from, u.target)
	}
	return c
}

func (u *Stage) add(c intent.Change, takes time.Duration) { u.steps = append(u.steps, step{c, takes}) }

// showSteps numbers them, since other changes come between.
func (u *Stage) showSteps() {
	var ahead *step
	var total time.Duration
	for i := range u.steps {
		s := &u.steps[i]
		if s.Outcome.State == "" {
			s.Outcome = u.behind(ahead)
		}
		if ahead == nil {
			ahead = s
		}
		if len(u.steps) > 1 {
			s.Why = fmt.Sprintf("step %d of %d, about %s: %s", i+1, len(u.steps), about(s.takes), s.Why)
		}
		total += s.takes
		u.wants.Add(s.Change)
	}
	if len(u.steps) > 1 {
		u.wants.Note("the steps to Kubernetes %s that are left take about %s, without waits for windows", u.target, about(total))
	}
}

// behind is the outcome of a step whose turn has not come.
func (u *Stage) behind(ahead *step) report.Outcome {
	if ahead == nil {
		return u.Reading("the control plane")
	}
	what := ahead.Object.String()
	switch o := ahead.Outcome; {
	case o.Stuck():
		return report.Block("it follows %s, which is held up", what)
	case o.Awaits == report.Turn && o.Until.IsZero():
		return intent.AwaitTurn(what)
	case o.Awaits == report.Timer || o.Awaits == report.Window:
		return report.Await(o.Awaits, what, o.Until, "it is looked at again")
	default:
		return u.AwaitBehind(what, o)
	}
}

func about(span time.Duration) spec.Duration {
	return spec.Duration(max(time.Minute, span.Round(time.Minute)))
}
