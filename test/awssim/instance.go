package awssim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// terminatedListedFor is how long EC2 goes on describing a terminated instance.
const terminatedListedFor = time.Hour

type instance struct {
	Instance
	templateID, templateName string
	tags                     map[string]string
	firewalls                []string
	profile                  string
	weighted                 bool
	unhealthy, silent        bool

	boot bootstrap
	// imageBehaviour is what the kubelet does once it is let in.
	imageBehaviour ImageBehaviour
	// actions are the hooks that hold it.
	actions []action
	reclaim End

	// The kubelet next tries to register at joinAt, and termination hooks take hold at holdAt.
	runningAt, joinAt, holdAt, shutdownAt, terminatedAt time.Time
	// settleAt is when it takes on the state of its warm pool.
	settleAt time.Time
}

func (i *instance) member() bool { return i.Lifecycle != "" && !i.Warm() }

func (i *instance) launching() bool {
	return i.Lifecycle == LifecyclePending || i.Lifecycle == LifecyclePendingWait
}

func (i *instance) terminating() bool { return strings.Contains(string(i.Lifecycle), "Terminating") }

// counts reports whether the instance is part of its group's capacity.
func (i *instance) counts() bool { return i.launching() || i.Lifecycle == LifecycleInService }

func (i *instance) up() bool { return i.State == Pending || i.State == Running }

func (i *instance) alive() bool { return i.up() || i.State == Stopped }

func (i *instance) nextEvent() time.Time {
	next := i.holdAt
	for _, a := range i.actions {
		next = earliest(next, a.deadline)
	}
	switch i.State {
	case Terminated:
		return earliest(next, i.terminatedAt.Add(terminatedListedFor))
	case ShuttingDown:
		return earliest(next, i.terminatedAt)
	case Pending:
		next = earliest(next, i.runningAt)
	case Running:
		next = earliest(next, earliest(i.joinAt, i.settleAt))
	}
	return earliest(next, earliest(i.shutdownAt, i.ReclaimAt))
}

// startInstance creates a machine that was launched at the given time.
func (s *Sim) startInstance(g *group, zone string, choice launchChoice, at time.Time) *instance {
	serial := len(s.launched)
	ip := fmt.Sprintf("10.%d.%d.%d", serial/250/256, serial/250%256, serial%250+4)
	i := &instance{
		Instance: Instance{
			ID: s.newID("i"), Group: g.name, Zone: zone, Type: choice.instanceType, Image: choice.image,
			TemplateVersion: choice.version, Weight: max(choice.weight, 1), LaunchedAt: at,
			PrivateDNSName: s.privateName(ip), PrivateIP: ip,
			State: Pending, Lifecycle: LifecyclePending, Protected: g.protectNew, Spot: choice.spot,
		},
		templateID: choice.template.id, templateName: choice.template.name, weighted: choice.weight > 0,
		tags: instanceTags(g, choice), firewalls: choice.data().SecurityGroupIds, imageBehaviour: s.images[choice.image],
		runningAt: at.Add(s.config.BootTime / 3), joinAt: at.Add(s.config.BootTime),
	}
	s.configureKubelet(i, s.nodeGroupOf(g), choice.data())
	s.instances = append(s.instances, i)
	s.launched = append(s.launched, i)
	return i
}

func (s *Sim) privateName(ip string) string {
	domain := s.config.Region + ".compute.internal"
	if s.config.Region == "us-east-1" {
		domain = "ec2.internal"
	}
	return "ip-" + strings.ReplaceAll(ip, ".", "-") + "." + domain
}

func (s *Sim) advanceInstances() {
	for _, i := range s.instances {
		s.advanceHooks(i)
		if i.alive() && s.due(i.ReclaimAt) {
			s.noteEnd(i, i.reclaim)
			s.shutDown(i)
		}
		if i.alive() && s.due(i.shutdownAt) {
			s.shutDown(i)
		}
		if i.State == Pending && s.due(i.runningAt) {
			s.run(i)
		}
		if i.State == Running && s.due(i.settleAt) {
			i.settleAt = (time.Time{})
			if i.Lifecycle == LifecycleWarmedPending {
				s.settleInPool(i)
			}
		}
		if i.State == ShuttingDown && s.due(i.terminatedAt) {
			s.finish(i)
		}
	}
	s.instances = slices.DeleteFunc(s.instances, func(i *instance) bool {
		if i.State != Terminated || !s.due(i.terminatedAt.Add(terminatedListedFor)) {
			return false
		}
		s.leaveGroup(i)
		return true
	})
}

func (s *Sim) run(i *instance) {
	i.State = Running
	if i.Lifecycle == LifecyclePending {
		s.hold(i, onLaunch)
	}
}

func (s *Sim) enterService(i *instance) {
	i.Lifecycle = LifecycleInService
	g := s.group(i.Group)
	if !g.isSuspended("AddToLoadBalancer") {
		s.joinTargetGroups(i, g.targetGroups)
	}
	s.reviewSoon(g)
}

// noteEnd records the first cause of an instance's end.
func (s *Sim) noteEnd(i *instance, end End) {
	if i.End != "" {
		return
	}
	i.End, i.EndedAt = end, s.now
	for _, tg := range s.targetGroups {
		if slices.ContainsFunc(tg.targets, func(t target) bool { return t.id == i.ID || t.id == i.PrivateIP }) {
			i.EndedInTargets = append(i.EndedInTargets, tg.arn)
		}
	}
}

// shutDown stops a machine. Its group, if it did not ask for that, notices later.
func (s *Sim) shutDown(i *instance) {
	i.State, i.terminatedAt = ShuttingDown, s.now.Add(s.config.TerminateTime)
	s.reviewSoon(s.group(i.Group))
}

func (s *Sim) finish(i *instance) {
	i.State, i.terminatedAt = Terminated, s.now
	for _, tg := range s.targetGroups {
		tg.targets = slices.DeleteFunc(tg.targets, func(t target) bool { return t.id == i.ID })
	}
	if i.Warm() || i.terminating() && i.holdAt.IsZero() && len(i.actions) == 0 {
		s.leaveGroup(i)
	}
	s.reviewSoon(s.group(i.Group))
}

func (s *Sim) leaveGroup(i *instance) {
	if i.Lifecycle != "" {
		i.Lifecycle, i.actions, i.holdAt = "", nil, time.Time{}
		s.reviewSoon(s.group(i.Group))
	}
}
