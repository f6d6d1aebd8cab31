package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// New joins Nodes, instances, groups and manifests.
func New(cloud Cloud, source *spec.Source, w *world.World, now time.Time) *Snapshot {
	s := &Snapshot{
		Cloud: cloud, ControlPlane: cloud.ControlPlane(source), Source: source, World: w, Now: now, Record: w.Record.Clone(), WaitingSince: map[string]time.Time{},
		byInstance: make(map[string]*Machine, len(w.Cluster.Nodes)), byGroup: map[string]*Pool{}, hostAsks: map[string]world.HostAsk{},
	}
	s.CloudCurrent = w.Cloud.Covers(providerIDs(&w.Cluster))
	s.joinPools()
	s.describePools()
	s.joinNodes()
	s.joinNodeless()
	return s
}

func (s *Snapshot) joinPools() {
	for i := range s.Source.NodeGroups {
		manifest := &s.Source.NodeGroups[i]
		pool := &Pool{Name: manifest.Metadata.Name, Spec: &manifest.Spec}
		s.Pools = append(s.Pools, pool)
		if manifest.Spec.Provider != spec.ProviderStatic && s.World.Cloud.Read.Known() {
			s.findGroup(pool, groupRef(s.Cloud, s.Source, pool.Name, pool.Spec))
		}
	}
	if !s.World.Cloud.Read.Known() {
		return
	}
	for _, group := range s.World.Cloud.Groups {
		if s.byGroup[group.Name] == nil {
			pool := &Pool{Name: group.Name, Group: group}
			if group.Managed != nil {
				pool.Name = group.Managed.Name
			}
			s.byGroup[group.Name] = pool
			s.Pools = append(s.Pools, pool)
		}
		pool := s.byGroup[group.Name]
		pool.RolledBy, pool.RolledAtOnce = group.RolledBy, group.RolledAtOnce
	}
}

// describePools gives each its provider, and what the inventory knows of it.
func (s *Snapshot) describePools() {
	for _, pool := range s.Pools {
		pool.Provider = s.Cloud.Provider(pool.Spec, pool.Group)
		pool.Can = pool.Provider.Capabilities()
		_, tagged := s.nightTag(pool)
		pool.ForNight = tagged || (pool.Spec != nil && s.NightGroupWanted(pool.Name))
	}
	for _, entry := range s.Record.Owned {
		pool := s.PoolOfEntry(entry)
		if pool.Spec == nil {
			pool.Name = entry.Manifest
		}
		pool.ForNight = pool.ForNight || entry.ForNight
	}
}

func (s *Snapshot) findGroup(pool *Pool, ref world.GroupRef) {
	var found []*world.Group
	var names []string
	for _, group := range s.World.Cloud.Groups {
		if ref.Matches(group) {
			found, names = append(found, group), append(names, group.Name)
		}
	}
	switch {
	case len(found) > 1:
		pool.Problem = fmt.Sprintf("%d groups match spec.existing (%s); add a tag that only one has, or give its name", len(found), strings.Join(names, ", "))
	case len(found) == 1 && s.byGroup[names[0]] != nil:
		pool.Problem = fmt.Sprintf("group %s is NodeGroup %s's already; keep one manifest for it", names[0], s.byGroup[names[0]].Name)
	case len(found) == 1:
		pool.Group, s.byGroup[names[0]] = found[0], pool
	case pool.Spec.Provider.IsController() && s.Asked(ref):
		_, name := world.ControllerOf(ref.Name)
		pool.Problem = fmt.Sprintf("%s has no group %s; check spec.existing.name", s.Controller(pool.Spec.Provider).Name, name)
	case pool.Spec.Existing != nil && s.Asked(ref):
		pool.Problem = fmt.Sprintf("no group in %s matches spec.existing; check the name or tags, the provider and the region", s.World.Cloud.Region)
	}
}

// Asked reports whether the cloud's facts answer for that reference.
func (s *Snapshot) Asked(ref world.GroupRef) bool {
	return s.World.Cloud.Read.Known() && slices.ContainsFunc(s.World.Cloud.Query.Groups, ref.Equal)
}

// Located reports whether the cloud's facts say where a declared pool's group is, or that there is none.
func (s *Snapshot) Located(pool *Pool) bool {
	return pool.Group != nil || s.Asked(groupRef(s.Cloud, s.Source, pool.Name, pool.Spec))
}

func (s *Snapshot) joinNodes() {
	cloud := &s.World.Cloud
	byAddress, byProviderID := map[string]*world.Instance{}, map[string]*world.Instance{}
	unnamed := slices.ContainsFunc(s.World.Cluster.Nodes, func(node *world.Node) bool { return node.ProviderID == "" })
	if cloud.Read.Known() {
		for _, instance := range cloud.Instances {
			if instance.ProviderID != "" {
				byProviderID[instance.ProviderID] = instance
			}
			if unnamed && !instance.Phase.Gone() && instance.Phase != world.Terminating {
				byAddress[instance.PrivateName], byAddress[instance.PrivateIP] = instance, instance
			}
		}
		delete(byAddress, "")
	}
	for _, node := range s.World.Cluster.Nodes {
		m := &Machine{Node: node, Pods: s.World.Cluster.Pods[node.Name], Owner: s.Cloud.VirtualOwner(node)}
		m.Virtual = m.Owner != ""
		controlled := byProviderID[node.ProviderID]
		if node.OfKarpenter() && !m.Virtual && controlled == nil && !s.awaitsController(node) {
			m.Owner = "Karpenter"
		}
		if encoded, ok := node.Annotations[state.MarksAnnotation]; ok {
			var err error
			m.Marks, err = state.Decode[state.Marks]([]byte(encoded))
			if err != nil {
				m.Owner = fmt.Sprintf("whoever wrote its annotation %s (%v)", state.MarksAnnotation, err)
			}
		}
		if cloud.Read.Known() {
			m.Instance = s.instanceOf(node, byAddress)
		}
		if controlled != nil {
			m.Instance, m.underlying = controlled, m.Instance
		}
		s.classify(m)
		s.add(m)
	}
}

// instanceOf falls back on addresses, lest the instance of a node without a provider ID be taken for one that never joined.
func (s *Snapshot) instanceOf(node *world.Node, byAddress map[string]*world.Instance) *world.Instance {
	if node.ProviderID != "" {
		return s.World.Cloud.Instances[s.Cloud.MachineID(node)]
	}
	for id, claim := range s.Record.Retirements {
		if claim.NodeUID == node.UID {
			return s.World.Cloud.Instances[id]
		}
	}
	for _, address := range append([]string{node.Name}, node.Addresses...) {
		if instance := byAddress[address]; instance != nil {
			return instance
		}
	}
	return nil
}

// WarmPool is the Owner of the nodes that registered on their way into one.
const WarmPool = "a warm pool"

func (s *Snapshot) classify(m *Machine) {
	cloud := &s.World.Cloud
	if m.Instance != nil && s.byInstance[m.Instance.ID] != nil {
		s.disown(m)
	}
	for _, pool := range s.Pools {
		if pool.Spec != nil && pool.Spec.NodeSelector != nil && pool.Spec.NodeSelector.Matches(m.Node.Labels) && m.Pool == nil {
			m.Pool = pool
		}
	}
	switch {
	case m.Owner != "":
		m.Class = Foreign
	case m.Instance != nil && m.Instance.Warm:
		m.Class, m.Owner = Foreign, WarmPool
	case m.Instance != nil && m.Instance.RunBy != "":
		m.Class, m.Owner, m.Elastic = Foreign, m.Instance.RunBy, true
	case m.Pool != nil:
		m.Class = Static
	case cloud.Read.Unknown(), s.awaitsController(m.Node), m.Instance == nil && m.Node.ProviderID != "" && cloud.Predates(m.Node.ProviderID):
		m.Class = Unread
	case m.Instance == nil && cloud.HasAccount() && s.Cloud.MachineID(m.Node) != "":
		// Its provider ID was asked about while an earlier machine had that.
		m.Class, s.CloudCurrent = Unread, false
	case m.Instance == nil:
		m.Class = Static
	case m.Instance.Phase.Gone():
		m.Class, m.Pool = Orphaned, s.byGroup[m.Instance.Group]
	case s.byGroup[m.Instance.Group] == nil:
		m.Class = Static
	default:
		m.Class, m.Pool = Member, s.byGroup[m.Instance.Group]
		if started := m.Instance.LaunchedAt; !m.Ready() && m.Empty() && m.Node.ReadySince.Before(started) {
			// It has left a warm pool with the Node that it had there, and is joining like any other.
			m.Node = new(*m.Node)
			m.Node.CreatedAt, m.Node.ReadySince, m.Node.Unreachable = started, started, false
		}
	}
}

// disown handles two Nodes that name one instance: retiring it for the sake of either would take the other down undrained.
func (s *Snapshot) disown(m *Machine) {
	twin := s.byInstance[m.Instance.ID]
	m.Owner = fmt.Sprintf("an instance that has several Nodes (delete the stale one of %s and %s)", twin.Name(), m.Name())
	twin.Owner, twin.Class = m.Owner, Foreign
}

func (s *Snapshot) joinNodeless() {
	for _, pool := range s.Pools {
		if pool.Group == nil {
			continue
		}
		for _, id := range pool.Group.Members {
			if instance := s.World.Cloud.Instances[id]; instance != nil && s.byInstance[id] == nil && !instance.Phase.Gone() {
				s.add(&Machine{Instance: instance, Class: Member, Pool: pool})
			}
		}
	}
}

func (s *Snapshot) add(m *Machine) {
	m.Policy = s.policyOf(m)
	m.limitProtection()
	s.Machines = append(s.Machines, m)
	if m.Instance != nil {
		s.byInstance[m.Instance.ID] = m
	}
	if m.underlying != nil {
		s.byInstance[m.underlying.ID] = m
	}
	if m.Class == Static {
		s.byInstance[m.ID()] = m
	}
	if m.Pool != nil {
		m.Pool.Machines = append(m.Pool.Machines, m)
	}
}
