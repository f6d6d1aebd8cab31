package invariant

import (
	"fmt"
	"slices"
)

// checkSurge judges a raise above a group's size. One that starts a roll is the cloud's.
func (c *Checker) checkSurge(h *groupHistory, old, g Group) {
	if g.Rolling {
		return
	}
	size, weight := max(old.Desired, h.most), 1
	if h.most > old.Desired && g.Desired >= h.most+h.surge {
		// The source has raised the size, and the surge that there was goes on top of that.
		size += h.surge
	}
	// What the source has added to the size since is no surge, whoever launched it.
	h.surge = min(h.surge+g.Desired-size, g.Desired-h.least)
	for _, instance := range c.now.Instances {
		if instance.Group == g.Name {
			weight = max(weight, instance.Weight)
		}
	}
	c.judge(MaxSurge, func(l *Limits) string {
		limit := l.Groups[g.Name].MaxSurge
		if limit == nil {
			limit = l.MaxSurge
		}
		// A raise may overwrite a scale-down that its reads still hide.
		if limit != nil && h.surge > limit(size)*weight && !c.recent(h.resizedAt) {
			return fmt.Sprintf("group %s has a surge of %d, where %d may be", g.Name, h.surge, limit(size)*weight)
		}
		return ""
	})
}

// followImages notes which images each group has seen work.
func (c *Checker) followImages() {
	images := map[string][]string{}
	for _, instance := range c.now.Instances {
		g := c.groups[instance.Group]
		if g == nil || instance.End != Alive {
			continue
		}
		images[instance.Group] = append(images[instance.Group], instance.Image)
		if node, joined := c.now.nodeOf(instance.ID); !g.soaked[instance.Image] && joined && node.Ready {
			g.soaked[instance.Image] = !c.now.At.Before(c.nodes[node.Name].readyAt.Add(c.limits.Groups[instance.Group].Soak))
		}
	}
	for group, all := range images {
		if len(slices.Compact(all)) == 1 {
			c.groups[group].adopted[all[0]] = true
		}
	}
}

// checkSoaked judges the end of a node that made way for the group's newest machine.
func (c *Checker) checkSoaked(instance Instance, node Node) {
	g := c.groups[instance.Group]
	if !c.nodes[node.Name].replaced || c.night(instance.Group) || c.limits.Groups[instance.Group].Shortfall > 0 {
		return
	}
	for _, newest := range slices.Backward(c.before.Instances) {
		other, joined := c.before.nodeOf(newest.ID)
		if newest.Group != instance.Group || newest.End != Alive || !joined || !other.Ready || c.nodes[other.Name].readyAt.After(c.nodes[node.Name].cordonedAt) {
			continue
		}
		c.judge(CanaryFirst, func(l *Limits) string {
			soaked := c.nodes[other.Name].readyAt.Add(l.Groups[instance.Group].Soak)
			if newest.Image != instance.Image && !g.soaked[newest.Image] && !g.adopted[newest.Image] && c.now.At.Before(soaked) {
				return fmt.Sprintf("node %s ended before image %s had soaked", node.Name, newest.Image)
			}
			return ""
		})
		return
	}
}

// checkHandovers judges each roll that nodetide has just had the cloud begin.
func (c *Checker) checkHandovers() {
	for _, g := range c.now.Groups {
		if old, existed := c.before.group(g.Name); !existed || old.Rolling || !g.Rolling {
			continue
		}
		c.checkPause(g.Name, "had group "+g.Name+" rolled")
		c.judge(Delegated, func(l *Limits) string {
			if l.covered(l.Closed, g.Name, c.now.At) {
				return "had group " + g.Name + " rolled outside the windows"
			}
			return c.overBudget(l.MaxUnavailable, "", Node{Name: "a node of group " + g.Name})
		})
		for _, n := range c.now.Nodes {
			if c.now.groupOf(n) == g.Name && n.Ready && c.wasAlive(n.Instance) {
				c.checkNothingLost(n, "had its group rolled")
			}
		}
	}
}

// rolledUnseen stands for the node that each roll of the cloud's may take out at any moment.
func (c *Checker) rolledUnseen(group string, out []string) (slots []string) {
	for _, g := range c.before.Groups {
		seen := slices.ContainsFunc(out, func(name string) bool { return c.nodes[name] != nil && c.nodes[name].group == g.Name })
		if now, _ := c.now.group(g.Name); g.Rolling && now.Rolling && (group == "" || group == g.Name) && !c.recent(c.groups[g.Name].rollingAt) && !seen {
			slots = append(slots, "a node of group "+g.Name)
		}
	}
	return slots
}
