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
	// hostTaint has our name for its value, which is how we know it for ours.
	hostTaint         = world.Taint{Key: snapshot.HostTaint, Value: "nodetide", Effect: "NoSchedule"}
	controlPlaneTaint = world.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: "NoSchedule"}
)

// daemons returns nodetide's own workloads that have a pod on this Turndown's machines.
func (n *night) daemons() (daemons []*app) {
	for _, a := range n.index.apps {
		if n.daemon(a) && slices.ContainsFunc(a.pods, func(p snapshot.Placed) bool { return n.covers(p.On) && alive(p.On) }) {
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

func (n *night) covers(m *snapshot.Machine) bool { return n.sleeping[m] && n.covered[m] }

// awake returns the nodes that serve and that no Turndown covers.
func (n *night) awake() []*snapshot.Machine {
	return slices.DeleteFunc(slices.Clone(n.Machines), func(m *snapshot.Machine) bool {
		return n.sleeping[m] || !m.Serving() || m.Virtual
	})
}

func allFit(apps []*app, m *snapshot.Machine, more ...world.Taint) bool {
	return !slices.ContainsFunc(apps, func(a *app) bool { return !a.fits(m.Node, more...) })
}

// chooseStrategy returns the strategy for this night and why, or why there must be no sleep.
func (n *night) chooseStrategy() (strategy spec.TurndownStrategy, why, refusal string) {
	daemons := n.daemons()
	for _, pod := range n.index.bare {
		if (n.labelledDaemon(pod.Namespace, pod.Labels) || pod.PodRef == n.World.Self.Pod) && pod.Owner.Kind != "Job" && n.covers(pod.On) {
			return "", "", fmt.Sprintf("nodetide's pod %s is not of a Deployment or StatefulSet, so it would not come back", pod.PodRef)
		}
	}
	onControl := slices.ContainsFunc(n.awake(), func(m *snapshot.Machine) bool { return m.ControlPlane() && allFit(daemons, m) })
	strategy, why = n.spec.Strategy, "as the manifest says"
	if strategy == spec.TurndownAuto {
		switch {
		case len(daemons) == 0 && (!onControl || !n.daemonRuns((*snapshot.Machine).ControlPlane)):
			strategy, why = spec.TurndownExternal, "since nodetide does not run on these groups"
		case onControl:
			strategy, why = spec.TurndownStandard, "since nodetide can run on a control-plane node"
		default:
			strategy, why = spec.TurndownMasterless, "since there is no control-plane node that nodetide can run on"
		}
	}
	return strategy, why, n.refuse(strategy, daemons, onControl)
}

func (n *night) refuse(strategy spec.TurndownStrategy, daemons []*app, onControl bool) string {
	for _, pool := range n.pools {
		if processes := pool.Can.Processes; pool.Suspends(processes.Schedule) || pool.Suspends(processes.Launch) {
			return fmt.Sprintf("group %s has %s or %s suspended, so it might not come back; resume those", pool.Name, processes.Launch, processes.Schedule)
		}
	}
	if name, found := n.staticNodePool(); found {
		return fmt.Sprintf("NodePool %s has spec.replicas, so no limit stops it; take it out of karpenterNodePools", name)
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
		if n.times.wakeAt.IsZero() {
			return "strategy zero, but the schedule never wakes, so nothing would bring nodetide back"
		}
		for _, a := range n.index.apps {
			if len(daemons) > 0 && a.dns() && n.livesHere(a) && !a.Tolerates(hostTaint) {
				return fmt.Sprintf("%s could not follow nodetide onto its last node; let its pods tolerate %s", a.Ref, snapshot.HostTaint)
			}
		}
		for _, hook := range n.World.Cluster.Extras.Webhooks {
			if hook.GatesState {
				return fmt.Sprintf("webhook %s must admit nodetide's own writes, so it cannot go before nodetide does; use strategy masterless", hook.Name)
			}
			if hook.GatesItself {
				return fmt.Sprintf("webhook %s must admit its own pods, so with no node nothing could start again; exempt namespace %s from it", hook.Name, hook.Namespace)
			}
		}
	}
	if (strategy == spec.TurndownMasterless || strategy == spec.TurndownZero) && len(daemons) > 0 && n.foundHost(daemons) == nil && n.borrowable(daemons) == nil {
		return fmt.Sprintf("%s could run on no host; let its pods tolerate %s, and run on a node of a cloud group", daemons[0].Ref, snapshot.HostTaint)
	}
	return ""
}

// describeStrategy says in every plan how the daemon will spend the night.
func (n *night) describeStrategy() {
	if read := n.World.Cluster.Extras.SleepRead; !read.Known() || !n.World.Cloud.Read.Known() {
		return
	}
	for _, m := range n.machines {
		if !n.sleeping[m] {
			n.sleeping[m] = true
			defer delete(n.sleeping, m)
		}
	}
	if strategy, why, refusal := n.chooseStrategy(); refusal != "" {
		n.wants.Note("Turndown %s will refuse to sleep: %s", n.name, refusal)
	} else {
		n.wants.Note("Turndown %s will use strategy %s, %s", n.name, strategy, why)
	}
}

func (n *night) refusal(detail string) {
	n.wants.Add(n.change("sleep", report.Update, n.object(), n.times.why).With(report.Refuse("%s", detail)))
}
