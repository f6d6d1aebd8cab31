package awssim

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

type nodeGroup struct {
	cluster, name, arn string
	// group names both the Auto Scaling group behind it and EKS's copy of the template, once they exist.
	group   string
	created time.Time
	receipt receipt
	// status leaves updates out.
	status ekstypes.NodegroupStatus
	issues []ekstypes.Issue

	role          string
	amiType       ekstypes.AMITypes
	capacityType  ekstypes.CapacityTypes
	instanceTypes []string
	zones         []string
	image         nodeImage
	labels        map[string]string
	taints        []Taint
	tags          map[string]string
	updateConfig  *ekstypes.NodegroupUpdateConfig

	updates []*update
	// updating is set by SetUpdating.
	updating bool
	// checkAt is when EKS next works on it.
	checkAt time.Time
	// The sizes follow the Auto Scaling group's, at syncAt.
	min, max, desired int
	syncAt            time.Time
}

func (st *state) nodeGroup(cluster, name string) *nodeGroup {
	return first(st.nodeGroups, func(n *nodeGroup) bool { return n.cluster == cluster && n.name == name })
}

func (st *state) nodeGroupOf(g *group) *nodeGroup {
	return first(st.nodeGroups, func(n *nodeGroup) bool { return n.group == g.name })
}

func (st *state) managesRole(cluster, role string) bool {
	return slices.ContainsFunc(st.nodeGroups, func(n *nodeGroup) bool { return n.cluster == cluster && n.role == role })
}

// seedNodeGroup puts a node group in front of a seeded Auto Scaling group.
func (s *Sim) seedNodeGroup(spec GroupSpec, g *group) {
	s.addCluster(spec.Cluster)
	version := s.cluster(spec.Cluster).Version
	n := &nodeGroup{
		cluster: spec.Cluster, name: spec.Name, group: g.name, status: ekstypes.NodegroupStatusActive, role: iamPrefix + "role/node",
		amiType: ekstypes.AMITypesAl2023X8664Standard, capacityType: ekstypes.CapacityTypesOnDemand, zones: g.zones,
		labels: maps.Clone(spec.Labels), taints: slices.Clone(spec.Taints), tags: maps.Clone(spec.Tags),
	}
	n.image = nodeImage{version: version, release: n.latestRelease(version), data: s.template(nil, &g.name).versions[0].data}
	if spec.Spot {
		n.capacityType = ekstypes.CapacityTypesSpot
	}
	for _, override := range g.mixed.LaunchTemplate.Overrides {
		n.instanceTypes = append(n.instanceTypes, *override.InstanceType)
	}
	g.hooks = []hook{eksHook}
	s.addNodeGroup(n)
	s.syncNodeGroup(n)
}

func (s *Sim) addNodeGroup(n *nodeGroup) {
	n.created, n.arn = s.now, s.arn(ServiceEKS, "nodegroup/"+n.cluster+"/"+n.name+"/"+s.newUUID())
	n.updateConfig = cmp.Or(n.updateConfig, &ekstypes.NodegroupUpdateConfig{MaxUnavailable: new(int32(1))})
	s.nodeGroups = append(s.nodeGroups, n)
	if s.accessEntry(n.cluster, n.role) == nil {
		s.addAccess(&accessEntry{cluster: n.cluster, principal: n.role, kind: nodeAccess, byEKS: true})
	}
}

func (s *Sim) syncNodeGroup(n *nodeGroup) {
	n.syncAt = time.Time{}
	if g := s.group(n.group); g != nil {
		n.min, n.max, n.desired = g.min, g.max, g.desired
	}
}

// managedGroupTags are all that EKS puts on the Auto Scaling group: the node group's own tags stay behind.
func managedGroupTags(cluster, name string) map[string]string {
	return map[string]string{
		"eks:cluster-name":                     cluster,
		"eks:nodegroup-name":                   name,
		"k8s.io/cluster-autoscaler/enabled":    "true",
		"k8s.io/cluster-autoscaler/" + cluster: "owned",
		"kubernetes.io/cluster/" + cluster:     "owned",
	}
}

func (s *Sim) checkSoon(n *nodeGroup) { n.checkAt = s.now.Add(s.config.ReactionTime) }

func (s *Sim) advanceNodeGroups(told answers) {
	for _, n := range s.nodeGroups {
		if s.due(n.syncAt) {
			s.syncNodeGroup(n)
		}
		if !s.due(n.checkAt) {
			continue
		}
		n.checkAt = time.Time{}
		switch u := n.running(); {
		case n.status == ekstypes.NodegroupStatusCreating:
			s.continueCreation(n)
		case n.status == ekstypes.NodegroupStatusDeleting:
			s.continueDeletion(n)
		case u != nil:
			s.continueUpdate(n, u, told)
		}
	}
}

func (s *Sim) continueCreation(n *nodeGroup) {
	if n.group == "" {
		s.provision(n)
	}
	switch g := s.group(n.group); {
	case g != nil && capacity(where(s.counted(g), (*instance).ready)) >= g.desired:
		n.status = ekstypes.NodegroupStatusActive
	case s.due(n.created.Add(s.config.JoinTimeout)):
		n.status = ekstypes.NodegroupStatusCreateFailed
		n.issues = []ekstypes.Issue{{Code: ekstypes.NodegroupIssueCodeNodeCreationFailure, Message: new("Instances failed to join the kubernetes cluster")}}
	default:
		s.checkSoon(n)
	}
}

// provision makes EKS's copy of the template, and the Auto Scaling group.
func (s *Sim) provision(n *nodeGroup) {
	n.group = "eks-" + n.name + "-" + s.newUUID()
	tags := managedGroupTags(n.cluster, n.name)
	t := s.addTemplate(n.group, map[string]string{"eks:cluster-name": n.cluster, "eks:nodegroup-name": n.name}, templateVersion{data: n.image.data, created: s.now})
	g := &group{name: n.group, min: n.min, max: n.max, desired: n.desired, zones: n.zones, hooks: []hook{eksHook}, mixed: &asgtypes.MixedInstancesPolicy{
		LaunchTemplate: &asgtypes.LaunchTemplate{}, InstancesDistribution: allSpot(),
	}}
	if n.capacityType == ekstypes.CapacityTypesOnDemand {
		g.mixed.InstancesDistribution.OnDemandPercentageAboveBaseCapacity = new(int32(100))
	}
	for _, name := range n.instanceTypes {
		g.mixed.LaunchTemplate.Overrides = append(g.mixed.LaunchTemplate.Overrides, asgtypes.LaunchTemplateOverrides{InstanceType: &name})
	}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		g.tags = append(g.tags, groupTag{key, tags[key], true})
	}
	g.settings.VPCZoneIdentifier = new(strings.Join(subnetsOf(g.zones), ","))
	g.pointAt(t, 1)
	s.addGroup(g)
}

// pointAt pins a group with a mixed-instances policy to a version of a template.
func (g *group) pointAt(t *template, version int) {
	g.mixed = deepCopy(g.mixed)
	g.mixed.LaunchTemplate.LaunchTemplateSpecification = &asgtypes.LaunchTemplateSpecification{
		LaunchTemplateId: new(t.id), LaunchTemplateName: new(t.name), Version: new(strconv.Itoa(version)),
	}
}

func (s *Sim) continueDeletion(n *nodeGroup) {
	if g := s.group(n.group); g != nil {
		if !g.deleting {
			s.deleteGroup(g, EndNodeGroupDeleted)
		}
		s.checkSoon(n)
		return
	}
	s.nodeGroups, s.templates = without(s.nodeGroups, n), without(s.templates, s.template(nil, &n.group))
	if a := s.accessEntry(n.cluster, n.role); a != nil && a.byEKS && !s.managesRole(n.cluster, n.role) {
		s.access = without(s.access, a)
	}
}
