package snapshot

import (
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// NightTaint keeps all but the daemon, DNS and their like off a node that stays up at night.
const NightTaint = "CriticalAddonsOnly"

const nightTagPrefix = "v1:"

// NightGroupName is the name of the NodeGroup that holds a Turndown's host.
func NightGroupName(turndown string) string { return strings.ReplaceAll(turndown, ".", "-") + "-host" }

// NodePool refers to a Karpenter NodePool.
func NodePool(name string) state.ObjectRef {
	return state.ObjectRef{APIVersion: "karpenter.sh/v1", Kind: "NodePool", Name: name}
}

// WithNightGroups returns the source with a NodeGroup for each host that a sleep has asked for, so
// that hosts are created and deleted like any group of ours.
func WithNightGroups(source *spec.Source, record state.Record) *spec.Source {
	for _, name := range slices.Sorted(maps.Keys(record.Sleeps)) {
		host := record.Sleeps[name].NightGroup
		if host == nil {
			continue
		}
		from := &spec.NodeGroupSpec{Provider: host.Provider, Rollout: usualRollout}
		at := slices.IndexFunc(source.NodeGroups, func(g spec.NodeGroup) bool { return g.Metadata.Name == host.From && g.Spec.Owned() })
		if at >= 0 {
			from = &source.NodeGroups[at].Spec
		} else if !host.Copies(nil) {
			continue
		}
		group := spec.NodeGroup{Spec: spec.NodeGroupSpec{
			Provider: from.Provider, Size: &spec.Size{Min: 1, Max: 1}, Subnets: from.Subnets[:min(1, len(from.Subnets))], Tags: op.MapEdit{state.NightTag: new(nightTagPrefix + NightGroupName(name))}.Apply(from.Tags),
			Template: from.Template, Rollout: from.Rollout, DeletionPolicy: spec.DeletionDelete,
		}}
		group.Metadata.Name, group.Spec.Rollout.Strategy, group.Spec.Rollout.ReadinessGates = NightGroupName(name), spec.RolloutRollingUpdate, nil
		template := &group.Spec.Template
		template.Image, template.InstanceTypes, template.Labels, template.Spot = host.Image, []string{host.InstanceType}, host.Labels, nil
		template.Taints, template.Kubelet = []spec.Taint{{Key: NightTaint, Value: "true", Effect: spec.TaintNoSchedule}}, spec.Kubelet{}
		extended := *source
		extended.NodeGroups = append(slices.Clip(source.NodeGroups), group)
		source = &extended
	}
	return source
}

// NightGroupWanted reports whether a sleep still asks for the host group of that name.
func (s *Snapshot) NightGroupWanted(group string) bool {
	for name, sleep := range s.Record.Sleeps {
		if (sleep.NightGroup != nil && NightGroupName(name) == group) || slices.Contains(sleep.FoundNightGroups, group) {
			return true
		}
	}
	return false
}

// nightTag returns the name of the NodeGroup that a night of ours made the pool's group for, if one did.
func (s *Snapshot) nightTag(pool *Pool) (name string, tagged bool) {
	if pool.Group == nil || pool.Spec != nil {
		return "", false
	}
	tags := pool.Group.Tags
	if managed := pool.Group.Managed; managed != nil {
		tags = managed.Tags
	}
	name, tagged = strings.CutPrefix(tags[state.NightTag], nightTagPrefix)
	if !tagged || tags[world.OwnerTag] != world.OwnerValue(s.World.Cluster.UID) {
		return "", false
	}
	return name, s.PoolOfEntry(new(s.Cloud.EntryOf(s.Source, name, pool.Group))) == pool
}

// RecoverNightGroup puts the pool back in the inventory if it is a host's group that a lost record listed, and returns its name.
func (s *Snapshot) RecoverNightGroup(pool *Pool) (name string, recovered bool) {
	name, tagged := s.nightTag(pool)
	if !tagged {
		return "", false
	}
	entry := s.Cloud.EntryOf(s.Source, name, pool.Group)
	if s.Record.Owned[entry.Key()] != nil {
		return "", false
	}
	entry.ForNight, entry.Delete = true, true
	s.Record.Owned[entry.Key()] = &entry
	return name, true
}
