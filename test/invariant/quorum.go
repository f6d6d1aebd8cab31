package invariant

import "fmt"

// checkControlPlaneTurn judges the cordon of a healthy control-plane node.
func (c *Checker) checkControlPlaneTurn(taken Node) {
	for _, n := range c.now.Nodes {
		h := c.nodes[n.Name]
		if !taken.controlPlane() || !n.controlPlane() || n.Name == taken.Name || h == nil || !h.everReady {
			continue
		}
		if (n.Cordoned && h.ours[cordonMark]) || (!n.Ready && !c.recent(h.silentAt)) {
			c.report(Quorum, "cordoned control-plane node %s while %s is out", taken.Name, n.Name)
		}
	}
}

// checkQuorum judges the end of a control-plane node, healthy or not.
func (c *Checker) checkQuorum(ended Node) {
	members, healthy := 0, 0
	for _, n := range c.before.Nodes {
		if h := c.nodes[n.Name]; n.controlPlane() && h.everReady && (n.Name == ended.Name || c.wasAlive(n.Instance) || n.Instance == "") {
			members++
			if n.Name != ended.Name && (n.Ready || c.recent(h.silentAt)) {
				healthy++
			}
		} else if n.controlPlane() && h.everReady && c.recent(c.endedAt[n.Instance]) {
			members, healthy = members+1, healthy+1
		}
	}
	c.judge(Quorum, func(l *Limits) string {
		switch {
		case !l.Groups[c.nodes[ended.Name].group].Etcd:
			return fmt.Sprintf("control-plane node %s ended, and its etcd member stays", ended.Name)
		case healthy <= members/2:
			return fmt.Sprintf("control-plane node %s ended with %d of %d members healthy", ended.Name, healthy, members)
		}
		return ""
	})
}
