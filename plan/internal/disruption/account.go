package disruption

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// clockSlack allows for the cloud's launch times being whole seconds.
const clockSlack = time.Second

// group is a pool whose cloud group is known, with our record of it.
type group struct {
	*snapshot.Pool
	record *state.Group
	jobs   []*job
	// unsure is set while the group's size cannot be relied on.
	unsure *report.Outcome
	// awaited is set when some job waits for the group to launch.
	awaited bool
	// forgone is the surge that is not needed, and that the group cannot launch.
	forgone int
	// lacksZone is one in which a pod needs a node that is yet to be asked for, and refills is the surge that such a node takes.
	lacksZone string
	refills   int

	stock *stock
	// maxSurge and maxUnavailable are how many machines the group may have beyond its size, and how many below it.
	maxSurge, maxUnavailable int
}

// base is the size that the group would have without us, once the removals under way are over.
func (g *group) base() int {
	base := g.Group.Size.Desired - g.record.Surge.Extra
	for _, j := range g.jobs {
		if j.standing == active && j.Manner == intent.Shrink && !j.repays {
			base -= j.weight()
		}
	}
	return base
}

// shrinking is how much the active jobs will lower the group's size.
func (g *group) shrinking() int {
	total := 0
	for _, j := range g.jobs {
		if j.standing == active && (j.Manner == intent.Shrink || (j.claim.Ending != nil && j.claim.Ending.Shrink)) {
			total += j.weight()
		}
	}
	return total
}

func (a *arbiter) unsettled(m *snapshot.Machine) bool {
	return m.Node != nil && a.World.Unsettled[op.NodeTarget(m.Node.Name)]
}

func (a *arbiter) resizing(g *group) bool { return a.World.Unsettled[op.GroupTarget(g.Group.Name)] }

// account brings the record up to date with what has happened to each group's size.
func (a *arbiter) account() {
	for _, pool := range a.Pools {
		if pool.Group != nil {
			a.groups[pool] = &group{Pool: pool, record: a.Record.Group(pool.Group.Name)}
		}
	}
	for name := range a.Record.Groups {
		if a.PoolOf(name) == nil && a.Asked(world.GroupRef{Name: name}) {
			delete(a.Record.Groups, name)
		}
	}
	for id, claim := range a.Record.Retirements {
		if g := a.groups[a.PoolOf(claim.Group)]; g != nil && claim.Ending != nil && !claim.Ending.Seen && a.left(id) {
			a.accountEnding(g, claim)
		}
	}
	a.eachGroup(a.accountSize)
	a.eachGroup(a.setPace)
}

// left reports whether an instance is known to be ending or ended.
func (a *arbiter) left(id string) bool {
	instance := a.World.Cloud.Instances[id]
	return a.World.Cloud.Read.Known() && instance != nil && (instance.Phase == world.Terminating || instance.Phase.Gone())
}

func (a *arbiter) accountEnding(g *group, claim *state.Retirement) {
	claim.Ending.Seen = true
	surge := &g.record.Surge
	if !claim.Ending.Shrink && !g.record.Asked.IsZero() {
		g.record.Asked = a.Now
	}
	if surge.Began.IsZero() {
		return
	}
	surge.Checked = a.Now
	if claim.Ending.Shrink {
		surge.Desired -= claim.Weight
	}
	if claim.Ending.Repays {
		surge.Extra -= claim.Weight
	}
}

func (a *arbiter) accountSize(g *group) {
	surge, size := &g.record.Surge, g.Group.Size
	if surge.Began.IsZero() {
		return
	}
	// An autoscaler may have raised the group to the very size that we were about to.
	if raise := surge.Raise; raise != (state.Raise{}) && size.Desired == raise.To && !a.World.Resizes.NoneSince(g.Group.Name, raise.At) {
		surge.Extra += raise.To - raise.From
		surge.Desired, surge.Checked, surge.Raise = raise.To, a.Now, state.Raise{}
	}
	if size.Desired != surge.Desired {
		if trusted := surge.Checked.Add(g.Can.ReadLag); a.resizing(g) || !a.Reached(trusted) {
			g.unsure = new(report.Await(report.Progress, "the size of group "+g.Name+" to settle", later(trusted, surge.Checked.Add(2*g.Can.ReadLag)), "it is taken as someone else's"))
			return
		}
		// Someone else resized the group. If downwards, they may have taken our surge away; giving
		// it back a second time would leave them with less than they asked for.
		if drop := surge.Desired - size.Desired; drop > 0 && surge.Extra > 0 {
			surge.Extra = max(0, surge.Extra-drop)
		}
		surge.Desired, surge.Checked, surge.Raise = size.Desired, a.Now, state.Raise{}
	}
	if surge.Raise != (state.Raise{}) {
		return
	}
	if ceiling := surge.Ceiling; size.Max <= ceiling.Original || size.Max > ceiling.Raised {
		surge.Ceiling = state.Ceiling{}
	} else {
		// An autoscaler may have grown into the room that we made.
		surge.Extra = max(surge.Extra, min(size.Desired, size.Max)-ceiling.Original)
	}
	surge.Extra = min(surge.Extra, size.Desired-size.Min)
}
