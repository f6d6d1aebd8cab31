package invariant

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

const zoneLabel = "topology.kubernetes.io/zone"

// move is a workload that nodetide has taken Ready pods from, and that has fewer since.
type move struct {
	// level is how many it had without those that we started early, and lowest the fewest since the last was taken, from that node.
	level, lowest  int
	from, instance string
	at             time.Time
}

// ready counts the pods of a workload that serve.
func (s *State) ready(workload string) (count int) {
	for _, pod := range s.Pods {
		if pod.Workload == workload && pod.Ready && pod.StopBy.IsZero() {
			count++
		}
	}
	return count
}

// followMoves keeps each workload that our drains have lessened, until it is whole or deleted, or a night has come.
func (c *Checker) followMoves(by Actor) {
	maps.DeleteFunc(c.moves, func(name string, _ *move) bool {
		return !slices.ContainsFunc(c.now.Workloads, func(w Workload) bool { return w.Name == name })
	})
	for _, w := range c.now.Workloads {
		before, now := c.before.ready(w.Name), c.now.ready(w.Name)
		if _, surging := find(c.before.Pods, func(p Pod) bool { return p.Workload == w.Name && p.Released }); !surging {
			c.unsurged[w.Name] = before
		}
		if now < before && by == Others {
			c.faltered[w.Name] = c.now.At
		} else if now < before {
			c.noteTaken(w, before, now)
		}
		if m := c.moves[w.Name]; m != nil && (now >= min(m.level, w.Replicas) || c.night("")) {
			delete(c.moves, w.Name)
		}
	}
}

func (c *Checker) noteTaken(w Workload, before, now int) {
	pod, _ := find(c.before.Pods, func(p Pod) bool {
		return p.Workload == w.Name && p.Ready && p.StopBy.IsZero() && !slices.Contains(c.now.Pods, p)
	})
	node, _ := c.now.node(pod.Node)
	h := c.nodes[node.Name]
	if instance, _ := c.now.instance(node.Instance); h == nil || instance.Involuntary || !node.Ready || c.recent(h.readyAt) || c.night(h.group) {
		return
	}
	m := cmp.Or(c.moves[w.Name], &move{level: min(before, cmp.Or(c.unsurged[w.Name], before))})
	c.moves[w.Name], m.lowest, m.from, m.instance, m.at = m, now, node.Name, node.Instance, c.now.At
	c.judge(ComeBack, func(l *Limits) string {
		// These go before their replacements.
		unreplaced := node.Deleting || slices.Contains(l.AtRisk, node.Name) || l.Groups[h.group].Shortfall > 0
		if now == 0 && w.Replicas > 0 && pod.Surges && !l.Force && !unreplaced && !c.recent(c.faltered[w.Name]) {
			return fmt.Sprintf("removed pod %s, the last of %s, where a new one could have started first", pod.Name, w.Name)
		}
		return ""
	})
}

// checkArrivals judges the start of a drain by the pods of the last one, if that is over.
func (c *Checker) checkArrivals(next Node) {
	if g := c.groups[c.nodes[next.Name].group]; slices.Contains(c.limits.Urgent, next.Name) || (g != nil && g.surge > 0 && !c.nodes[next.Name].bornAt.Before(g.surgedAt)) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(c.moves)) {
		m := c.moves[name]
		_, runs := find(c.now.Pods, func(p Pod) bool { return p.Workload == name && p.Node == next.Name && p.Ready })
		if ended, over := c.endedAt[m.instance]; runs && over && !c.recent(ended) && c.now.ready(name) <= m.lowest {
			c.report(ComeBack, "cordoned node %s before the pods of %s that left %s were Ready again", next.Name, name, m.from)
		}
	}
}

// checkSomewhereToGo judges the start of a drain by the zones of its pods' volumes.
func (c *Checker) checkSomewhereToGo(taken Node) {
	for _, pod := range c.now.Pods {
		if pod.Node != taken.Name || pod.Zone == "" || !pod.StopBy.IsZero() {
			continue
		}
		_, reached := find(c.now.Nodes, func(n Node) bool {
			h := c.nodes[n.Name]
			return n.Name != taken.Name && n.Labels[zoneLabel] == pod.Zone && h != nil && (!h.out(n) || c.recent(h.outAt))
		})
		c.judge(DataStays, func(l *Limits) string {
			if reached || l.Groups[c.nodes[taken.Name].group].Shortfall > 0 {
				return ""
			}
			return fmt.Sprintf("cordoned node %s, and no other in zone %s can take pod %s", taken.Name, pod.Zone, pod.Name)
		})
	}
}

// Down names the workloads that nodetide has moved, and that it has had time to see are not back.
func (c *Checker) Down() (names []string) {
	for name, m := range c.moves {
		if !c.recent(m.at) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Forgive is a person saying to go on without the workloads that are down.
func (c *Checker) Forgive() { clear(c.moves) }
