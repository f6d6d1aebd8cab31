package invariant

import (
	"fmt"
	"slices"
)

// checkPodRemovals judges each pod that nodetide has just evicted or deleted.
func (c *Checker) checkPodRemovals() {
	for _, old := range c.before.Pods {
		pod, exists := find(c.now.Pods, func(p Pod) bool { return p.Name == old.Name })
		node, onNode := c.now.node(old.Node)
		if !onNode || !old.StopBy.IsZero() || (exists && pod.StopBy.IsZero()) {
			continue
		}
		if instance, _ := c.now.instance(node.Instance); !instance.Involuntary {
			c.checkPause(instance.Group, "removed pod "+old.Name)
			c.checkSpared(old, node)
		}
		// A workload that is put to sleep stops wherever it runs, as if it were scaled down.
		if stops := old.Unscalable && c.night(c.now.groupOf(node)); node.Cordoned && !stops {
			c.checkUnfronted(node, "lost pod "+old.Name)
		}
		budget, covered := find(c.before.Budgets, func(b PodBudget) bool { return b.Name == old.Budget })
		c.judge(PodBudgets, func(l *Limits) string {
			sleeps := c.night(c.now.groupOf(node)) && !slices.Contains(l.Kept, old.Workload)
			if ready := c.now.ReadyUnder(budget.Name); covered && old.Ready && ready < budget.Needed && !l.Force && !sleeps {
				return fmt.Sprintf("removing pod %s leaves %d Ready where %s needs %d", old.Name, ready, budget.Name, budget.Needed)
			}
			return ""
		})
	}
}

// followEnds judges each instance that has just ended, if that is our doing.
func (c *Checker) followEnds(by Actor) {
	for _, instance := range c.now.Instances {
		if instance.End == Alive {
			continue
		}
		if _, known := c.endedAt[instance.ID]; known {
			continue
		}
		c.endedAt[instance.ID] = c.now.At
		g := c.groups[instance.Group]
		switch {
		case g == nil:
		case instance.End == Terminated && by == Nodetide:
			g.touchedByUs = true
			c.checkDrained(instance)
			if was, _ := c.before.instance(instance.ID); !was.Involuntary {
				c.checkPause(instance.Group, "terminated instance "+instance.ID)
				c.checkTermination(instance)
			}
		case instance.End == ScaledIn || instance.End == Rebalanced:
			if g.loweredByUs || (g.touchedByUs && instance.End == Rebalanced) {
				c.checkDrained(instance)
			}
		default:
			g.touchedByUs = false
		}
	}
}

func (c *Checker) checkDrained(instance Instance) {
	node, joined := c.before.nodeOf(instance.ID)
	if was, _ := c.before.instance(instance.ID); !joined || was.Involuntary || !node.Ready || c.recent(c.nodes[node.Name].readyAt) {
		return
	}
	c.checkUnfronted(node, "ended")
	c.checkNotEndpoint(node)
	left := c.now
	if c.night(instance.Group) {
		left.Pods = slices.DeleteFunc(slices.Clone(left.Pods), func(p Pod) bool { return slices.Contains(c.limits.KeepRunning, p.Workload) })
	}
	if pod, busy := left.podOn(node.Name); busy {
		c.report(DrainFirst, "node %s ended by %s with pod %s on it", node.Name, instance.End, pod.Name)
	}
	if instance.EndedInTargets {
		c.report(DrainFirst, "node %s ended by %s while in a target group", node.Name, instance.End)
	}
}
