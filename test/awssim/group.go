package awssim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

type group struct {
	name, arn         string
	created           time.Time
	min, max, desired int
	zones             []string
	// One of template and mixed is set.
	template     *asgtypes.LaunchTemplateSpecification
	mixed        *asgtypes.MixedInstancesPolicy
	settings     groupSettings
	tags         []groupTag
	suspended    []string
	targetGroups []string
	protectNew   bool
	hooks        []hook
	warm         *warmPool
	deleting     bool
	// goneAt is the earliest that a deleted group disappears.
	goneAt time.Time
	// activities only grows.
	activities []activity
	refreshes  []*refresh
	// scheduled is sorted by time.
	scheduled []ScheduledAction
	// launches holds the replies to LaunchInstances, for a repeated token.
	launches []autoscaling.LaunchInstancesOutput

	reviewAt time.Time
	// replacing is why the group has launched an instance too many, to end another.
	replacing End
	// repurchasing is set from a change of the spot share until the members match it.
	repurchasing bool
	launchError  string
}

// groupSettings are stored and described. Only HealthCheckType changes any behaviour.
type groupSettings struct {
	CapacityRebalance      *bool    `json:",omitempty"`
	DefaultCooldown        *int32   `json:",omitempty"`
	DefaultInstanceWarmup  *int32   `json:",omitempty"`
	HealthCheckGracePeriod *int32   `json:",omitempty"`
	HealthCheckType        *string  `json:",omitempty"`
	VPCZoneIdentifier      *string  `json:",omitempty"`
	TerminationPolicies    []string `json:",omitempty"`
}

type groupTag struct {
	key, value string
	propagate  bool
}

type activity struct {
	id, description, cause string
	start, end             time.Time
	// instance is what it launches or terminates. Without one, failure says why not.
	instance, failure string
	terminates        bool
}

func (g *group) isSuspended(process string) bool { return slices.Contains(g.suspended, process) }

func (s *Sim) addGroup(g *group) {
	g.created = s.now
	g.arn = s.arn(ServiceAutoScaling, "autoScalingGroup:"+s.newUUID()+":autoScalingGroupName/"+g.name)
	g.settings.DefaultCooldown = cmp.Or(g.settings.DefaultCooldown, new(int32(300)))
	g.settings.HealthCheckGracePeriod = cmp.Or(g.settings.HealthCheckGracePeriod, new(int32(0)))
	g.settings.HealthCheckType = cmp.Or(g.settings.HealthCheckType, new("EC2"))
	if g.settings.TerminationPolicies == nil {
		g.settings.TerminationPolicies = []string{"Default"}
	}
	s.groups = append(s.groups, g)
	s.reviewSoon(g)
}

// reviewSoon makes a group, if there is one, look at itself once it has had time to react.
func (s *Sim) reviewSoon(g *group) {
	if g == nil {
		return
	}
	g.reviewAt = earliest(g.reviewAt, s.now.Add(s.config.ReactionTime))
	if n := s.nodeGroupOf(g); n != nil && (n.min != g.min || n.max != g.max || n.desired != g.desired) {
		n.syncAt = earliest(n.syncAt, s.now.Add(s.config.BootTime))
	}
}

// review does what Auto Scaling does by itself.
func (s *Sim) review(g *group) {
	if g.deleting {
		if !s.due(g.goneAt) {
			g.reviewAt = g.goneAt
		} else if len(s.members(g))+len(s.pooled(g)) == 0 {
			s.groups = without(s.groups, g)
		}
		return
	}
	s.replaceDead(g)
	s.continueRefresh(g)
	s.scaleOut(g)
	s.scaleIn(g)
	s.repurchase(g)
	s.rebalance(g)
	s.tendPool(g)
}

// deleteGroup ends every instance, and waits for no hook.
func (s *Sim) deleteGroup(g *group, end End) {
	g.deleting, g.goneAt, g.min, g.max, g.desired, g.hooks = true, s.now.Add(s.config.TerminateTime), 0, 0, 0, nil
	for _, i := range s.members(g) {
		if i.counts() {
			s.retire(g, i, end)
		} else if i.Lifecycle == LifecycleTerminatingWait {
			s.proceed(i)
		}
	}
	s.shrinkPool(g, 0)
	s.reviewSoon(g)
}

func (s *Sim) counted(g *group) []*instance { return where(s.members(g), (*instance).counts) }

func capacity(instances []*instance) int {
	total := 0
	for _, i := range instances {
		total += i.Weight
	}
	return total
}

func (s *Sim) replaceDead(g *group) {
	for _, i := range s.counted(g) {
		if (!i.up() || i.Impaired || s.failsBalancerCheck(g, i)) && !g.isSuspended("HealthCheck") {
			i.unhealthy = true
		}
		if i.unhealthy && !g.isSuspended("ReplaceUnhealthy") && !g.isSuspended("Terminate") {
			s.retire(g, i, EndFailure)
		}
	}
}

// failsBalancerCheck takes the worst reading of the guide: a member that is out of one of its group's target groups is unhealthy.
func (s *Sim) failsBalancerCheck(g *group, i *instance) bool {
	return strings.Contains(*g.settings.HealthCheckType, "ELB") && i.Lifecycle == LifecycleInService && slices.ContainsFunc(g.targetGroups, func(arn string) bool {
		tg := s.targetGroup(arn)
		return tg != nil && tg.target(i.ID, tg.port) == nil
	})
}

func (s *Sim) scaleOut(g *group) {
	for capacity(s.counted(g)) < g.desired {
		const cause = "an instance was started in response to a difference between desired and actual capacity"
		if !s.drawFromPool(g, cause) && s.launch(g, s.emptiestZone(g), cause) == nil {
			return
		}
	}
}

// launch starts one instance if it can.
func (s *Sim) launch(g *group, zone, cause string) (i *instance) {
	if g.isSuspended("Launch") {
		return nil
	}
	choice, err := s.chooseLaunch(g)
	failure := g.launchError
	if err != nil {
		failure = err.Error()
	}
	a := activity{id: s.newUUID(), cause: cause, start: s.now, end: s.now}
	if failure != "" {
		a.failure = failure + ". Launching EC2 instance failed."
		a.description = "Launching a new EC2 instance.  Status Reason: " + a.failure
		g.reviewAt = earliest(g.reviewAt, s.now.Add(s.config.BootTime))
	} else {
		i = s.startInstance(g, zone, choice, s.now)
		a.instance, a.description, a.end = i.ID, "Launching a new EC2 instance: "+i.ID, i.runningAt
	}
	g.activities = append(g.activities, a)
	return i
}

func zoneLoads(instances []*instance) map[string]int {
	loads := map[string]int{}
	for _, i := range instances {
		loads[i.Zone] += i.Weight
	}
	return loads
}

func (s *Sim) emptiestZone(g *group) string { return emptiest(g.zones, s.counted(g)) }

func emptiest(zones []string, instances []*instance) string {
	loads := zoneLoads(instances)
	return slices.MinFunc(zones, func(a, b string) int { return loads[a] - loads[b] })
}
