package awssim

import (
	"slices"
	"time"
)

const (
	onLaunch    = "autoscaling:EC2_INSTANCE_LAUNCHING"
	onTerminate = "autoscaling:EC2_INSTANCE_TERMINATING"

	resultContinue = "CONTINUE"
	resultAbandon  = "ABANDON"
)

type hook struct {
	name, transition, result string
	heartbeat                time.Duration
	target, role, metadata   string
}

func (h hook) globalTimeout() time.Duration { return min(48*time.Hour, 100*h.heartbeat) }

// action is one hook's hold on one instance.
type action struct {
	hook
	token           string
	start, deadline time.Time
}

func (g *group) hooksOn(transition string) []hook {
	return where(g.hooks, func(h hook) bool { return h.transition == transition })
}

// hold makes an instance wait for all of a transition's hooks, or lets it go on if there are none.
func (s *Sim) hold(i *instance, transition string) {
	g := s.group(i.Group)
	i.Lifecycle, i.actions = LifecyclePendingWait, nil
	if transition == onTerminate {
		i.Lifecycle = LifecycleTerminatingWait
	}
	for _, h := range g.hooksOn(transition) {
		a := action{h, s.newUUID(), s.now, s.now.Add(h.heartbeat)}
		if h == eksHook {
			a.deadline = s.eksLetsGo(i)
		}
		i.actions = append(i.actions, a)
		s.announceAction(i, a)
	}
	if len(i.actions) == 0 {
		s.proceed(i)
	}
}

// complete ends an action. ABANDON ends a launching instance, and skips a terminating one's other hooks.
func (s *Sim) complete(i *instance, a action, result string) {
	i.actions = where(i.actions, func(other action) bool { return other.token != a.token })
	switch {
	case result == resultAbandon && i.launching():
		s.retire(s.group(i.Group), i, EndAbandoned)
	case result == resultAbandon || len(i.actions) == 0:
		s.proceed(i)
	}
}

func (s *Sim) proceed(i *instance) {
	i.actions = nil
	switch {
	case i.launching():
		s.enterService(i)
	case i.State == Terminated:
		s.leaveGroup(i)
	default:
		i.Lifecycle, i.shutdownAt = LifecycleTerminatingProceed, s.now
	}
}

func (s *Sim) advanceHooks(i *instance) {
	if s.due(i.holdAt) {
		i.holdAt = time.Time{}
		s.hold(i, onTerminate)
	}
	for _, a := range i.actions {
		if s.due(a.deadline) && slices.Contains(i.actions, a) {
			s.complete(i, a, a.result)
		}
	}
}
