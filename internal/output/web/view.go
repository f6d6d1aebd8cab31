package web

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

// overdue is twice the longest that a healthy daemon goes without a pass.
const overdue = 2 * time.Minute

// tone is how something is coloured. The words beside it always say as much.
type tone string

const (
	good  tone = "good"
	busy  tone = "busy"
	wait  tone = "wait"
	bad   tone = "bad"
	quiet tone = "quiet"
)

type verdict struct {
	Tone tone
	Text string
}

// view is the page as the template takes it.
type view struct {
	*Config
	Clock  clock
	Status report.Status
	// Plan is empty until there is one, and Source may be nil.
	Plan     *report.Report
	Source   *spec.Source
	Headline verdict
	// Doubts say why the page may be out of date.
	Doubts []string
	Stages []stageView
	// Unlisted counts the changes that the stored status had no room for.
	Unlisted int
	Nodes    nodesView
	Week     week
	Savings  []savingView
	Gates    []gateView
	History  folded[entryView]

	SourceFailure, SavingsFailure, HistoryFailure error
}

// folded is a list of which the rest is shown on request, and the omitted not at all.
type folded[T any] struct {
	First, Rest []T
	Omitted     int
}

func fold[T any](all []T, first, most int) folded[T] {
	first, most = min(first, len(all)), min(most, len(all))
	return folded[T]{all[:first], all[first:most], len(all) - most}
}

func newView(config *Config, f *facts, now time.Time) *view {
	v := &view{
		Config: config, Status: f.status, Plan: f.status.Plan, Source: f.source, Savings: savingViews(f.savings.list),
		SourceFailure: f.sourceFailure, SavingsFailure: f.savings.failure, HistoryFailure: f.historyFailure,
	}
	if v.Plan == nil {
		v.Plan = &report.Report{}
	}
	v.Clock = newClock(v.Plan.TimeZone, now)
	v.Unlisted = max(0, v.Plan.Summary.Pending()+v.Plan.Summary.Unsupported-len(v.Plan.Changes))
	v.Stages, v.Nodes = v.stages(), newNodesView(&v.Status, v.Plan, v.Clock)
	if v.Source != nil {
		v.Week = newWeek(v.Source, v.Status.Forced, v.Clock)
	}
	v.History, v.Gates = newHistory(f.history, v.Clock), gateViews(v.Plan, f.history, v.Clock)
	switch {
	case f.statusFailure != nil:
		v.Doubts = append(v.Doubts, "The cluster cannot be read: "+f.statusFailure.Error())
	case f.own && now.Sub(f.status.UpdatedAt) > overdue:
		v.Doubts = append(v.Doubts, "This daemon has finished no pass since "+v.Clock.Show(f.status.UpdatedAt)+". Its log says why.")
	case !f.own && f.status.Plan != nil && f.status.Writer == "":
		v.Doubts = append(v.Doubts, "Nobody holds the Lease. This is how things stood at "+v.Clock.Show(f.status.UpdatedAt)+".")
	}
	v.Headline = v.headline(f.statusFailure != nil)
	return v
}

func underWay(c report.Change) bool { return c.Outcome.UnderWay() }

func stuck(c report.Change) bool { return c.Outcome.Stuck() }
