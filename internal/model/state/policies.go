package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

// Policies is the part of a source that acts later rather than now. It holds no secret, so that `plan` can compare with it.
type Policies struct {
	Disruption spec.Disruption                  `json:"disruption"`
	Groups     map[string]*spec.GroupDisruption `json:"groups,omitempty"`
	Turndowns  []spec.Turndown                  `json:"turndowns,omitempty"`
	Lifecycles []spec.NodeLifecycle             `json:"lifecycles,omitempty"`
}

// PoliciesOf returns those of a source.
func PoliciesOf(source *spec.Source) *Policies {
	p := &Policies{Disruption: source.Cluster.Spec.Disruption, Groups: map[string]*spec.GroupDisruption{}}
	for _, group := range source.NodeGroups {
		if group.Spec.Disruption != nil {
			p.Groups[group.Metadata.Name] = group.Spec.Disruption
		}
	}
	p.Turndowns, p.Lifecycles = slices.Clone(source.Turndowns), slices.Clone(source.NodeLifecycles)
	for i := range p.Turndowns {
		p.Turndowns[i].Metadata.Annotations = nil
	}
	for i := range p.Lifecycles {
		p.Lifecycles[i].Metadata.Annotations = nil
	}
	return p
}

// In returns a copy of the source that has these policies in place of its own.
func (p *Policies) In(source *spec.Source) *spec.Source {
	other := *source
	other.Cluster.Spec.Disruption, other.Turndowns, other.NodeLifecycles = p.Disruption, p.Turndowns, p.Lifecycles
	other.NodeGroups = slices.Clone(source.NodeGroups)
	for i := range other.NodeGroups {
		other.NodeGroups[i].Spec.Disruption = p.Groups[other.NodeGroups[i].Metadata.Name]
	}
	return &other
}

// NextWindow returns the wait until the cluster's windows and a group's own are both open, or nil if they are.
func NextWindow(ofCluster spec.Disruption, ofGroup *spec.GroupDisruption, group string, now time.Time) *report.Outcome {
	const attempts = 1000
	cluster, own := ofCluster.Schedule(), ofGroup.Schedule()
	at, ever := now, true
	for i := 0; ever && i < attempts; i++ {
		switch {
		case !cluster.Contains(at):
			at, ever = cluster.Next(at)
		case !own.Contains(at):
			at, ever = own.Next(at)
		case i == 0:
			return nil
		default:
			return new(report.Await(report.Window, "a disruption window", at, "it opens"))
		}
	}
	if group == "" {
		return new(report.Block("no disruption window ever opens; check allow and deny"))
	}
	return new(report.Block("no disruption window ever opens for group %s; check allow and deny", group))
}

// NodesAt returns the stored nodes, each with its wait for a window. That is not stored, or an idle daemon would write whenever one opens or shuts.
func (s *Status) NodesAt(now time.Time) []report.Node {
	nodes, waits := slices.Clone(s.Nodes), map[string]*report.Outcome{}
	for i, n := range nodes {
		if s.Policies == nil || n.Hold.State == report.Unsupported {
			continue
		}
		if waits[n.Group] == nil {
			waits[n.Group] = cmp.Or(NextWindow(s.Policies.Disruption, s.Policies.Groups[n.Group], n.Group, now), &report.Outcome{})
		}
		nodes[i].Window = *waits[n.Group]
	}
	return nodes
}
