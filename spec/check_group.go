package spec

import (
	"regexp"
	"strings"

	"github.com/nodetide/nodetide/internal/stencil"
)

func (s *NodeGroupSpec) complete(m *manifest, c *surroundings) {
	if s.Disruption != nil {
		completeDisruptionWindows(m, s.Disruption.Allow, s.Disruption.Deny, c)
		warnOfZeroBudget(m, s.Disruption.MaxUnavailable)
	}
	if s.NodeSelector != nil {
		s.NodeSelector.check(m, "spec.nodeSelector")
	}
	if s.Provider == "" || s.Provider == ProviderStatic {
		return
	}
	if s.Provider.onlyExisting() {
		s.completeNamed(m, c)
		return
	}
	c.needAWS(m, "spec.provider")
	if s.Provider == ProviderEKSManaged && c.platformIsNot(PlatformEKS) {
		m.fault("spec.provider", "eksManaged needs platform eks, not %s; use autoScaling or static", c.platform)
	}
	s.Rollout.complete(m, s.Owned())
	if s.Existing != nil {
		if (s.Existing.Name == "") == (len(s.Existing.Tags) == 0) {
			m.fault("spec.existing", "needs exactly one of name and tags; give one")
		}
		return
	}
	if s.Provider == ProviderEKSManaged && strings.Contains(m.name, ".") {
		m.fault("metadata.name", "has a dot, which EKS refuses in the name of a node group; use a hyphen")
	}
	s.Size.check(m, s.Provider)
	s.Template.complete(m, s.Provider)
	if c.lacksVersion && strings.Contains(s.Template.Image, VersionVariable) {
		m.fault("spec.template.image", "has %s, but the Cluster has no spec.kubernetes.version; set that, or write the version here", VersionVariable)
	}
	if t := s.Template; s.Provider == ProviderAutoScaling && c.platformIsNot(PlatformEKS) && t.Bootstrap != BootstrapCustom && t.UserData == "" {
		m.warn("spec.template.userData", "is missing, and bootstrap %s joins only EKS by itself; add what joins this cluster", t.Bootstrap)
	}
	s.checkAutoScaling(m)
}

var objectName = regexp.MustCompile(`^` + dnsName + `$`)

// completeNamed is for a group that another tool made, and that is found by its name.
func (s *NodeGroupSpec) completeNamed(m *manifest, c *surroundings) {
	if s.Provider == ProviderGKEPool {
		s.checkGKE(m, c)
	}
	if s.Provider == ProviderClusterAPI && c.lacksClusterAPI {
		m.fault("spec.provider", "needs Cluster API, but the Cluster has no spec.clusterAPI; add it with a namespace")
	}
	if s.Rollout.Strategy == RolloutCustomResource {
		m.fault("spec.rollout.strategy", "customResource does not apply to provider %s; use rollingUpdate", s.Provider)
	} else {
		s.Rollout.complete(m, false)
	}
	switch {
	case s.Existing == nil || !m.sound("spec.existing"):
	case len(s.Existing.Tags) > 0:
		m.fault("spec.existing.tags", "does not apply to provider %s; give the name instead", s.Provider)
	case s.Existing.Name == "":
		m.fault("spec.existing", "needs a name; give that of the node pool, MachineDeployment or NodePool")
	case s.Provider == ProviderGKEPool && !formats["gkeName"].accepts(s.Existing.Name):
		m.fault("spec.existing.name", "%s is not the name of a node pool; write the name alone, as gcloud lists it", quote(s.Existing.Name))
	case !objectName.MatchString(s.Existing.Name):
		m.fault("spec.existing.name", "%s is not the name of a Kubernetes object; write the name alone, as kubectl lists it", quote(s.Existing.Name))
	}
}

func (s *Size) check(m *manifest, provider Provider) {
	switch {
	case s == nil || !m.sound("spec.size"):
	case s.Min > s.Max:
		m.fault("spec.size.min", "%d is above max, %d; lower it or raise max", s.Min, s.Max)
	case s.Desired != nil && (*s.Desired < s.Min || *s.Desired > s.Max):
		m.fault("spec.size.desired", "%d is out of range; write %d to %d, or leave it out", *s.Desired, s.Min, s.Max)
	case s.Max == 0 && provider == ProviderEKSManaged:
		m.fault("spec.size.max", "is 0, which EKS refuses; write at least 1")
	}
}

func (s *NodeGroupSpec) checkAutoScaling(m *manifest) {
	if s.WarmPool != nil && (s.Template.Spot != nil || len(s.Template.InstanceTypes) > 1) {
		m.fault("spec.warmPool", "cannot go with spot or several instance types; remove one or the other")
	}
	unique(m, "spec.lifecycleHooks", "name", s.LifecycleHooks, func(h LifecycleHook) string { return h.Name })
	for i, hook := range s.LifecycleHooks {
		if (hook.NotificationARN == "") != (hook.RoleARN == "") {
			m.fault(item("spec.lifecycleHooks", i), "has only one of notificationARN and roleARN; give both or neither")
		}
		if hook.Transition == HookLaunch && hook.DefaultResult == HookAbandon && hook.NotificationARN == "" && !m.has(item("spec.lifecycleHooks", i)+".defaultResult") {
			m.warn(item("spec.lifecycleHooks", i), "ends every new machine after %s unless something completes it, which nodetide does not; set defaultResult", hook.HeartbeatTimeout)
		}
	}
	for i, process := range s.SuspendedProcesses {
		if process == ProcessLaunch || process == ProcessTerminate {
			m.warn(item("spec.suspendedProcesses", i), "suspends %s, so the group cannot replace nodes or sleep; remove it unless that is meant", process)
		}
	}
}

func (r *Rollout) complete(m *manifest, owned bool) {
	switch {
	case r.OnFailure == "" && owned:
		r.OnFailure = FailureRollback
	case r.OnFailure == "":
		r.OnFailure = FailureHalt
	case r.OnFailure == FailureRollback && !owned:
		m.fault("spec.rollout.onFailure", "rollback would change a template that another tool keeps; use halt")
	}
	if r.MaxSurge.Value == 0 && r.MaxUnavailable.Value == 0 && m.sound("spec.rollout.maxUnavailable") {
		m.fault("spec.rollout.maxSurge", "and maxUnavailable are both zero, so no node could be replaced; raise one")
	}
	for i := range r.ReadinessGates {
		r.ReadinessGates[i].check(m, item("spec.rollout.readinessGates", i))
	}
	const path = "spec.rollout.customResource"
	switch {
	case r.Strategy == RolloutCustomResource && r.CustomResource == nil:
		m.fault(path, "is missing; add it, or use strategy rollingUpdate")
	case r.Strategy == RolloutCustomResource:
		r.CustomResource.check(m, path)
	case r.Strategy == "" || r.CustomResource == nil:
	case m.defaults.owns(m.place(path)):
		r.CustomResource = nil
	default:
		m.fault(path, "does not apply to strategy %s; remove it, or use strategy customResource", r.Strategy)
	}
}

func (r *CustomResource) check(m *manifest, path string) {
	sample := stencil.Data{Cluster: "cluster", Region: "region", Group: "group", AutoScalingGroup: "group", Revision: "group version 1"}
	if _, err := stencil.Render(r.Template, sample); err != nil && r.Template != "" {
		problem := strings.NewReplacer("template: line:", "on its line ", "\n", " ").Replace(err.Error())
		m.fault(path+".template", "does not render: %s; mend it as a Go text/template, which may use .Cluster, .Region, .Group, .AutoScalingGroup and .Revision", problem)
	}
	if r.SuccessValue != "" && strings.EqualFold(r.SuccessValue, r.FailureValue) {
		m.fault(path+".failureValue", "equals successValue; make them differ")
	}
}

// unique reports, at the given field, each item whose identity an earlier one has.
func unique[T any](m *manifest, path, field string, items []T, identity func(T) string) {
	if len(items) < 2 {
		return
	}
	first := map[string]int{}
	for i, each := range items {
		at, id := item(path, i), identity(each)
		if earlier, taken := first[id]; !taken {
			first[id] = i
		} else if m.sound(at, item(path, earlier)) {
			m.fault(at+"."+field, "repeats %s from %s; change or remove one", quote(id), item(path, earlier))
		}
	}
}
