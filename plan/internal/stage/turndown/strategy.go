package turndown

import (
	"fmt"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

var (
	// nightTaint has our name for its value, which is how we know it for ours.
	nightTaint        = world.Taint{Key: snapshot.NightTaint, Value: "nodetide", Effect: "NoSchedule"}
	controlPlaneTaint = world.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"}
)

// strategist chooses where the daemon spends the night.
type strategist struct {
	*night
	nightNodeFinder *nightNodeFinder
	scaler          *scaler
}

// daemons returns nodetide's own workloads that have a pod on this Turndown's machines. One that is ending counts, since the pod then needs another.
func (n *night) daemons() (daemons []*app) {
	for _, a := range n.index.apps {
		if n.daemon(a) && slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return n.covers(p.On) }) {
			daemons = append(daemons, a)
		}
	}
	return daemons
}

// daemonRuns reports whether nodetide has a pod on such a machine.
func (n *night) daemonRuns(on func(*snapshot.Machine) bool) bool {
	return slices.ContainsFunc(n.index.apps, func(a *app) bool {
		return n.daemon(a) && slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return on(p.On) })
	})
}

func allFit(apps []*app, m *snapshot.Machine, more ...world.Taint) bool {
	return !slices.ContainsFunc(apps, func(a *app) bool { return !a.fits(m.Node, more...) })
}

// chooseStrategy returns the strategy for this night and why, or why there must be no sleep.
func (s *strategist) chooseStrategy() (strategy spec.TurndownStrategy, why, refusal string) {
	if at := slices.IndexFunc(s.machines, func(m *snapshot.Machine) bool { return m.Elastic }); at >= 0 && len(s.pools) == 0 {
		why = "since only workloads sleep on " + s.machines[at].Owner + ", and only those that no other tool would scale up again"
		if s.spec.Strategy == spec.TurndownZero {
			refusal = "strategy zero, but nodetide ends none of the nodes of " + s.machines[at].Owner + "; use strategy auto"
		}
		return spec.TurndownExternal, why, refusal
	}
	daemons := s.daemons()
	for _, pod := range s.index.bare {
		if (s.labelledDaemon(pod.Namespace, pod.Labels) || pod.PodRef == s.World.Self.Pod) && pod.Owner.Kind != "Job" && s.covers(pod.On) {
			return "", "", fmt.Sprintf("nodetide's pod %s is not of a Deployment or StatefulSet, so it would not come back", pod.PodRef)
		}
	}
	onControl := slices.ContainsFunc(s.awake(), func(m *snapshot.Machine) bool { return m.ControlPlane() && allFit(daemons, m) })
	strategy, why = s.spec.Strategy, "as the manifest says"
	if strategy == spec.TurndownAuto {
		switch {
		case len(daemons) == 0 && (!onControl || !s.daemonRuns((*snapshot.Machine).ControlPlane)):
			strategy, why = spec.TurndownExternal, "since nodetide does not run on these groups"
		case onControl:
			strategy, why = spec.TurndownStandard, "since nodetide can run on a control-plane node"
		default:
			strategy, why = spec.TurndownMasterless, "since there is no control-plane node that nodetide can run on"
		}
	}
	return strategy, why, s.refuse(strategy, daemons, onControl)
}

func (s *strategist) refuse(strategy spec.TurndownStrategy, daemons []*app, onControl bool) string {
	if refusal := s.refuseGroups(strategy); refusal != "" {
		return refusal
	}
	switch strategy {
	case spec.TurndownExternal:
		if len(daemons) > 0 {
			return fmt.Sprintf("strategy external, but %s runs on these groups and could not wake them; use strategy auto", daemons[0].Ref)
		}
	case spec.TurndownStandard:
		if !onControl {
			return "strategy standard, but there is no Ready control-plane node that nodetide can run on; let its pods tolerate " + controlPlaneTaint.Key
		}
	case spec.TurndownZero:
		if s.times.asleep && s.times.wakeAt.IsZero() {
			return "strategy zero, but the schedule never wakes, so nothing would bring nodetide back"
		}
		for _, a := range s.index.apps {
			if len(daemons) > 0 && a.dns() && s.scaler.livesHere(a) && !a.Tolerates(nightTaint) {
				return fmt.Sprintf("%s could not follow nodetide onto its last node; let its pods tolerate %s", a.Ref, snapshot.NightTaint)
			}
		}
		for _, hook := range s.World.Cluster.Extras.Webhooks {
			if hook.GatesState {
				return fmt.Sprintf("webhook %s must admit nodetide's own writes, so it cannot go before nodetide does; use strategy masterless", hook.Name)
			}
			if hook.GatesItself {
				return fmt.Sprintf("webhook %s must admit its own pods, so with no node nothing could start again; exempt namespace %s from it", hook.Name, hook.Namespace)
			}
		}
	}
	if (strategy == spec.TurndownMasterless || strategy == spec.TurndownZero) && len(daemons) > 0 && s.nightNodeFinder.foundNode(daemons) == nil && s.nightNodeFinder.borrowable(daemons) == nil {
		return fmt.Sprintf("%s could run on no host; let its pods tolerate %s, and run on a node of a group that replaces a lost one at night, which a NodePool without replicas does not", daemons[0].Ref, snapshot.NightTaint)
	}
	return ""
}

// refuseGroups names a group that could not sleep, or not wake.
func (s *strategist) refuseGroups(strategy spec.TurndownStrategy) string {
	for _, pool := range s.pools {
		processes := pool.Can.Processes
		for _, process := range []world.Process{processes.Launch, processes.Schedule} {
			if pool.Suspends(process) {
				return fmt.Sprintf("group %s has %s suspended, so it might not come back; resume that", pool.Name, process)
			}
		}
		if strategy == spec.TurndownZero && processes.Schedule == "" {
			return fmt.Sprintf("strategy zero, but only nodetide can wake group %s; use strategy masterless", pool.Name)
		}
	}
	if name, found := s.staticNodePool(); found {
		return fmt.Sprintf("NodePool %s has spec.replicas, so no limit stops it; name it in a NodeGroup of provider karpenter", name)
	}
	return ""
}

// describeStrategy says in every plan how the daemon will spend the night.
func (s *strategist) describeStrategy() {
	if read := s.World.Cluster.Extras.SleepRead; !read.Known() || !s.World.Cloud.Read.Known() {
		return
	}
	for _, m := range s.machines {
		if !s.sleeping[m] {
			s.sleeping[m] = true
			defer delete(s.sleeping, m)
		}
	}
	if strategy, why, refusal := s.chooseStrategy(); refusal != "" {
		s.wants.Note("Turndown %s will refuse to sleep: %s", s.name, refusal)
	} else {
		s.wants.Note("Turndown %s will use strategy %s, %s", s.name, strategy, why)
	}
}

func (s *strategist) refusal(detail string) {
	s.wants.Add(s.change(report.TopicSleep, report.Update, s.object(), s.times.why).With(report.Refuse("%s", detail)))
}

// staticNodePool returns the first of the NodePools that has a fixed number of nodes, and so takes no limit on its processors.
func (s *strategist) staticNodePool() (name string, found bool) {
	for _, name := range s.bareNodePools() {
		if s.World.Cluster.Extras.Objects[snapshot.NodePool(name)].Replicated {
			return name, true
		}
	}
	return "", false
}
