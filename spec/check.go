package spec

import (
	"cmp"
	"strings"
	"time"
)

// surroundings is what a manifest's checks know of its Cluster. What the Cluster
// fails to say is zero here, and no check holds that against another manifest.
type surroundings struct {
	platform     Platform
	timeZone     string
	lacksAWS     bool
	lacksGCP     bool
	lacksVersion bool
	// wakesGKE means that Cloud Scheduler may be able to wake the pools.
	wakesGKE        bool
	lacksClusterAPI bool
	defaults        *groupDefaults
	// defaultsKnown means that defaults is all that the Cluster meant to give, if only nothing.
	defaultsKnown bool
}

func newSurroundings(cluster *manifest) *surroundings {
	s := &cluster.value.(*Cluster).Spec
	return &surroundings{
		platform:        s.Platform,
		timeZone:        s.TimeZone,
		lacksAWS:        s.AWS == nil && cluster.sound("spec.aws"),
		lacksVersion:    s.Version() == "" && cluster.sound("spec.kubernetes"),
		lacksGCP:        s.GCP == nil && cluster.sound("spec.gcp"),
		wakesGKE:        (s.GCP != nil && s.GCP.WakeServiceAccount != "") || !cluster.sound("spec.gcp"),
		lacksClusterAPI: s.ClusterAPI == nil && cluster.sound("spec.clusterAPI"),
		defaults:        newGroupDefaults(cluster),
		defaultsKnown:   cluster.sound(defaultsPath),
	}
}

func (c *surroundings) platformIsNot(platform Platform) bool {
	return c.platform != "" && c.platform != platform
}

func (c *surroundings) needAWS(m *manifest, path string) {
	if c.platform == PlatformGKE {
		m.fault(path, "needs AWS, and this cluster is on GKE; remove it")
	} else if c.lacksAWS {
		m.fault(path, "needs AWS, but the Cluster has no spec.aws; add it with a region")
	}
}

// complete decodes the manifest, fills in the defaults that depend on other
// fields, and checks what it can without looking beyond the Cluster.
func (m *manifest) complete(c *surroundings) {
	if m.value == nil {
		m.inherit(c)
		m.decode()
	}
	switch value := m.value.(type) {
	case *Cluster:
		value.Spec.complete(m, c)
	case *NodeGroup:
		value.Spec.complete(m, c)
		value.Spec.checkFollows(m, c)
	case *NodeLifecycle:
		value.Spec.check(m)
	case *Maintenance:
		value.Spec.check(m)
	case *HealthGate:
		value.Spec.complete(m)
	case *Turndown:
		value.Spec.complete(m, c)
	case *LoadBalancer:
		value.Spec.complete(m, c)
	case *LatencyProfile:
		value.Spec.check(m, c)
	}
}

func (s *ClusterSpec) complete(m *manifest, c *surroundings) {
	if s.AWS != nil {
		s.AWS.ClusterName = cmp.Or(s.AWS.ClusterName, m.name)
	}
	s.completeGKE(m, c)
	if s.ClusterAPI != nil {
		s.ClusterAPI.ClusterName = cmp.Or(s.ClusterAPI.ClusterName, m.name)
	}
	if s.Hosts != nil && s.Hosts.Transport == TransportSSM {
		c.needAWS(m, "spec.hosts.transport")
		if s.Hosts.JumpHost != "" {
			m.fault("spec.hosts.jumpHost", "does not apply to transport ssm; remove it")
		}
	}
	if s.Kubernetes != nil {
		s.Kubernetes.check(m, c)
	}
	completeDisruptionWindows(m, s.Disruption.Allow, s.Disruption.Deny, c)
	warnOfZeroBudget(m, &s.Disruption.MaxUnavailable)
}

func warnOfZeroBudget(m *manifest, budget *Amount) {
	if budget != nil && budget.Value == 0 {
		m.warn("spec.disruption.maxUnavailable", "is zero, so no healthy node is ever replaced; raise it unless that is meant")
	}
}

func (s *NodeLifecycleSpec) check(m *manifest) {
	s.NodeSelector.check(m, "spec.nodeSelector")
	if s.ExpireAfter != nil && s.ExpireAfter.Std() < time.Hour && m.sound("spec.expireAfter") {
		m.warn("spec.expireAfter", "is under an hour, so nodes are replaced without end; m is minutes, and a month is 30d")
	}
	if s.Repair != nil {
		s.Repair.check(m)
	}
}

func (r *Repair) check(m *manifest) {
	if r.MaxUnhealthy.Value == 0 {
		m.warn("spec.repair.maxUnhealthy", "is zero, so no node is ever repaired; raise it or remove repair")
	}
	if len(r.Steps) > 1 && r.Steps[0] == RepairReplace && r.Steps[1] == RepairReboot {
		m.fault("spec.repair.steps", "would reboot a machine that is gone; write [reboot, replace]")
	}
	for i, condition := range r.Conditions {
		if condition.Type == "Ready" {
			m.fault(item("spec.repair.conditions", i)+".type", "Ready is what notReadyFor is about; set that instead")
		}
	}
}

func (s *Selector) check(m *manifest, path string) {
	for i, requirement := range s.MatchExpressions {
		at := item(path+".matchExpressions", i)
		takesValues := requirement.Operator == OperatorIn || requirement.Operator == OperatorNotIn
		switch {
		case !m.sound(at):
		case takesValues && len(requirement.Values) == 0:
			m.fault(at+".values", "is missing; operator %s needs at least one", requirement.Operator)
		case !takesValues && len(requirement.Values) > 0:
			m.fault(at+".values", "does not apply to operator %s; remove it, or use In or NotIn", requirement.Operator)
		}
	}
}

func (s *TurndownSpec) complete(m *manifest, c *surroundings) {
	completeWindows(m, "spec.sleep", s.Sleep, c)
	completeWindows(m, "spec.except", s.Except, c)
	s.checkSchedule(m)
	for i := range s.Keep.Selectors {
		at := item("spec.keep.selectors", i)
		s.Keep.Selectors[i].check(m, at)
		if s.Keep.Selectors[i].String() == "" {
			m.fault(at, "is empty, so it would keep every workload running; add matchLabels or remove it")
		}
	}
	s.Host.complete(m, c)
	switch {
	case s.Strategy == TurndownStandard && (c.platform == PlatformEKS || c.platform == PlatformGKE):
		m.fault("spec.strategy", "standard moves the daemon to a control-plane node, and %s has none; use auto, masterless, zero or external", strings.ToUpper(string(c.platform)))
	case s.Strategy == TurndownZero:
		if c.platform != PlatformGKE {
			c.needAWS(m, "spec.strategy")
		} else if !c.wakesGKE {
			m.fault("spec.strategy", "zero needs Cloud Scheduler to wake the pools; set the Cluster's spec.gcp.wakeServiceAccount, or use masterless")
		}
		if len(s.Keep.Namespaces)+len(s.Keep.Selectors) > 0 {
			m.fault("spec.keep", "needs a node, and strategy zero leaves none; remove it or use another strategy")
		}
	}
}

func (s *LatencyProfileSpec) check(m *manifest, c *surroundings) {
	if s.Profile != ProfileCustom {
		return
	}
	if c.platform == PlatformOpenShift {
		m.fault("spec.profile", "Custom does not exist on OpenShift; use one of the three named profiles")
	}
	if s.Custom != nil && m.sound("spec.custom") {
		s.Custom.check(m)
	}
}

// check refuses timings under which healthy nodes would flap. The heartbeat is the
// Lease, and one hung renewal lasts as long as the status frequency or the Lease.
func (s *CustomLatency) check(m *manifest) {
	wholeSeconds(m, "spec.custom.nodeLeaseDuration", s.NodeLeaseDuration)
	wholeSeconds(m, "spec.custom.notReadyToleration", s.NotReadyToleration)
	wholeSeconds(m, "spec.custom.unreachableToleration", s.UnreachableToleration)
	const path, deadConnection = "spec.custom.nodeMonitorGracePeriod", Duration(45 * time.Second)
	grace, renewal := s.NodeMonitorGracePeriod, s.NodeLeaseDuration/4
	request := min(s.NodeStatusUpdateFrequency, s.NodeLeaseDuration)
	switch {
	case grace < s.NodeLeaseDuration:
		m.fault(path, "%s is less than four renewals of the kubelet's Lease, one every %s, so healthy nodes would flap; raise it to %s or lower nodeLeaseDuration",
			grace, renewal, s.NodeLeaseDuration)
	case grace <= renewal+request:
		m.fault(path, "%s does not outlast one Lease renewal (%s) and one hung request (%s), so healthy nodes would flap; raise it above %s or lower nodeStatusUpdateFrequency",
			grace, renewal, request, renewal+request)
	case grace <= deadConnection:
		m.warn(path, "%s does not outlast the %s that a kubelet takes to notice a dead connection; 50s or more is safer", grace, deadConnection)
	}
}

func wholeSeconds(m *manifest, path string, length Duration) {
	if length.Std()%time.Second != 0 {
		m.fault(path, "%s is not a whole number of seconds; round it", length)
	}
}
