package invariant

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

const controlPlaneLabel = "node-role.kubernetes.io/control-plane"

// sleepHistory is what nodetide has put to sleep, and so owes a morning.
type sleepHistory struct {
	// until holds the last moment at which each group, or with no name all of them, might sleep.
	until map[string]time.Time
	// replicas holds the size of each workload that it has scaled down.
	replicas map[string]int
}

// noteNights brings the ends of the nights up to a time.
func (c *Checker) noteNights(at time.Time) {
	for _, night := range c.limits.Asleep {
		end := at
		if !night.To.IsZero() && night.To.Before(at) {
			end = night.To
		}
		if !at.Before(night.From) && end.After(c.sleep.until[night.Group]) {
			c.sleep.until[night.Group] = end
		}
	}
}

// lastNight is the last moment at which the group might sleep or, with no group, any.
func (c *Checker) lastNight(group string) (last time.Time) {
	for name, until := range c.sleep.until {
		if (group == "" || name == "" || name == group) && until.After(last) {
			last = until
		}
	}
	return last
}

// night reports whether nodetide may take the group, or with none some group, to be asleep. A control plane never is.
func (c *Checker) night(group string) bool {
	return c.recent(c.lastNight(group)) && !slices.ContainsFunc(c.now.Nodes, func(n Node) bool {
		_, control := n.Labels[controlPlaneLabel]
		return control && group != "" && c.now.groupOf(n) == group
	})
}

// checkMorning runs before a step is followed, so that a late wake-up cannot hide that it was late.
func (c *Checker) checkMorning() {
	overdue := func(group string) bool { return c.now.At.After(c.lastNight(group).Add(c.limits.Morning)) }
	for _, g := range c.before.Groups {
		if h := c.groups[g.Name]; h.asleep && overdue(g.Name) {
			c.report(Morning, "group %s still has min %d, max %d and desired %d", g.Name, g.Min, g.Max, g.Desired)
			h.asleep = false
		}
	}
	for _, w := range c.before.Workloads {
		if _, down := c.sleep.replicas[w.Name]; down && overdue("") {
			c.report(Morning, "workload %s is still scaled down", w.Name)
			delete(c.sleep.replicas, w.Name)
		}
	}
}

// followWorkloads lets nodetide scale to zero at night, and back to what it found.
func (c *Checker) followWorkloads(by Actor) {
	maps.DeleteFunc(c.sleep.replicas, func(name string, _ int) bool {
		return !slices.ContainsFunc(c.now.Workloads, func(w Workload) bool { return w.Name == name })
	})
	for _, w := range c.now.Workloads {
		old, existed := find(c.before.Workloads, func(other Workload) bool { return other.Name == w.Name })
		if !existed || old.Replicas == w.Replicas {
			continue
		}
		found, ours := c.sleep.replicas[w.Name]
		// The morning is owed until the workload has its size again, whoever scales it meanwhile.
		if by == Nodetide || w.Replicas >= found {
			delete(c.sleep.replicas, w.Name)
		}
		switch {
		case by == Others:
		case w.Replicas > 0 && (!ours || w.Replicas != found):
			c.report(OnlyOurOwn, "scaled workload %s from %d to %d, which is not as it was found", w.Name, old.Replicas, w.Replicas)
		case w.Replicas == 0:
			c.sleep.replicas[w.Name] = max(found, old.Replicas)
			c.noteMade("scaled workload " + w.Name + " down")
			if pod, found := find(c.before.Pods, func(p Pod) bool { return p.Workload == w.Name && p.Protected && p.Ready && p.StopBy.IsZero() }); found {
				c.report(DoNotDisrupt, "scaled workload %s down, though pod %s asks not to be disrupted", w.Name, pod.Name)
			}
			c.judge(StaysUp, func(l *Limits) string {
				if !c.night("") || slices.Contains(l.Kept, w.Name) {
					return fmt.Sprintf("scaled workload %s down", w.Name)
				}
				return ""
			})
		}
	}
}

// followNightResize reports whether a resize belongs to a night, whoever made it, and so leaves the group's own size as it was.
func (c *Checker) followNightResize(h *groupHistory, old, g Group, by Actor) bool {
	if !h.asleep && !c.night(g.Name) {
		return false
	}
	switch {
	case by == Nodetide && g.Desired != old.Desired:
		drop := old.Desired - g.Desired
		h.touchedByUs, h.loweredByUs = true, drop > 0 && (h.loweredByUs || drop > c.justEnded(g.Name))
		if drop > 0 && c.endedSpare(g.Name) {
			h.least = min(h.least, max(h.min, g.Desired))
		}
	case by == Others:
		// Nobody can know whether nodetide has stored the size yet, or put it back.
		c.noteResize(h)
		if old.Rolling && len(g.Scheduled) == len(old.Scheduled) {
			// The cloud gives back the room that it made for its roll.
			h.max += g.Max - old.Max
		}
		h.least, h.most = max(h.min, min(h.least, h.least+g.Desired-old.Desired)), min(h.max, max(h.most, h.most+g.Desired-old.Desired))
		// What a scheduled action of ours does is our doing.
		h.touchedByUs, h.loweredByUs = false, g.Desired < old.Desired && len(g.Scheduled) < len(old.Scheduled)
	}
	h.asleep = (h.asleep || by == Nodetide) && h.short(g)
	return true
}

func (h *groupHistory) short(g Group) bool {
	return g.Min < h.min || g.Max < h.max || g.Desired < h.least
}
