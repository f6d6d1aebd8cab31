package invariant

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	karpenterLabel  = "karpenter.sh/nodepool"
	autoscalerTaint = "ToBeDeletedByClusterAutoscaler"
)

// savedRecord is the text of nodetide's record. Its replacedAt is zero while it is the stored one.
type savedRecord struct {
	text       string
	replacedAt time.Time
}

// Saved notes the text of the record that nodetide has just stored.
func (c *Checker) Saved(at time.Time, text string) {
	if last := len(c.records) - 1; last >= 0 {
		c.records[last].replacedAt = at
	}
	c.records = append(slices.DeleteFunc(c.records, func(r savedRecord) bool { return !c.recent(r.replacedAt) }), savedRecord{text: text})
}

// ObserveWrite is Observe for a feeder that sees each write of nodetide's by itself, and calls Saved. That allows for more rules.
func (c *Checker) ObserveWrite(state State) {
	c.Observe(state, Nodetide)
	for _, old := range c.before.Nodes {
		n, exists := c.now.node(old.Name)
		switch {
		case !old.Deleting && (!exists || n.Deleting):
			c.checkDeleted(old)
		case n.Cordoned && !old.Cordoned:
			c.checkSaved(n.Instance, "cordoned node "+n.Name)
			c.checkUncontested(old)
		}
	}
	for _, instance := range c.now.Instances {
		if instance.End == Terminated && c.endedAt[instance.ID].Equal(c.now.At) && c.wasAlive(instance.ID) {
			c.checkSaved(instance.ID, "terminated instance "+instance.ID)
		}
	}
	for _, w := range c.now.Workloads {
		if old, _ := find(c.before.Workloads, func(other Workload) bool { return other.Name == w.Name }); w.Replicas < old.Replicas {
			c.checkSaved(w.Name, "scaled workload "+w.Name+" down")
		}
	}
	for _, g := range c.now.Groups {
		if old, existed := c.before.group(g.Name); existed && len(g.Suspended) > len(old.Suspended) {
			c.checkSaved(g.Name, "suspended a process of group "+g.Name)
		}
	}
}

func (c *Checker) wasAlive(id string) bool {
	instance, existed := c.before.instance(id)
	return existed && instance.End == Alive
}

// checkSaved knows nothing of the record's format: the next writer can undo only what it names.
// A write that waited to be sent may go by a record that has just been replaced.
func (c *Checker) checkSaved(name, what string) {
	names := func(r savedRecord) bool {
		return (r.replacedAt.IsZero() || c.recent(r.replacedAt)) && strings.Contains(r.text, strconv.Quote(name))
	}
	if name != "" && !slices.ContainsFunc(c.records, names) {
		c.report(SaveFirst, "%s, which the stored record does not name", what)
	}
}

// checkDeleted lets a Node go only after its machine. Karpenter's are deleted so that Karpenter drains them.
func (c *Checker) checkDeleted(n Node) {
	if c.wasAlive(n.Instance) && n.Labels[karpenterLabel] == "" {
		c.report(Doubt, "deleted node %s, whose instance runs", n.Name)
	}
}

// checkUncontested judges a cordon, unless the cloud is taking the machine anyway.
func (c *Checker) checkUncontested(n Node) {
	instance, _ := c.before.instance(n.Instance)
	g, _ := c.before.group(instance.Group)
	switch {
	case instance.Involuntary || instance.End != Alive || slices.Contains(c.limits.AtRisk, n.Name):
	case n.Labels[karpenterLabel] != "" && instance.Group == "":
		c.report(NoFights, "cordoned node %s, which is Karpenter's", n.Name)
	case slices.Contains(n.Taints, "karpenter.sh/disrupted"):
		c.report(NoFights, "cordoned node %s while Karpenter removes it", n.Name)
	case slices.Contains(n.Taints, autoscalerTaint):
		c.report(NoFights, "cordoned node %s while cluster-autoscaler removes it", n.Name)
	case g.Rolling && !c.recent(c.groups[g.Name].rollingAt):
		c.report(NoFights, "cordoned node %s while someone else rolls group %s", n.Name, g.Name)
	}
}
