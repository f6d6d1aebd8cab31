package disruption

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// clockSlack allows for the cloud's launch times being whole seconds.
const clockSlack = time.Second

// accountant brings the record up to date with what has happened to each group's size.
type accountant struct{ *pass }

// account brings the record up to date with what has happened to each group's size.
func (a *accountant) account() {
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

func (a *accountant) accountEnding(g *group, claim *state.Retirement) {
	claim.Ending.Seen, g.record.Withdrawn = true, time.Time{}
	surge := &g.record.Surge
	if !claim.Ending.Shrink && !g.record.Asked.IsZero() {
		g.record.Asked = a.Now
	}
	if surge.Began.IsZero() {
		return
	}
	surge.Checked = a.Now
	if a.endedByItself(g, claim.Ending) {
		return
	}
	if claim.Ending.Shrink {
		surge.Desired -= claim.Weight
	}
	if claim.Ending.Repays {
		surge.Extra -= claim.Weight
	}
}

// endedByItself reports whether a machine ended before our write could end it, so that its group is as large as it was.
func (a *accountant) endedByItself(g *group, ending *state.Ending) bool {
	// A controller's group shrinks in steps, which show until a writer that has accounted for them has taken the last.
	inSteps := ending.Shrink && g.Can.Controller != nil && g.Group.Sizing != world.OnDemand
	unshrunk := inSteps && !g.Group.Shrinking && g.Group.Size.Desired >= g.record.Surge.Desired
	return unshrunk || (a.World.Terminations.NoneSince(g.Group.Name, ending.At) && !a.resizing(g))
}

// made reports whether a raise has been made. The size alone would not tell, since an autoscaler may have raised it too, or instead.
func (a *accountant) made(g *group, raise state.Raise) bool {
	desired, writes := g.Group.Size.Desired, a.World.Resizes
	if !g.Can.KeepsReceipts || raise.To < raise.From {
		return desired == raise.To && !writes.NoneSince(g.Group.Name, raise.At)
	}
	// A write of our own needs no receipt, or a webhook that strips them would have us raise the group without end.
	remembered := desired == raise.To && !writes.Last[g.Group.Name].Before(raise.At)
	return remembered || (desired > raise.From && g.Group.HasReceipt(token(raise)))
}

func (a *accountant) accountSize(g *group) {
	surge, size := &g.record.Surge, g.Group.Size
	if surge.Began.IsZero() {
		if !a.Asleep(g.Pool) {
			g.record.ZoneSizes = nil
		}
		return
	}
	if raise := surge.Raise; raise != (state.Raise{}) && a.made(g, raise) {
		surge.Extra += raise.To - raise.From
		surge.Desired, surge.Checked, surge.Raise = raise.To, a.Now, state.Raise{}
	}
	if size.Desired != surge.Desired {
		if g.RolledBy != "" {
			// A roll has a surge of its own, whose end must not be taken for the end of ours.
			return
		}
		if trusted := surge.Checked.Add(g.Can.ReadLag); a.resizing(g) || !a.Reached(trusted) {
			g.unsure = new(report.Await(report.Progress, "the size of group "+g.Name+" to settle", later(trusted, surge.Checked.Add(2*g.Can.ReadLag)), "it is taken as someone else's"))
			return
		}
		// Someone else resized the group. If downwards, they may have taken our surge away; giving
		// it back a second time would leave them with less than they asked for.
		if drop := surge.Desired - size.Desired; drop > 0 && surge.Extra > 0 {
			surge.Extra = max(0, surge.Extra-drop)
			a.noteWithdrawal(g)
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

func (a *accountant) setPace(g *group) {
	surge, unavailable := 1, 0
	if g.Spec != nil {
		nodes := max(1, g.BaseNodes(a.Record))
		surge, unavailable = g.Spec.Rollout.MaxSurge.Of(nodes), g.Spec.Rollout.MaxUnavailable.Of(nodes)
	}
	if g.ControlPlane() {
		surge, unavailable = min(surge, 1), min(unavailable, 1)
	}
	g.maxSurge, g.maxUnavailable = surge, unavailable
}
