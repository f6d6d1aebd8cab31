package invariant

import (
	"slices"
	"time"
)

// gateLag is how long a gate may have been shut before nodetide must have read that.
const gateLag = 35 * time.Second

// checkGate judges a cordon that makes way for an image which the group has never run whole. Any other may be a rollback.
func (c *Checker) checkGate(n Node) {
	own, _ := c.now.instance(n.Instance)
	if c.now.GateShut.IsZero() || c.now.At.Sub(c.now.GateShut) < gateLag || c.limits.PastGates || c.groups[own.Group] == nil {
		return
	}
	adopted := c.groups[own.Group].adopted
	unproven := func(i Instance) bool { return i.Group == own.Group && i.End == Alive && !adopted[i.Image] }
	if adopted[own.Image] && slices.ContainsFunc(c.now.Instances, unproven) {
		c.report(Gates, "cordoned node %s while a gate has been shut for %s", n.Name, c.now.At.Sub(c.now.GateShut))
	}
}
