package approval

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan"
)

// Continue judges a later pass, before any of its writes. Long work brings changes that the first
// plan could not list, and each of those needs an approved cause. What no rule here names is refused.
func (g *Guard) Continue(p *plan.Plan) error {
	for _, owned := range p.Record.Owned {
		if owned.ForNight {
			g.group(owned.Manifest).forNight = true
		}
	}
	faults := append(g.relaunched(p), g.overshrunk(p)...)
	// A change to a group comes before those to its nodes, which it may be the cause of.
	for _, machines := range []bool{false, true} {
		for i := range p.Report.Changes {
			c := changeOf(&p.Report.Changes[i])
			// One that only waits, as for a machine to be read, is judged when it comes to act.
			acts := p.Report.Changes[i].Outcome.State == report.Ready || len(p.Tasks[i]) > 0 || c.retires()
			if acts && c.onMachine() == machines && p.Report.Changes[i].Outcome.State != report.Unsupported {
				faults = append(faults, g.judge(c, p.Report.Changes[i].Cause, p)...)
			}
		}
	}
	return faults.orNil()
}

func (g *Guard) judge(c Change, cause report.Cause, p *plan.Plan) (faults []string) {
	_, shown := g.shown[c.ID]
	switch {
	case g.group(c.Object.Group).forNight && g.stages[report.Turndown]:
	case c.stage() == report.Rollout && c.is(report.TopicTemplate, report.TopicCreate):
		faults = g.judgeTemplate(c, shown, p)
	case !shown && !g.follows(c, cause):
		faults = []string{describe(c)}
	}
	if len(faults) == 0 {
		g.note(c)
	}
	return faults
}

// judgeTemplate lets a template have only the values that were shown, but for a rollback, an upgrade and the hops of a latency profile.
func (g *Guard) judgeTemplate(c Change, shown bool, p *plan.Plan) (faults []string) {
	in := g.group(c.Object.Group)
	if in.rolling && slices.ContainsFunc(needed(p), func(other Change) bool { return other.is(report.TopicFailed) && other.Object == c.Object }) {
		return nil
	}
	caused := shown || in.topics[report.TopicCreate] > 0
	for _, field := range c.Fields {
		upgraded := in.topics[report.TopicUpgrade] > 0 && (field.Name == "template.image" || field.Name == "template.version")
		if upgraded || (field.Name == "template.latency" && g.stages[report.Latency]) {
			caused = true
		} else if ofTemplate(field) && !targets(in.fields, field) {
			faults = append(faults, describeField(c, field, in.fields))
		}
	}
	if !caused && len(faults) == 0 {
		return []string{describe(c)}
	}
	return faults
}

// overshrunk finds the groups that are to shrink by more than was shown.
func (g *Guard) overshrunk(p *plan.Plan) (faults Unapproved) {
	pending := map[string]int{}
	for _, c := range needed(p) {
		if c.stage() != report.Rollout || !c.is(report.TopicResize) {
			continue
		}
		pending[c.Object.Group] += c.Nodes
		if c.Nodes == 0 {
			g.group(c.Object.Group).removed[c.Object.Name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(pending)) {
		in := g.group(name)
		if now, approved := pending[name]+len(in.removed), in.topics[report.TopicResize]; now > approved && approved > 0 && in.topics[report.TopicDelete] == 0 && !in.forNight {
			faults = append(faults, tooMany(name, now, approved))
		}
	}
	return faults
}

// tidies reports whether a change is only a means of moving nodes that are approved to move.
func (g *Guard) tidies(c Change) bool {
	if c.is(report.TopicGuard) {
		return true
	}
	if c.is(report.TopicMarks, report.TopicRestore, report.TopicSweep, report.TopicNotice, report.TopicHeartbeat, report.TopicMoved, report.TopicReadopt, report.TopicOutput, report.TopicGate) {
		return g.moving || g.upgrading
	}
	return c.is(report.TopicSurge, report.TopicSurplus, report.TopicRebalance, report.TopicHealthChecks, report.TopicZones, report.TopicVolume, report.TopicProtection) && g.group(c.Object.Group).active
}

func (g *Guard) follows(c Change, cause report.Cause) bool {
	if g.tidies(c) || (c.onMachine() && g.retiring[c.Object.Name]) {
		return true
	}
	switch c.stage() {
	case report.Turndown:
		// Every night begins with this change, so approving one approves no other.
		return g.stages[report.Turndown] && (c.onMachine() || !c.is(report.TopicSleep))
	case report.Lifecycle:
		return g.followsInLifecycle(c)
	case report.Rollout:
		return g.followsInRollout(c, cause)
	case report.LoadBalancer:
		if c.Object.Kind == "endpoint" {
			return slices.ContainsFunc(g.file.Changes, func(shown Change) bool { return shown.Object == c.Object })
		}
		// Balancers follow their nodes, and a control node leaves them while it restarts.
		return g.stages[report.LoadBalancer] || (c.Action == report.Update && (g.moving || g.upgrading || g.stages[report.Latency]))
	case report.Latency:
		return g.stages[report.Latency]
	}
	return false
}

func (g *Guard) followsInLifecycle(c Change) bool {
	in := g.group(c.Object.Group)
	switch {
	case c.is(report.TopicJoin):
		return in.active
	case c.is(report.TopicDeleted):
		return in.handedOver
	case c.is(report.TopicMember):
		return g.moving
	}
	// The finalizers and taints of nodes that come, and the Nodes of machines that have gone.
	return g.moving && c.onMachine() && !c.retires() && !c.is(report.TopicRepair, report.TopicRequested)
}

func (g *Guard) followsInRollout(c Change, cause report.Cause) bool {
	in := g.group(c.Object.Group)
	created, resized := in.topics[report.TopicCreate] > 0, in.topics[report.TopicSize]+in.topics[report.TopicResize]+in.topics[report.TopicDelete] > 0
	switch c.topic() {
	case report.TopicStale:
		return (in.rolling || in.topics[report.TopicSubnets] > 0) && cause != report.ByRequest
	case report.TopicMaintain:
		return in.topics[report.TopicUpgrade] > 0 && cause == report.ByCommit && slices.ContainsFunc(c.Fields, func(f report.Field) bool { return f.Name == "kubelet" })
	case report.TopicHandover:
		return in.rolling && cause != report.ByRequest
	case report.TopicFailed:
		return in.rolling
	case report.TopicResize:
		return in.topics[report.TopicResize]+in.topics[report.TopicDelete] > 0
	case report.TopicSize:
		return created || resized
	case report.TopicHook, report.TopicInterrupted:
		return in.handedOver
	case report.TopicWarmPool:
		return created || in.rolling
	case report.TopicTags, report.TopicProcesses, report.TopicHooks, report.TopicConfiguration:
		return created
	case report.TopicAccess:
		return slices.ContainsFunc(g.file.Changes, func(shown Change) bool {
			return shown.stage() == report.Rollout && shown.is(report.TopicCreate, report.TopicDelete, report.TopicTemplate)
		})
	}
	return false
}
