package state

import (
	"slices"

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
