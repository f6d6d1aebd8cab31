package spec

import "cmp"

func (s *ClusterSpec) completeGKE(m *manifest, c *surroundings) {
	if s.AWS != nil && c.platform == PlatformGKE {
		m.fault("spec.aws", "does not apply to platform gke; use spec.gcp")
	}
	if s.GCP == nil {
		return
	}
	if c.platformIsNot(PlatformGKE) {
		m.fault("spec.gcp", "needs platform gke, not %s; change that, or remove it", c.platform)
	}
	if s.GCP.ClusterName == "" && m.sound("spec.gcp", "metadata.name") && !formats["gkeName"].accepts(m.name) {
		m.fault("spec.gcp.clusterName", "is missing, and metadata.name is no name in GKE; add it")
	}
	s.GCP.ClusterName = cmp.Or(s.GCP.ClusterName, m.name)
}

func (s *NodeGroupSpec) checkGKE(m *manifest, c *surroundings) {
	if c.platformIsNot(PlatformGKE) {
		m.fault("spec.provider", "gkePool needs platform gke, not %s; change one or the other", c.platform)
	} else if c.lacksGCP {
		m.fault("spec.provider", "needs GKE, but the Cluster has no spec.gcp; add it with a project and a location")
	}
}

// complete tells the two clouds' machine types apart.
func (h *TurndownHost) complete(m *manifest, c *surroundings) {
	const path = "spec.host.instanceType"
	if !m.has(path) && c.platform == PlatformGKE {
		h.InstanceType = "e2-medium"
	}
	if !m.has(path) || !m.sound(path) || c.platform == "" {
		return
	}
	switch ofAWS := formats["instanceType"].accepts(h.InstanceType); {
	case ofAWS && c.platform == PlatformGKE:
		m.fault(path, "%s is not a machine type of Google Cloud; write it like e2-small", quote(h.InstanceType))
	case !ofAWS && c.platform != PlatformGKE:
		m.fault(path, "%s is not an instance type; write it like m7i.large", quote(h.InstanceType))
	}
}
