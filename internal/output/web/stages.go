package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
)

const (
	changesFirst = 3
	changesMost  = 50
)

var stageTitles = map[report.Stage]string{
	report.Setup: "Setup", report.Turndown: "Turndown", report.Lifecycle: "Lifecycle",
	report.Rollout: "Rollout", report.LoadBalancer: "Load balancers", report.Latency: "Latency",
}

type stageView struct {
	Title   string
	Verdict verdict
	// Standing is what holds of the stage, apart from its changes.
	Standing string
	Changes  folded[*changeView]
}

// changeView is some changes that differ only in their object.
type changeView struct {
	report.Change
	Names []string
	Tone  tone
	// Detail and Deadline are the outcome's, in the cluster's time.
	Detail, Deadline string
	// urgent changes are stuck or have a node cordoned, and are never folded away.
	urgent bool
}

// Title says what is done, and to what.
func (c *changeView) Title() string {
	object := c.Object.String()
	if len(c.Names) > 1 {
		object = report.Plural(len(c.Names), c.Object.Kind)
	}
	if c.Object.Group != "" && c.Object.Kind != "group" {
		object += " in " + c.Object.Group
	}
	return string(c.Action) + " " + object
}

// Some lists the first few objects.
func (c *changeView) Some() string { return report.Some(c.Names) }

func (v *view) stages() (views []stageView) {
	byStage := map[report.Stage][]report.Change{}
	for _, change := range v.Plan.Changes {
		byStage[change.Stage] = append(byStage[change.Stage], change)
	}
	listed := 0
	for _, stage := range report.Stages() {
		changes := byStage[stage]
		listed += len(changes)
		if stage == report.Setup && len(changes) == 0 {
			continue
		}
		alike := v.gather(changes)
		urgent := len(slices.DeleteFunc(slices.Clone(alike), func(c *changeView) bool { return !c.urgent }))
		one := stageView{Title: stageTitles[stage], Changes: fold(alike, max(changesFirst, min(urgent, changesMost)), changesMost)}
		standing, used := v.standing(stage)
		switch {
		case len(changes) > 0:
			one.Verdict = v.progress(changes)
		case v.Unlisted > 0 && listed == len(v.Plan.Changes):
			// Changes are stored in the order of the stages, so this one's may be among those left out.
			one.Verdict = verdict{quiet, "Not listed"}
		case used && v.cloudUnread():
			one.Verdict = verdict{wait, "Unknown"}
		case used:
			one.Verdict, one.Standing = verdict{good, "Settled"}, standing
		default:
			one.Verdict, one.Standing = verdict{quiet, "Not in use"}, standing
		}
		views = append(views, one)
	}
	return views
}

func (v *view) progress(changes []report.Change) verdict {
	summary := report.Summarize(changes)
	switch {
	case slices.ContainsFunc(changes, stuck):
		return verdict{bad, "Needs attention"}
	case summary.Pending() == 0:
		return verdict{quiet, "Unsupported"}
	case v.DryRun:
		return verdict{wait, "Differs"}
	case v.Status.Writer != "" && slices.ContainsFunc(changes, underWay):
		return verdict{busy, "Under way"}
	}
	return verdict{wait, "Waiting"}
}

// standing describes a stage that has nothing to do, and reports whether the source uses it.
func (v *view) standing(stage report.Stage) (text string, used bool) {
	count := func(manifests int, kind, settled string) (string, bool) {
		if manifests == 0 {
			return "The source has no " + kind + ".", false
		}
		return report.Plural(manifests, kind) + "; " + settled + ".", true
	}
	switch profile := v.Plan.Latency; {
	case stage == report.Latency && profile != nil:
		return strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", cmp.Or(profile.Profile, "The undoing"), profile.State, profile.Reason), ": ") + ".", true
	case stage == report.Latency:
		return count(0, "LatencyProfile", "")
	case stage == report.Turndown && slices.ContainsFunc(v.Plan.Groups, func(g report.Group) bool { return g.Asleep }):
		return count(len(v.Plan.Turndowns), "Turndown", "asleep")
	case stage == report.Turndown:
		return count(len(v.Plan.Turndowns), "Turndown", "no group is asleep")
	case v.Source == nil:
		return "Nothing to do.", true
	case stage == report.Lifecycle:
		return count(len(v.Source.NodeLifecycles), "NodeLifecycle", "no node is due")
	case stage == report.Rollout:
		return count(len(v.Source.NodeGroups), "NodeGroup", "nothing to roll out")
	}
	return count(len(v.Source.LoadBalancers), "LoadBalancer", "nothing to change")
}

// gather puts alike changes together: first what needs a person, then what is moving.
func (v *view) gather(changes []report.Change) (views []*changeView) {
	type likeness struct {
		action                   report.Action
		kind, group, why, fields string
		state                    report.State
		detail, deadline         string
	}
	seen, draining := map[likeness]*changeView{}, map[string]bool{}
	for _, group := range v.Plan.Groups {
		for _, name := range group.Nodes[report.NodeDraining] {
			draining[name] = true
		}
	}
	for _, change := range changes {
		key := likeness{
			change.Action, change.Object.Kind, change.Object.Group, change.Why, fmt.Sprint(change.Fields),
			change.Outcome.State, change.Outcome.Detail, v.deadline(change.Outcome),
		}
		if seen[key] == nil {
			seen[key] = &changeView{Change: change, Tone: toneOf(change), Detail: v.Clock.Localize(key.detail), Deadline: key.deadline}
			views = append(views, seen[key])
		}
		seen[key].urgent = seen[key].urgent || stuck(change) || draining[change.Object.Name]
		seen[key].Names = append(seen[key].Names, change.Object.Name)
	}
	order := []tone{bad, busy, wait, quiet}
	rank := func(c *changeView) int {
		if c.urgent {
			return slices.Index(order, c.Tone) - len(order)
		}
		return slices.Index(order, c.Tone)
	}
	slices.SortStableFunc(views, func(a, b *changeView) int { return rank(a) - rank(b) })
	return views
}

func toneOf(change report.Change) tone {
	switch {
	case stuck(change):
		return bad
	case underWay(change):
		return busy
	case change.Outcome.State == report.Waiting:
		return wait
	}
	return quiet
}

func (v *view) deadline(o report.Outcome) string {
	if o.Until.IsZero() {
		return ""
	}
	lead := "At"
	switch o.Awaits {
	case report.Turn:
		lead = "By"
	case report.Progress:
		lead = "If still so at"
	}
	return fmt.Sprintf("%s %s (%s), %s", lead, v.Clock.Show(o.Until), v.Clock.Ahead(o.Until), cmp.Or(o.Then, "it is tried again"))
}
