package disruption

import (
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/fit"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// autoscalers is what may add nodes for pods that wait.
type autoscalers struct {
	karpenter bool
	// pools are those that cluster-autoscaler could enlarge.
	pools []*snapshot.Pool
}

// autoscalerMakesRoom reports whether some autoscaler is likely to add a node for the pod.
func (p *placer) autoscalerMakesRoom(misfit *fit.Misfit) bool {
	c := p.capacity()
	if c.autoscalers == nil {
		c.autoscalers = p.findAutoscalers()
	}
	// What Karpenter may launch is beyond us.
	return c.autoscalers.karpenter || slices.ContainsFunc(c.autoscalers.pools, func(pool *snapshot.Pool) bool {
		// cluster-autoscaler cannot choose the zone.
		for zone := range max(1, len(pool.Group.Zones)) {
			if c.Known(pool) && !c.Addition(pool, zone).Takes(misfit.Pod) {
				return false
			}
		}
		return true
	})
}

func (p *placer) findAutoscalers() *autoscalers {
	runs := func(program string) bool {
		return slices.ContainsFunc(p.World.Cluster.Extras.Workloads, func(w *world.Workload) bool {
			names := []string{w.Ref.Name, w.PodLabels["app"], w.PodLabels["app.kubernetes.io/name"]}
			return w.Ready > 0 && slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, program) })
		})
	}
	found, clusterAutoscaler := &autoscalers{karpenter: runs("karpenter")}, runs("cluster-autoscaler")
	p.eachGroup(func(g *group) {
		most := g.Group.Size.Max
		if bounds, ok := p.wants.Bounds[g.Pool]; ok {
			most = bounds.Max
		}
		_, tagged := g.Group.Tags["k8s.io/cluster-autoscaler/enabled"]
		switch {
		case g.Group.Size.Desired >= most || p.Resting(g.Pool):
		case g.Group.Sizing == world.OnDemand:
			found.karpenter = found.karpenter || g.Group.LaunchError == ""
		case g.Group.Sizing == world.Limited && (clusterAutoscaler || g.Group.Autoscaled || (tagged && !g.Can.TagsForAutoscaler)):
			found.pools = append(found.pools, g.Pool)
		}
	})
	return found
}
