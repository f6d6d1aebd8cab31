package invariant

import (
	"fmt"
	"slices"
)

// Member is one of etcd's. Node is empty for one that never started.
type Member struct {
	ID, Node         string
	Healthy, Learner bool
}

// votes counts the voters, and those of them that are healthy and not on that node.
func votes(members []Member, without string) (voters, healthy int) {
	for _, member := range members {
		if !member.Learner {
			voters++
		}
		if !member.Learner && member.Healthy && member.Node != without {
			healthy++
		}
	}
	return voters, healthy
}

// checkMembers judges the removal of a member, and whatever else takes one down.
func (c *Checker) checkMembers() {
	for _, was := range c.before.Etcd {
		is, stays := find(c.now.Etcd, func(m Member) bool { return m.ID == was.ID })
		voters, healthy := votes(c.now.Etcd, "")
		node, exists := c.now.node(was.Node)
		pod, busy := c.now.podOn(was.Node)
		switch {
		case was.Learner || !was.Healthy || (stays && is.Healthy):
		case healthy <= voters/2 && voters > 1:
			c.report(Quorum, "took down etcd member %s, and left %d of %d voters healthy", was.Node, healthy, voters)
		case !stays && exists && node.Ready && busy:
			c.report(DrainFirst, "removed etcd member %s with pod %s on its node", was.Node, pod.Name)
		case !stays && node.Instance != "" && node.Ready && voters < 3:
			c.report(Quorum, "removed etcd member %s before its successor voted", was.Node)
		}
	}
}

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
	if c.now.Etcd != nil {
		if slices.ContainsFunc(c.now.Etcd, func(m Member) bool { return m.Node == ended.Name }) {
			c.report(Quorum, "control-plane node %s ended, and its etcd member stays", ended.Name)
		}
		return
	}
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
