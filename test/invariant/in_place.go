package invariant

import (
	"slices"
)

// Disrupted judges a reboot, or a script that needs the node drained, which nodetide has just begun.
func (c *Checker) Disrupted(name, what string) {
	node, served := c.checkEmptied(name, what)
	if !served {
		return
	}
	if host := c.now.Access.Forwarded[c.now.Access.IPs[name]]; host != "" {
		c.report(DrainFirst, "%s while nginx on %s sends to it", what, host)
	}
	if voters, healthy := votes(c.now.Etcd, name); node.controlPlane() && voters > 0 && healthy <= voters/2 {
		c.report(Quorum, "%s with %d of %d voters of etcd healthy", what, healthy, voters)
	}
}

// Restarted judges a change of kubelet, through which static pods go on serving.
func (c *Checker) Restarted(name string) { c.checkEmptied(name, "change the kubelet of "+name) }

// checkEmptied also reports whether the node could serve until now.
func (c *Checker) checkEmptied(name, what string) (node Node, served bool) {
	node, exists := c.now.node(name)
	h := c.nodes[name]
	if exists {
		h.unreplaced = ""
	}
	if !exists || !node.Ready || c.recent(h.readyAt) || c.recent(h.openedAt) {
		return node, false
	}
	if pod, busy := c.now.podOn(name); busy {
		c.report(DrainFirst, "%s, with pod %s on it", what, pod.Name)
	} else if !node.Cordoned {
		c.report(DrainFirst, "%s, which is not cordoned", what)
	}
	for _, other := range c.now.Nodes {
		if node.controlPlane() && other.controlPlane() && other.Name != name && slices.Contains(c.now.Access.Working, other.Name) {
			c.report(Quorum, "%s while %s is not back", what, other.Name)
		}
	}
	return node, true
}

// checkOpened judges each uncordon.
func (c *Checker) checkOpened() {
	for _, name := range c.now.Access.Working {
		old, _ := c.before.node(name)
		if n, exists := c.now.node(name); exists && old.Cordoned && !n.Cordoned {
			c.report(InPlace, "uncordoned node %s before the work on it was over", name)
		}
	}
}

func (c *Checker) checkReplaced(n Node) {
	fault := func(l *Limits) string { return c.unreplaced(l, n) }
	if !c.limits.InPlace {
		c.judge(NewNodeFirst, fault)
	} else if !c.formerly(func(l *Limits) bool { return fault(l) == "" }) {
		c.nodes[n.Name].unreplaced = fault(&c.limits)
	}
}
