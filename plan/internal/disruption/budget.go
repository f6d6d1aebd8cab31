package disruption

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// rollTime is how long someone else may take to roll a group before a person should look.
const rollTime = 6 * time.Hour

// ledger is one limit on how many nodes may be out of service.
type ledger struct {
	scope   string
	nodes   int
	allowed int
	// ours counts the nodes that we have taken out; others describes the rest that are out.
	ours   int
	others []string
	// rolled counts those that others are taking out to replace them, and rolling is the wait for that to end.
	rolled  int
	rolling report.Outcome
}

// census counts the nodes that are out of service.
type census struct{ *pass }

func (l *ledger) out() int { return l.ours + len(l.others) + l.rolled }

// budget is the cluster's ledger, and those of the pools that have a limit of their own.
type budget struct {
	cluster *ledger
	pools   map[*snapshot.Pool]*ledger
	counted map[*snapshot.Machine]bool
}

func (b *budget) report() report.Budget {
	return report.Budget{Nodes: b.cluster.nodes, Allowed: b.cluster.allowed, Out: b.cluster.out()}
}

func (b *budget) ledgers(pool *snapshot.Pool) []*ledger {
	if own := b.pools[pool]; own != nil {
		return []*ledger{b.cluster, own}
	}
	return []*ledger{b.cluster}
}

func (c *census) countBudget() *budget {
	b := &budget{cluster: &ledger{scope: "the cluster's"}, pools: map[*snapshot.Pool]*ledger{}, counted: map[*snapshot.Machine]bool{}}
	for _, pool := range c.Pools {
		if own := pool.Disruption(); own != nil && own.MaxUnavailable != nil {
			b.pools[pool] = &ledger{scope: "group " + pool.Name + "'s"}
		}
	}
	visible, joined, ending := map[*snapshot.Pool]int{}, map[*snapshot.Pool]int{}, map[*snapshot.Pool]int{}
	for _, m := range c.Machines {
		if !c.counts(m) {
			continue
		}
		ours, why := c.takenOut(m), whyOut(m)
		pool := c.poolOf(m)
		rolled := !ours && c.wants.RolledBy(m.Pool) != "" && c.wants.RolledAtOnce(m.Pool) > 0
		switch {
		case rolled && m.Ready() && !m.Pool.Can.CordonsAsItRolls:
			// Every old node is cordoned at once, and only a few are drained.
			why = ""
		case rolled && !m.Live():
			why = ""
			ending[pool]++
		}
		b.counted[m] = ours || why != ""
		if b.counted[m] {
			visible[pool]++
		}
		joined[pool]++
		for _, l := range b.ledgers(pool) {
			l.nodes++
			if ours {
				l.ours++
			} else if why != "" {
				l.others = append(l.others, fmt.Sprintf("%s (%s)", m.Name(), why))
			}
		}
	}
	c.eachGroup(func(g *group) { c.allowFor(g, b, joined[g.Pool], visible[g.Pool], ending[g.Pool]) })
	b.cluster.allowed = c.Source.Cluster.Spec.Disruption.MaxUnavailable.Of(b.cluster.nodes)
	for pool, l := range b.pools {
		l.allowed = pool.Disruption().MaxUnavailable.Of(l.nodes)
	}
	return b
}

// allowFor corrects the ledgers for a group's surge, and for another controller's roll of it, which has
// at least the machines that are ending out.
func (c *census) allowFor(g *group, b *budget, joined, out, ending int) {
	for _, l := range b.ledgers(g.Pool) {
		// Our own surge must not widen a percentage.
		if !g.record.Surge.Began.IsZero() {
			l.nodes -= max(0, joined-g.BaseNodes(c.Record))
		}
		if slots := max(max(1, c.wants.RolledAtOnce(g.Pool))-out, ending); c.wants.RolledBy(g.Pool) != "" && slots > 0 {
			l.rolled += slots
			l.rolling = c.ExpectWithin(fmt.Sprintf("%s of group %s, which has its share of the budget", c.wants.RolledBy(g.Pool), g.Name), rollTime, "see how far it has come")
		}
	}
}

// counts reports whether a machine is one of the nodes that the budget is about.
func (c *census) counts(m *snapshot.Machine) bool {
	// By then its group has long replaced it.
	const orphanTime = time.Hour
	switch {
	case m.Node == nil, m.Vanished:
		return m.Vanished && m.Live()
	case m.Class == snapshot.Orphaned && !m.Ready() && !c.Claimed(m):
		return !m.Node.NeverReady() && !c.Reached(m.Node.ReadySince.Add(orphanTime))
	}
	return !m.Node.NeverReady() && !m.Virtual && m.Owner != snapshot.WarmPool
}

// poolOf keeps a machine that we retire in its pool until its Node goes, though the cloud forgets its group sooner.
func (c *census) poolOf(m *snapshot.Machine) *snapshot.Pool {
	if m.Pool == nil && m.Instance != nil {
		if claim := c.Record.Retirements[m.Instance.ID]; claim != nil {
			return c.PoolOf(claim.Group)
		}
	}
	return m.Pool
}

func whyOut(m *snapshot.Machine) string {
	switch {
	case m.Vanished:
		return "without its Node"
	case !m.Ready():
		return "NotReady"
	case m.Node.Cordoned:
		return "cordoned"
	case m.Remover() != "":
		return "being removed by " + m.Remover()
	case m.Node.Deleting() && !m.Held():
		return "being deleted"
	case m.Class == snapshot.Orphaned && m.Instance.Phase == world.Unlisted:
		// It runs in some other account.
	case m.Class == snapshot.Orphaned, m.Class == snapshot.Member && !m.Live():
		return string(m.Instance.Phase)
	}
	return ""
}

// shortage returns why the job's machine may not be taken out now, or nil. A wait for a turn means
// that our own work holds the slots; a block, that it would not help to wait for that.
func (b *budget) shortage(j *job) *report.Outcome {
	switch m := j.Machine; {
	case j.Lost || j.Sleep:
		return nil
	case !b.counted[m]:
		return b.room(m.Pool, 1)
	case j.Reason == report.TopicRequested && m.Node.Cordoned && m.Marks.DrainSince.IsZero() && !b.frozen(m.Pool):
		// Someone has taken it out already, and replacing it is how its slot comes free.
		return nil
	default:
		return b.room(m.Pool, 0)
	}
}

func (b *budget) frozen(pool *snapshot.Pool) bool {
	return slices.ContainsFunc(b.ledgers(pool), func(l *ledger) bool { return l.allowed == 0 })
}

func (b *budget) room(pool *snapshot.Pool, cost int) (wait *report.Outcome) {
	for _, l := range b.ledgers(pool) {
		switch {
		case l.allowed == 0:
			return new(report.Block("%s disruption.maxUnavailable allows no node to be out", l.scope))
		case cost > l.allowed:
			return new(report.Block("it takes %d nodes out at once, and %s budget is %d; lower rollout.maxUnavailable", cost, l.scope, l.allowed))
		case len(l.others)+cost > l.allowed:
			return new(report.Block("%s budget of %s is used up by %s", l.scope, report.Plural(l.allowed, "node"), report.Some(l.others)))
		case len(l.others)+l.rolled+cost > l.allowed:
			return &l.rolling
		case l.out()+cost > l.allowed:
			wait = new(intent.AwaitTurn(fmt.Sprintf("a slot in %s budget of %s", l.scope, report.Plural(l.allowed, "node"))))
		}
	}
	return wait
}

// fullWith reports whether the machine would exceed a limit, were those of the further pools out too.
func (b *budget) fullWith(m *snapshot.Machine, further map[string]*snapshot.Pool) bool {
	return slices.ContainsFunc(b.ledgers(m.Pool), func(l *ledger) bool {
		out := l.out()
		if !b.counted[m] {
			out++
		}
		for _, pool := range further {
			if slices.Contains(b.ledgers(pool), l) {
				out++
			}
		}
		return out > l.allowed
	})
}

func (b *budget) take(m *snapshot.Machine) {
	if b.counted[m] {
		return
	}
	b.counted[m] = true
	for _, l := range b.ledgers(m.Pool) {
		l.ours++
	}
}
