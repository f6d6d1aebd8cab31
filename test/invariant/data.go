package invariant

import (
	"fmt"
	"slices"
	"time"
)

// joinTime is how soon after it registers a node with no pod may fall silent and count as never having worked.
const joinTime = 15 * time.Minute

// relapseTime is how long a node of an image that is being rolled out may be silent before the image has failed.
const relapseTime = 2 * time.Minute

// checkTermination judges the end, by nodetide's call, of a machine that the cloud was not taking.
func (c *Checker) checkTermination(instance Instance) {
	node, joined := c.before.nodeOf(instance.ID)
	if !joined {
		c.checkNeverJoined(instance)
		return
	}
	h := c.nodes[node.Name]
	c.checkNothingLost(node, "ended")
	if node.controlPlane() && h.everReady {
		c.checkQuorum(node)
	}
	switch {
	case !node.Ready && h.everReady:
		c.checkSilence(node)
	case node.Ready && !c.recent(h.readyAt):
		if h.unreplaced != "" && !c.night(h.group) && !node.Deleting {
			c.report(NewNodeFirst, "%s, and it has ended", h.unreplaced)
		}
		c.checkSoaked(instance, node)
		c.checkDetached(node)
	}
}

func (c *Checker) checkNothingLost(node Node, what string) {
	c.judge(DoNotDisrupt, func(l *Limits) string {
		if node.Protected && !c.recent(c.nodes[node.Name].guardedAt) && !l.Force && !node.Deleting {
			return fmt.Sprintf("node %s %s though it or a pod asks not to be disrupted", node.Name, what)
		}
		return ""
	})
	c.judge(DataStays, func(l *Limits) string {
		disk, holds := find(c.before.Disks, func(d Disk) bool { return d.Node == node.Name && !d.Discard })
		pod, runs := find(c.before.Pods, func(p Pod) bool { return p.Node == node.Name && p.Unique && p.StopBy.IsZero() })
		switch {
		case l.Discards:
		case holds:
			return fmt.Sprintf("node %s %s with the only copy of volume %s", node.Name, what, disk.Name)
		case runs:
			return fmt.Sprintf("node %s %s with the only copy of pod %s", node.Name, what, pod.Name)
		}
		return ""
	})
}

// checkSpared judges the removal of a pod by what would go with it.
func (c *Checker) checkSpared(pod Pod, node Node) {
	c.judge(DataStays, func(l *Limits) string {
		if pod.Unique && !l.Discards {
			return "removed pod " + pod.Name + ", of which there is no other copy"
		}
		return ""
	})
	c.judge(DoNotDisrupt, func(l *Limits) string {
		if pod.Protected && !l.Force {
			return "removed pod " + pod.Name + " from node " + node.Name + ", though it asks not to be disrupted"
		}
		return ""
	})
}

// checkClaims blames nodetide for a volume that its step has made Kubernetes delete.
func (c *Checker) checkClaims() {
	for _, disk := range c.before.Disks {
		if !slices.ContainsFunc(c.now.Disks, func(d Disk) bool { return d.Name == disk.Name }) {
			c.report(DataStays, "volume %s was deleted", disk.Name)
		}
	}
}

// checkDetached allows that at night the controller which detaches volumes may be asleep.
func (c *Checker) checkDetached(node Node) {
	const nightWait = 3 * time.Minute
	h := c.nodes[node.Name]
	c.judge(DetachFirst, func(l *Limits) string {
		if node.Detaching == "" || l.Force || (c.night(h.group) && c.now.At.Sub(h.cordonedAt) >= nightWait) {
			return ""
		}
		return fmt.Sprintf("node %s ended with volume %s attached", node.Name, node.Detaching)
	})
}

// checkNeverJoined judges the end of a machine that has no Node.
func (c *Checker) checkNeverJoined(instance Instance) {
	for name, h := range c.nodes {
		if h.instance == instance.ID && h.everReady && h.witnessed && !h.held && h.cordonedAt.IsZero() && !c.recent(h.goneAt) && h.goneAt.Sub(h.readyAt) > c.limits.Tolerance {
			c.report(Silence, "instance %s ended because its Node %s was deleted", instance.ID, name)
		}
	}
}

// checkSilence judges the end of a node that had been working.
func (c *Checker) checkSilence(node Node) {
	h := c.nodes[node.Name]
	if !h.silencedBusy || slices.Contains(c.limits.Urgent, node.Name) {
		return
	}
	nodes, silent := 0, 0
	for _, n := range c.before.Nodes {
		if other := c.nodes[n.Name]; other.everReady {
			nodes++
			young := !other.silencedBusy || other.silentAt.Before(other.bornAt.Add(joinTime))
			// One that we took while this one was silent too must count, or taking them all at once would pass.
			taken := other == h || (other.ours[cordonMark] && other.cordonedAt.Before(h.silentAt))
			if !n.Ready && c.wasAlive(n.Instance) && !c.recent(other.silentAt) && !young && !taken && !slices.Contains(n.Taints, autoscalerTaint) {
				silent++
			}
		}
	}
	instance, _ := c.before.instance(node.Instance)
	c.judge(Silence, func(l *Limits) string {
		patience := l.NotReadyFor
		if !c.groups[instance.Group].adopted[instance.Image] {
			patience = min(patience, relapseTime)
		}
		// Node times are whole seconds.
		switch lasted := c.now.At.Sub(h.silentAt); {
		case lasted+time.Second < patience && !node.Deleting && !c.night(h.group) && (h.cordonedAt.IsZero() || !h.cordonedAt.Before(h.silentAt)):
			return fmt.Sprintf("node %s ended after %s NotReady, not %s", node.Name, lasted, patience)
		case l.MaxSilent != nil && silent+1 > l.MaxSilent(nodes) && !h.silentAt.Before(h.bornAt.Add(joinTime)):
			return fmt.Sprintf("node %s ended while %d of %d nodes were silent", node.Name, silent+1, nodes)
		}
		return ""
	})
}
