package awssim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

// DefaultImage is the image of a GroupSpec that names none.
const DefaultImage = "ami-0123456789abcdef0"

// GroupSpec describes a group that exists before a test begins.
type GroupSpec struct {
	// Name names the Auto Scaling group or, with Cluster, the EKS managed node group.
	Name string
	// Cluster makes it a managed node group of that EKS cluster, which is created if need be.
	Cluster string
	// Desired capacity is already running, booted and registered with TargetGroups.
	Min, Max, Desired int
	// Age is how long ago those instances were launched.
	Age time.Duration
	// Ages gives the first instances an age of their own.
	Ages []time.Duration
	// Zones defaults to all three.
	Zones []string
	// Image defaults to DefaultImage, and InstanceType to m5.large.
	Image        string
	InstanceType string
	// Weights, by instance type, gives the group a mixed-instances policy.
	Weights map[string]int
	// Spot makes every instance a spot instance.
	Spot   bool
	Labels map[string]string
	Taints []Taint
	// Tags go on the Auto Scaling group or, with Cluster, on the node group.
	Tags map[string]string
	// TargetGroups are ARNs from AddTargetGroup.
	TargetGroups []string
	Suspended    []string
	// HealthCheckType is EC2 by default.
	HealthCheckType string
}

// AddGroup creates a group, with a launch template of the same name that it follows at $Latest.
func (s *Sim) AddGroup(spec GroupSpec) (added Group, err error) {
	err = s.change(func() error {
		if err := s.checkSpec(spec); err != nil {
			return fmt.Errorf("adding group %q: %w", spec.Name, err)
		}
		g := s.groupFor(spec)
		s.addGroup(g)
		if spec.Cluster != "" {
			s.seedNodeGroup(spec, g)
		}
		err := s.populate(g, spec)
		added = s.truthOf(g)
		return err
	})
	return added, err
}

func (s *Sim) checkSpec(spec GroupSpec) error {
	if spec.Cluster == "" && s.group(spec.Name) != nil || s.nodeGroup(spec.Cluster, spec.Name) != nil {
		return invalid("it already exists")
	}
	return cmp.Or(checkSize(spec.Min, spec.Max, spec.Desired), s.checkZones(spec.Zones), s.checkTargetGroups(spec.TargetGroups))
}

func (s *Sim) groupFor(spec GroupSpec) *group {
	g := &group{
		name: spec.Name, min: spec.Min, max: spec.Max, desired: spec.Desired, zones: slices.Clone(spec.Zones),
		suspended: slices.Clone(spec.Suspended), targetGroups: slices.Clone(spec.TargetGroups),
	}
	if len(g.zones) == 0 {
		g.zones = s.Zones()
	}
	g.settings.VPCZoneIdentifier, g.settings.HealthCheckType = new(strings.Join(subnetsOf(g.zones), ",")), optional(spec.HealthCheckType)
	spec.Image, spec.InstanceType = cmp.Or(spec.Image, DefaultImage), cmp.Or(spec.InstanceType, "m5.large")
	if spec.Cluster != "" {
		g.name = "eks-" + spec.Name + "-" + s.newUUID()
		spec.Tags, spec.Labels, spec.Taints = managedGroupTags(spec.Cluster, spec.Name), nil, nil
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Tags)) {
		g.tags = append(g.tags, groupTag{key, spec.Tags[key], true})
	}
	t := s.addTemplate(g.name, nil, templateVersion{created: s.now, data: &ec2types.ResponseLaunchTemplateData{
		ImageId: &spec.Image, InstanceType: ec2types.InstanceType(spec.InstanceType),
		UserData: new(userDataFor(spec.Labels, spec.Taints)),
	}})
	g.template = &asgtypes.LaunchTemplateSpecification{LaunchTemplateId: new(t.id), LaunchTemplateName: new(t.name), Version: new("$Latest")}

	var overrides []asgtypes.LaunchTemplateOverrides
	for _, name := range slices.Sorted(maps.Keys(spec.Weights)) {
		overrides = append(overrides, asgtypes.LaunchTemplateOverrides{InstanceType: &name, WeightedCapacity: new(strconv.Itoa(spec.Weights[name]))})
	}
	if (spec.Cluster != "" || spec.Spot) && overrides == nil {
		overrides = []asgtypes.LaunchTemplateOverrides{{InstanceType: &spec.InstanceType}}
	}
	if overrides != nil {
		g.template, g.mixed = nil, &asgtypes.MixedInstancesPolicy{
			LaunchTemplate: &asgtypes.LaunchTemplate{LaunchTemplateSpecification: g.template, Overrides: overrides},
		}
	}
	if spec.Spot {
		g.mixed.InstancesDistribution = allSpot()
	}
	return g
}

func (s *Sim) populate(g *group, spec GroupSpec) error {
	for n := 0; capacity(s.counted(g)) < g.desired; n++ {
		choice, err := s.chooseLaunch(g)
		if err != nil {
			return err
		}
		age := spec.Age
		if n < len(spec.Ages) {
			age = spec.Ages[n]
		}
		i := s.startInstance(g, s.emptiestZone(g), choice, s.now.Add(-age))
		i.State, i.Lifecycle, i.Booted, i.joinAt = Running, LifecycleInService, true, time.Time{}
		for _, arn := range g.targetGroups {
			tg := s.targetGroup(arn)
			tg.targets = append(tg.targets, target{id: i.ID, port: tg.port})
		}
	}
	return nil
}

// TargetGroupSpec describes a target group of instances, behind a load balancer.
type TargetGroupSpec struct {
	Name string
	// Port defaults to 80, and DeregistrationDelay to AWS's five minutes.
	Port                int
	DeregistrationDelay time.Duration
}

// AddTargetGroup creates a target group and returns its ARN.
func (s *Sim) AddTargetGroup(spec TargetGroupSpec) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.beginChange(s.config.Now())
	tg := &targetGroup{
		name: spec.Name, vpc: VPC, protocol: elbtypes.ProtocolEnumTcp, targetType: elbtypes.TargetTypeEnumInstance,
		port: cmp.Or(spec.Port, 80), check: defaultCheck,
		loadBalancer: s.arn(ServiceELB, fmt.Sprintf("loadbalancer/net/%s/%016x", spec.Name, s.ids.Uint64())),
	}
	s.addTargetGroup(tg, cmp.Or(spec.DeregistrationDelay, defaultDeregistrationDelay))
	return tg.arn
}

// Kill ends an instance at once, as a hardware failure does. Its group notices a little later.
func (s *Sim) Kill(id string) error {
	return s.change(func() error {
		i := s.instance(id)
		if i == nil || i.State == Terminated {
			return fmt.Errorf("killing instance %s: it is not alive", id)
		}
		s.noteEnd(i, EndFailure)
		s.finish(i)
		return nil
	})
}

// SetImage sets what the kubelet does on instances that are launched from an image from now on.
func (s *Sim) SetImage(image string, behaviour ImageBehaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.images[image] = behaviour
}

// SetGroupImage gives a group's launch template a new latest version with another image.
// It replaces no instance.
func (s *Sim) SetGroupImage(name, image string) error {
	return s.changeGroup(name, func(g *group) error {
		choice, err := s.chooseLaunch(g)
		if err != nil {
			return err
		}
		data := deepCopy(choice.data())
		data.ImageId = &image
		choice.template.versions = append(choice.template.versions, templateVersion{data: data, created: s.now})
		return nil
	})
}

// SetLaunchError makes a group's launches fail with a message, until it is set to "".
func (s *Sim) SetLaunchError(name, message string) error {
	return s.changeGroup(name, func(g *group) error {
		g.launchError = strings.TrimSuffix(message, ".")
		return nil
	})
}

// SetUpdating sets a managed node group's status to UPDATING, or back to ACTIVE.
func (s *Sim) SetUpdating(name string, updating bool) error {
	return s.changeGroup(name, func(g *group) error {
		n := s.nodeGroupOf(g)
		if n == nil {
			return fmt.Errorf("group %q is not managed by EKS", name)
		}
		n.updating = updating
		return nil
	})
}

// changeGroup finds a group by its Auto Scaling or EKS name.
func (s *Sim) changeGroup(name string, f func(*group) error) error {
	return s.change(func() error {
		g := first(s.groups, func(g *group) bool {
			n := s.nodeGroupOf(g)
			return g.name == name || n != nil && n.name == name
		})
		if g == nil {
			return fmt.Errorf("there is no group %q", name)
		}
		s.reviewSoon(g)
		return f(g)
	})
}
