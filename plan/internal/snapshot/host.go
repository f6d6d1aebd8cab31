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

// HostTaint keeps all but the daemon, DNS and their like off a node that stays up at night.
const HostTaint = "CriticalAddonsOnly"

const hostTagPrefix = "v1:"

// HostName is the name of the NodeGroup that holds a Turndown's host.
func HostName(turndown string) string { return strings.ReplaceAll(turndown, ".", "-") + "-host" }

// NodePool refers to a Karpenter NodePool.
func NodePool(name string) state.ObjectRef {
	return state.ObjectRef{APIVersion: "karpenter.sh/v1", Kind: "NodePool", Name: name}
}

// WithHosts returns the source with a NodeGroup for each host that a sleep has asked for, so
// that hosts are created and deleted like any group of ours.
func WithHosts(source *spec.Source, record state.Record) *spec.Source {
	for _, name := range slices.Sorted(maps.Keys(record.Sleeps)) {
		host := record.Sleeps[name].HostGroup
		if host == nil {
			continue
		}
		at := slices.IndexFunc(source.NodeGroups, func(g spec.NodeGroup) bool { return g.Metadata.Name == host.From && g.Spec.Owned() })
		if at < 0 {
			continue
		}
		from := &source.NodeGroups[at].Spec
		group := spec.NodeGroup{Spec: spec.NodeGroupSpec{
			Provider: from.Provider, Size: &spec.Size{Min: 1, Max: 1}, Subnets: from.Subnets[:1], Tags: op.MapEdit{state.HostTag: new(hostTagPrefix + HostName(name))}.Apply(from.Tags),
			Template: from.Template, Rollout: from.Rollout, DeletionPolicy: spec.DeletionDelete,
		}}
		group.Metadata.Name, group.Spec.Rollout.Strategy, group.Spec.Rollout.ReadinessGates = HostName(name), spec.RolloutRollingUpdate, nil
		template := &group.Spec.Template
		template.Image, template.InstanceTypes, template.Labels, template.Spot = host.Image, []string{host.InstanceType}, host.Labels, nil
		template.Taints, template.Kubelet = []spec.Taint{{Key: HostTaint, Value: "true", Effect: spec.TaintNoSchedule}}, spec.Kubelet{}
		extended := *source
		extended.NodeGroups = append(slices.Clip(source.NodeGroups), group)
		source = &extended
	}
	return source
}

// HostWanted reports whether a sleep still asks for the host group of that name.
func (s *Snapshot) HostWanted(group string) bool {
	for name, sleep := range s.Record.Sleeps {
		if (sleep.HostGroup != nil && HostName(name) == group) || slices.Contains(sleep.FoundHosts, group) {
			return true
		}
	}
	return false
}

// hostTag returns the name of the NodeGroup that a night of ours made the pool's group for, if one did.
func (s *Snapshot) hostTag(pool *Pool) (name string, tagged bool) {
	if pool.Group == nil || pool.Spec != nil {
		return "", false
	}
	tags := pool.Group.Tags
	if managed := pool.Group.Managed; managed != nil {
		tags = managed.Tags
	}
	name, tagged = strings.CutPrefix(tags[state.HostTag], hostTagPrefix)
	if !tagged || tags[world.OwnerTag] != world.OwnerValue(s.World.Cluster.UID) {
		return "", false
	}
	return name, s.PoolOfEntry(new(s.Cloud.EntryOf(s.Source, name, pool.Group))) == pool
}

// RecoverHost puts the pool back in the inventory if it is a host's group that a lost record listed, and returns its name.
func (s *Snapshot) RecoverHost(pool *Pool) (name string, recovered bool) {
	name, tagged := s.hostTag(pool)
	if !tagged {
		return "", false
	}
	entry := s.Cloud.EntryOf(s.Source, name, pool.Group)
	if s.Record.Owned[entry.Key()] != nil {
		return "", false
	}
	entry.Host, entry.Delete = true, true
	s.Record.Owned[entry.Key()] = &entry
	return name, true
}
