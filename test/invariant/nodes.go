package invariant

import (
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	cordonMark = "cordon"
	// drainMark shows a drain of nodetide's, whoever cordoned the node.
	drainMark = "label node.kubernetes.io/exclude-from-external-load-balancers=nodetide"
	// ledgerMark is nodetide's note of its own marks, which is its to rewrite whoever saw it written.
	ledgerMark = "annotation nodetide.dev/marks="
)

type nodeHistory struct {
	group                    string
	weight                   int
	everReady, cloudCordoned bool
	// readyAt, outAt and busyAt are when it last became Ready, went out and got its first pod; goneAt is when it was deleted.
	readyAt, outAt, busyAt, goneAt time.Time
	// witnessed means that it has been Ready while a nodetide ran.
	witnessed bool
	// openedAt is when someone else last uncordoned it during a drain.
	openedAt time.Time
	// ours holds the marks that nodetide put on it.
	ours map[string]bool
	// spare means that it was empty when nodetide cordoned it, and free to go unreplaced.
	spare bool
	// failed means that its instance ended without us, and so has left its group.
	failed bool
	// silentAt is when it last turned NotReady, and silencedBusy means that it then had pods and was in service.
	silentAt     time.Time
	silencedBusy bool
	// cordonedAt is when nodetide last cordoned it, and replaced means that its group then had a surge for it.
	cordonedAt time.Time
	replaced   bool
	// unreplaced is what will have been wrong with that cordon, if the node ends without work in place.
	unreplaced string
	// guardedAt is when it last became Protected, and held means that a finalizer kept its Node when that was deleted.
	guardedAt time.Time
	held      bool
	instance  string
	bornAt    time.Time
}

func (h *nodeHistory) draining() bool { return h.ours[cordonMark] || h.ours[drainMark] }

func (h *nodeHistory) out(n Node) bool {
	return h.everReady && ((n.Cordoned && !h.cloudCordoned) || !n.Ready)
}

func (c *Checker) followNodes(by Actor) {
	for _, n := range c.now.Nodes {
		old, existed := c.before.node(n.Name)
		h := c.nodes[n.Name]
		if !existed {
			h = &nodeHistory{ours: map[string]bool{}, instance: n.Instance}
			if !c.before.At.IsZero() {
				h.bornAt = c.now.At
			}
			c.nodes[n.Name] = h
		}
		if h.group == "" {
			instance, _ := c.now.instance(n.Instance)
			h.group, h.weight = instance.Group, instance.Weight
		}
		if _, ended := c.endedAt[n.Instance]; ended && !h.ours[cordonMark] {
			h.failed = true
		}
		opened := by == Others && old.Cordoned && !n.Cordoned
		if opened && h.draining() {
			h.openedAt = c.now.At
		}
		c.noteNews(n, h, !existed, opened || old.Ready != n.Ready)
		c.followHealth(h, old, n)
		if existed && (by == Nodetide || len(h.ours) > 0) {
			c.followMarks(h, old, n, by)
		}
	}
	for _, n := range c.before.Nodes {
		if _, exists := c.now.node(n.Name); !exists {
			c.nodes[n.Name].goneAt = c.now.At
		}
	}
}

func (c *Checker) followHealth(h *nodeHistory, old, n Node) {
	wasOut := h.out(old)
	instance, _ := c.now.instance(n.Instance)
	h.everReady, h.cloudCordoned = !instance.Warm && (h.everReady || n.Ready), instance.Cordoned
	h.witnessed = h.witnessed || (n.Ready && !c.now.Away)
	if c.before.At.IsZero() {
		return
	}
	if n.Ready && !old.Ready {
		h.readyAt = c.now.At
	}
	if !n.Ready && old.Ready {
		_, busy := c.before.podOn(n.Name)
		h.silentAt, h.silencedBusy = c.now.At, busy && !h.draining()
	}
	if n.Protected && !old.Protected {
		h.guardedAt = c.now.At
	}
	h.held = h.held || n.Deleting
	if h.out(n) && !wasOut {
		h.outAt = c.now.At
	}
	if _, busy := c.now.podOn(n.Name); busy {
		if _, was := c.before.podOn(n.Name); !was {
			h.busyAt = c.now.At
		}
	}
}

func (c *Checker) followMarks(h *nodeHistory, old, n Node, by Actor) {
	had, has := marksOf(old), marksOf(n)
	for _, mark := range had {
		if slices.Contains(has, mark) {
			continue
		}
		if by == Nodetide && !h.ours[mark] && !strings.HasPrefix(mark, ledgerMark) {
			c.judge(OnlyOurOwn, func(l *Limits) string {
				if mark == "taint "+l.StartupTaint {
					return ""
				}
				return "removed someone else's " + mark + " from node " + n.Name
			})
		}
		delete(h.ours, mark)
	}
	for _, mark := range has {
		if by == Nodetide && !slices.Contains(had, mark) {
			h.ours[mark] = true
		}
	}
}

func marksOf(n Node) []string {
	var marks []string
	if n.Cordoned {
		marks = append(marks, cordonMark)
	}
	for key, value := range n.Labels {
		marks = append(marks, "label "+key+"="+value)
	}
	for key, value := range n.Annotations {
		marks = append(marks, "annotation "+key+"="+value)
	}
	for _, key := range n.Taints {
		marks = append(marks, "taint "+key)
	}
	for _, name := range n.Finalizers {
		marks = append(marks, "finalizer "+name)
	}
	return marks
}

// Leftovers returns what nodetide has not put back, for when its work is over. The finalizers
// that a policy still asks for may be named, and are then let be.
func (c *Checker) Leftovers(finalizers ...string) []Violation {
	end := &Checker{now: c.now}
	for _, n := range c.now.Nodes {
		for _, mark := range slices.Sorted(maps.Keys(c.nodes[n.Name].ours)) {
			if !slices.Contains(finalizers, strings.TrimPrefix(mark, "finalizer ")) {
				end.report(NothingLeft, "node %s still has our %s", n.Name, mark)
			}
		}
	}
	for _, g := range c.now.Groups {
		h := c.groups[g.Name]
		if g.Min != h.min || g.Max != h.max || g.Desired < h.least || g.Desired > h.most {
			end.report(NothingLeft, "group %s has min %d, max %d and desired %d, not %d, %d and %d to %d", g.Name, g.Min, g.Max, g.Desired, h.min, h.max, h.least, h.most)
		}
		for _, action := range g.Scheduled {
			if strings.HasPrefix(action, "nodetide-") {
				end.report(NothingLeft, "group %s still has the scheduled action %s", g.Name, action)
			}
		}
		for _, process := range slices.Sorted(maps.Keys(h.suspended)) {
			if !slices.Contains(c.limits.Groups[g.Name].Suspended, process) {
				end.report(NothingLeft, "group %s still has %s suspended", g.Name, process)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.sleep.replicas)) {
		end.report(NothingLeft, "workload %s is still scaled down", name)
	}
	return end.violations
}
