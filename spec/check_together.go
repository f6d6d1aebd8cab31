package spec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const controlPlaneLabel = "node-role.kubernetes.io/control-plane"

var autoscalerOverlooks = regexp.MustCompile(`^(startup|ignore)-taint\.cluster-autoscaler\.kubernetes\.io/`)

// A crossCheck looks at manifests in canonical order, and faults the later of two that clash.
type crossCheck struct {
	groups     map[string]*NodeGroupSpec
	groupNames []string
	// autoscaledTaints holds the keys of those that groups under cluster-autoscaler register with.
	autoscaledTaints map[string]bool
	// incomplete means that a group may have gone unread.
	incomplete bool
	claims     map[claim]*manifest
	// suggestions counts the searches for a near name, which are slow in a large source.
	suggestions int
}

// A claim is something that only one manifest may have.
type claim struct{ what, which string }

func checkTogether(manifests []*manifest, incomplete bool) {
	c := crossCheck{groups: map[string]*NodeGroupSpec{}, autoscaledTaints: map[string]bool{}, claims: map[claim]*manifest{}, incomplete: incomplete}
	for _, m := range manifests {
		if group, ok := m.value.(*NodeGroup); ok {
			c.groups[m.name] = &group.Spec
			for _, taint := range group.Spec.Template.Taints {
				c.autoscaledTaints[taint.Key] = c.autoscaledTaints[taint.Key] || group.Spec.ClusterAutoscaler
			}
			c.incomplete = c.incomplete || m.name == ""
		}
	}
	c.groupNames = slices.Sorted(maps.Keys(c.groups))
	for _, m := range manifests {
		if !c.checkIdentity(m) {
			continue
		}
		switch value := m.value.(type) {
		case *NodeGroup:
			c.checkGroup(m, &value.Spec)
		case *NodeLifecycle:
			c.checkLifecycle(m, &value.Spec)
		case *Maintenance:
			c.resolve(m, "spec.nodeGroups", value.Spec.NodeGroups)
		case *HealthGate:
			c.resolve(m, "spec.nodeGroups", value.Spec.NodeGroups)
		case *Turndown:
			c.checkTurndown(m, &value.Spec)
		case *LoadBalancer:
			c.checkBalancer(m, &value.Spec)
		}
	}
}

// rival claims something for m, and returns the manifest that claimed it before, if any.
func (c *crossCheck) rival(m *manifest, what, which string) *manifest {
	earlier := c.claims[claim{what, which}]
	if earlier == nil {
		m.tally.values.Add(1)
		c.claims[claim{what, which}] = m
	}
	return earlier
}

func (c *crossCheck) checkIdentity(m *manifest) bool {
	if m.kind == KindCluster || m.kind == KindLatencyProfile {
		if other := c.rival(m, string(m.kind), ""); other != nil {
			const cure = "remove one, give each cluster a folder of its own, or build on an included one with metadata.merge"
			m.report(m.place("kind"), fmt.Sprintf("a source has only one %s, and %s is at %s; %s", m.kind, other.title(), other.where(), cure))
			return false
		}
	} else if other := c.rival(m, string(m.kind), m.name); other != nil {
		m.fault("metadata.name", "is already used at %s; rename or remove one", other.where())
		return false
	}
	return true
}

func (c *crossCheck) checkGroup(m *manifest, s *NodeGroupSpec) {
	if s.Existing != nil && m.sound("spec.existing") {
		if other := c.rival(m, "existing", fmt.Sprintf("%s %q", s.Provider, *s.Existing)); other != nil {
			m.fault("spec.existing", "finds the same group as %s at %s; remove one", other.title(), other.where())
		}
	}
	if s.NodeSelector != nil && m.sound("spec.nodeSelector") {
		if other := c.rival(m, "static nodes", s.NodeSelector.String()); other != nil {
			m.fault("spec.nodeSelector", "selects the same nodes as %s at %s; change or remove one", other.title(), other.where())
		}
	}
}

func (c *crossCheck) checkLifecycle(m *manifest, s *NodeLifecycleSpec) {
	c.resolve(m, "spec.nodeGroups", s.NodeGroups)
	if s.Readiness != nil && !autoscalerOverlooks.MatchString(s.Readiness.Taint) && c.autoscaledTaints[s.Readiness.Taint] {
		m.warn("spec.readiness", "lifts %s, which cluster-autoscaler takes for permanent on a new node; have the template register %s instead, or give the autoscaler --startup-taint", s.Readiness.Taint, StartupTaint)
	}
	if !m.sound("spec.nodeSelector", "spec.nodeGroups") {
		return
	}
	nodes := s.NodeSelector.String() + " " + strings.Join(slices.Sorted(slices.Values(s.NodeGroups)), ",")
	if other := c.rival(m, "policy", nodes); other != nil {
		m.fault("spec", "selects the same nodes as %s at %s; merge the two, or change nodeSelector or nodeGroups", other.title(), other.where())
	}
}

func (c *crossCheck) checkTurndown(m *manifest, s *TurndownSpec) {
	const path, cure = "spec.nodeGroups", "put the windows in one Turndown, or give each its own"
	if !m.sound(path) {
		return
	}
	if first := c.rival(m, "first turndown", ""); first != nil && (s.NodeGroups.All || first.value.(*Turndown).Spec.NodeGroups.All) {
		m.fault(path, "overlaps with %s at %s, since one of them covers all; %s groups", first.title(), first.where(), cure)
	}
	for i, group := range c.resolve(m, path, s.NodeGroups.Names) {
		name := s.NodeGroups.Names[i]
		switch other := c.rival(m, "sleeping group", name); {
		case group == nil:
		case other != nil:
			m.fault(item(path, i), "%s is also in %s at %s; %s groups", name, other.title(), other.where(), cure)
		case group.requires(OperatorExists):
			m.fault(item(path, i), "%s is a control-plane group, which never sleeps; remove it", name)
		case group.Provider.IsController() && s.Strategy == TurndownZero:
			m.fault(item(path, i), "%s is of provider %s, which has nothing to wake it while nodetide is down; use another strategy than zero", name, group.Provider)
		case group.Provider == ProviderStatic:
			m.warn(item(path, i), "%s is static, so its machines stay on; remove it unless that is meant", name)
		}
	}
	for i, pool := range s.KarpenterNodePools {
		if other := c.rival(m, "sleeping pool", pool); other != nil {
			m.fault(item("spec.karpenterNodePools", i), "%s is also in %s at %s; %s pools", pool, other.title(), other.where(), cure)
		}
	}
}

func (c *crossCheck) checkBalancer(m *manifest, s *LoadBalancerSpec) {
	if s.DNS != nil && s.Address != "" {
		if other := c.rival(m, "record", s.DNS.ZoneID+" "+strings.ToLower(s.Address)); other != nil {
			m.fault("spec.address", "is also the record of %s at %s; give each its own", other.title(), other.where())
		}
	}
	if s.Nginx != nil {
		c.resolve(m, "spec.nginx.nodeGroups", s.Nginx.NodeGroups)
	}
	for i, role := range s.Roles {
		at := item("spec.roles", i)
		targets := c.resolve(m, at+".nodeGroups", role.NodeGroups)
		if s.Nginx != nil && m.sound(at, "spec.nginx") && !m.tally.exceeded() {
			c.checkListener(m, at, s.Nginx, role)
		}
		if !role.APIServer {
			continue
		}
		if other := c.rival(m, "API role", ""); other != nil {
			m.fault(at+".apiServer", "makes a second API role, after one in %s at %s; keep one", other.title(), other.where())
		}
		for j, group := range targets {
			if group != nil && group.requires(OperatorDoesNotExist) {
				m.fault(item(at+".nodeGroups", j), "%s has no control-plane node; name the groups that run the API server", role.NodeGroups[j])
			}
		}
	}
}

func (c *crossCheck) checkListener(m *manifest, at string, nginx *Nginx, role Role) {
	for _, machine := range slices.Concat(nginx.Hosts, nginx.NodeGroups) {
		if other := c.rival(m, "listener", fmt.Sprintln(machine, role.Port, role.Protocol)); other != nil && other != m {
			m.fault(at+".port", "%d is taken on %s by %s at %s; use another port or other machines", role.Port, machine, other.title(), other.where())
		}
		if role.Port == role.TargetPort && slices.Contains(nginx.NodeGroups, machine) && slices.Contains(role.NodeGroups, machine) {
			m.fault(at+".port", "%d is also the targetPort on %s, where nginx itself runs; use another port", role.Port, machine)
		}
	}
}

// resolve returns the group of each name, or nil with a fault.
func (c *crossCheck) resolve(m *manifest, path string, names []string) []*NodeGroupSpec {
	groups := make([]*NodeGroupSpec, len(names))
	for i, name := range names {
		groups[i] = c.groups[name]
		if groups[i] != nil || c.incomplete {
			continue
		}
		cure := "add a NodeGroup of that name, with spec.existing if another tool made it"
		c.suggestions++
		if c.suggestions <= maxFaultsPerManifest {
			if near := nearest(name, c.groupNames); near != "" {
				cure = "did you mean " + quote(near) + "?"
			}
		}
		m.fault(item(path, i), "%s is not a NodeGroup of this source; %s", quote(name), cure)
	}
	return groups
}

// requires reports whether a static group's selector demands (Exists) or forbids (DoesNotExist) the control plane's label.
func (s *NodeGroupSpec) requires(operator Operator) bool {
	if s.NodeSelector == nil {
		return false
	}
	if _, ok := s.NodeSelector.MatchLabels[controlPlaneLabel]; ok {
		return operator == OperatorExists
	}
	return slices.ContainsFunc(s.NodeSelector.MatchExpressions, func(r Requirement) bool {
		return r.Key == controlPlaneLabel && r.Operator == operator
	})
}
