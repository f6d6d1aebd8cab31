package awssim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// State is an instance's state in EC2.
type State string

// The states that an instance goes through.
const (
	Pending      State = "pending"
	Running      State = "running"
	Stopped      State = "stopped"
	ShuttingDown State = "shutting-down"
	Terminated   State = "terminated"
)

// Lifecycle is an instance's state in its Auto Scaling group. It is empty once it has left the group.
type Lifecycle string

// The lifecycle states that a member goes through.
const (
	LifecyclePending     Lifecycle = "Pending"
	LifecycleInService   Lifecycle = "InService"
	LifecycleTerminating Lifecycle = "Terminating"

	LifecyclePendingWait        Lifecycle = "Pending:Wait"
	LifecycleTerminatingWait    Lifecycle = "Terminating:Wait"
	LifecycleTerminatingProceed Lifecycle = "Terminating:Proceed"

	LifecycleWarmedPending     Lifecycle = "Warmed:Pending"
	LifecycleWarmedStopped     Lifecycle = "Warmed:Stopped"
	LifecycleWarmedRunning     Lifecycle = "Warmed:Running"
	LifecycleWarmedHibernated  Lifecycle = "Warmed:Hibernated"
	LifecycleWarmedTerminating Lifecycle = "Warmed:Terminating"
)

// End is why an instance ended: the API call that named it, or AWS's own doing.
type End string

// The ways in which an instance can end.
const (
	EndTerminateInGroup End = "TerminateInstanceInAutoScalingGroup"
	EndTerminateInEC2   End = "TerminateInstances"
	EndGroupDeleted     End = "DeleteAutoScalingGroup"
	EndScaleIn          End = "scale-in"
	EndRebalance        End = "rebalance"
	EndRefresh          End = "instance refresh"
	EndFailure          End = "failure"
	// EndRepurchase is Auto Scaling's own, undrained, replacement after a change of the spot share.
	EndRepurchase       End = "a change of purchase options"
	EndAbandoned        End = "an abandoned launch"
	EndWarmPool         End = "a smaller warm pool"
	EndInterrupted      End = "spot interruption"
	EndMaintenance      End = "scheduled maintenance"
	EndNodeGroupUpdate  End = "UpdateNodegroupVersion"
	EndNodeGroupDeleted End = "DeleteNodegroup"
)

// ImageBehaviour is what the kubelet on an image does.
type ImageBehaviour int

// The behaviours of an image.
const (
	ImageWorks ImageBehaviour = iota
	ImageNeverRegisters
	ImageNeverReady
)

// Taint is a Node's taint, with its effect spelled as Kubernetes does.
type Taint struct{ Key, Value, Effect string }

// Instance is the true state of a machine.
type Instance struct {
	ID string
	// Group is the Auto Scaling group that launched it, also after it has left.
	Group           string
	Zone            string
	Type            string
	Image           string
	TemplateVersion int
	Weight          int
	LaunchedAt      time.Time
	PrivateDNSName  string
	PrivateIP       string
	State           State
	Lifecycle       Lifecycle
	Protected       bool
	Spot            bool
	// ReclaimAt is when AWS has said that it will end the instance.
	ReclaimAt time.Time

	// Booted is set once the kubelet has started, and stays set. The kubelet runs while State is Running.
	Booted bool
	// Kubelet is its minor version, if that of its image is known.
	Kubelet string
	// Behaviour is that of its image, but ImageNeverRegisters while there is a JoinProblem.
	Behaviour ImageBehaviour
	// JoinProblem says what is wrong with its user data, which is for good, or with its role's access, which can be mended.
	JoinProblem string
	// Reboots counts the calls of RebootInstances. Impaired is set while it fails EC2's status checks.
	Reboots  int
	Impaired bool
	// Cordoned is set while an EKS update keeps it from pods and balancers. That is every old node at once, and not only those that it drains.
	Cordoned bool
	// Labels and Taints are what the kubelet registers with.
	Labels map[string]string
	Taints []Taint

	// End and EndedAt are set as soon as its end is decided. It may run on while its targets drain.
	End     End
	EndedAt time.Time
	// EndedInTargets lists the target groups in which it was still registered or draining then.
	EndedInTargets []string
}

// ProviderID returns the spec.providerID of the instance's Node.
func (i Instance) ProviderID() string { return "aws:///" + i.Zone + "/" + i.ID }

// Warm reports whether the instance is in a warm pool, where it is no member.
func (i Instance) Warm() bool { return strings.HasPrefix(string(i.Lifecycle), "Warmed:") }

// Group is the true state of an Auto Scaling group.
type Group struct {
	Name              string
	Min, Max, Desired int
	Zones             []string
	Tags              map[string]string
	// Members are the IDs of its instances in launch order, terminating ones included.
	Members      []string
	Suspended    []string
	TargetGroups []string
	// Cluster and NodeGroup name the EKS managed node group that it backs, if any.
	Cluster, NodeGroup string
	// Rolling is set during an instance refresh or an EKS update.
	Rolling bool
	// Scheduled is sorted by time.
	Scheduled []ScheduledAction
	// Kubelet is the minor version in the image that it launches, if that is known.
	Kubelet string
}

// Target is the true state of an instance in a target group.
type Target struct {
	// TargetGroup is an ARN.
	TargetGroup string
	Instance    string
	Port        int
	// State is initial, healthy, unhealthy, unused or draining.
	State string
}

// Instances returns every instance there has been, in launch order.
func (s *Sim) Instances() []Instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]Instance, len(s.launched))
	for n, i := range s.launched {
		all[n] = i.unshared()
	}
	return all
}

// FindInstance returns the first of those that matches, which must only be looked at.
func (s *Sim) FindInstance(match func(*Instance) bool) (Instance, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.launched {
		if match(&i.Instance) {
			return i.unshared(), true
		}
	}
	return Instance{}, false
}

func (i Instance) unshared() Instance {
	i.Labels, i.Taints, i.EndedInTargets = maps.Clone(i.Labels), slices.Clone(i.Taints), slices.Clone(i.EndedInTargets)
	return i
}

// Groups returns every group, in order of creation.
func (s *Sim) Groups() []Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Group
	for _, g := range s.groups {
		all = append(all, s.truthOf(g))
	}
	return all
}

// Group returns the group with the given Auto Scaling or EKS name.
func (s *Sim) Group(name string) (Group, bool) {
	return find(s.Groups(), func(g Group) bool { return g.Name == name || g.NodeGroup == name })
}

func (s *Sim) truthOf(g *group) Group {
	truth := Group{
		Name: g.name, Min: g.min, Max: g.max, Desired: g.desired,
		Zones: slices.Clone(g.zones), Tags: map[string]string{},
		Suspended: slices.Clone(g.suspended), TargetGroups: slices.Clone(g.targetGroups),
		Rolling: g.activeRefresh() != nil, Scheduled: g.trueSchedule(),
	}
	for _, t := range g.tags {
		truth.Tags[t.key] = t.value
	}
	for _, i := range s.members(g) {
		truth.Members = append(truth.Members, i.ID)
	}
	launches := g.template
	if g.mixed != nil {
		launches = g.mixed.LaunchTemplate.LaunchTemplateSpecification
	}
	if choice, err := s.resolveSpec(launches); err == nil {
		truth.Kubelet = s.kubelets[aws.ToString(choice.data().ImageId)]
	}
	if n := s.nodeGroupOf(g); n != nil {
		truth.Cluster, truth.NodeGroup = n.cluster, n.name
		truth.Rolling = truth.Rolling || n.rolling()
	}
	return truth
}

// Targets returns every registered or draining target.
func (s *Sim) Targets() []Target {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Target
	for _, tg := range s.targetGroups {
		for _, t := range tg.targets {
			health, _ := s.health(tg, t)
			all = append(all, Target{TargetGroup: tg.arn, Instance: t.id, Port: t.port, State: string(health)})
		}
	}
	return all
}
