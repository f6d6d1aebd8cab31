package snapshot

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/spec"
)

// Policies returns every NodeLifecycle that covers a machine, by name.
func (s *Snapshot) Policies(m *Machine) []*spec.NodeLifecycle {
	var policies []*spec.NodeLifecycle
	for i := range s.Source.NodeLifecycles {
		if policy := &s.Source.NodeLifecycles[i]; covers(&policy.Spec, m) {
			policies = append(policies, policy)
		}
	}
	return policies
}

// policyOf returns nil where policies overlap: which was meant is not ours to guess.
func (s *Snapshot) policyOf(m *Machine) *spec.NodeLifecycle {
	if policies := s.Policies(m); len(policies) == 1 {
		return policies[0]
	}
	return nil
}

func covers(policy *spec.NodeLifecycleSpec, m *Machine) bool {
	if m.Pool.Released() || (len(policy.NodeGroups) > 0 && (m.Pool == nil || m.Pool.Spec == nil || !slices.Contains(policy.NodeGroups, m.Pool.Name))) {
		return false
	}
	if m.Node != nil {
		return policy.NodeSelector.Matches(m.Node.Labels)
	}
	// An instance has no labels until it joins, so it is taken to be like the nodes of its group.
	seen := false
	for _, sibling := range m.Pool.Machines {
		if sibling.Node != nil {
			if !policy.NodeSelector.Matches(sibling.Node.Labels) {
				return false
			}
			seen = true
		}
	}
	if seen {
		return true
	}
	var labels map[string]string
	if m.Pool.Spec != nil {
		labels = m.Pool.Spec.Template.Labels
	}
	unconditional := len(policy.NodeSelector.MatchLabels)+len(policy.NodeSelector.MatchExpressions) == 0
	return unconditional || (len(labels) > 0 && policy.NodeSelector.Matches(labels))
}

// DrainTimeout is how long a drain in the pool may take.
func (s *Snapshot) DrainTimeout(pool *Pool) time.Duration {
	if own := pool.Disruption(); own != nil && own.DrainTimeout != nil {
		return own.DrainTimeout.Std()
	}
	return s.Source.Cluster.Spec.Disruption.DrainTimeout.Std()
}

// ForcesDrain reports whether the pool's drains, once out of time, delete the pods that they cannot evict.
func (s *Snapshot) ForcesDrain(pool *Pool) bool {
	if own := pool.Disruption(); own != nil && own.OnDrainTimeout != "" {
		return own.OnDrainTimeout == spec.DrainTimeoutForce
	}
	return s.Source.Cluster.Spec.Disruption.OnDrainTimeout == spec.DrainTimeoutForce
}

// Sleeps reports whether a Turndown names the pool.
func Sleeps(turndown *spec.TurndownSpec, pool *Pool) bool {
	if pool.Spec != nil && slices.Contains(turndown.KarpenterNodePools, pool.NodePoolName()) {
		return true
	}
	return !pool.ForNight && !pool.Released() && (pool.Spec != nil || turndown.NodeGroups.All) && turndown.NodeGroups.Includes(pool.Name)
}
