package kubemodel

import "slices"

func (c *Cluster) runScheduler() {
	for _, p := range c.pods {
		if p.Node == "" && !p.Terminating() {
			c.schedule(p)
		}
	}
}

// schedule binds a pod if it can: to an untainted node first, and then where the workload has fewest. A critical pod may preempt.
func (c *Cluster) schedule(p *pod) {
	w := p.of
	siblings := slices.DeleteFunc(slices.Clone(c.pods), func(other *pod) bool {
		return other.of != w || other.Terminating() || other.Finished || other.template != p.template
	})
	cost := func(n *node) int {
		if w.repelled(n, "PreferNoSchedule") {
			return count(siblings, n) + w.Replicas + 1
		}
		return count(siblings, n)
	}
	var best, full *node
	for _, n := range c.nodes {
		switch {
		case !n.Ready || n.Cordoned || !w.selects(&n.Node) || w.repelled(n, "NoSchedule") || (p.disk != nil && !p.disk.reachedFrom(&n.Node)):
		case w.MilliCPU > 0 && c.requested(n)+w.MilliCPU > n.Allocatable.MilliCPU:
			full = n
		case best == nil || cost(n) < cost(best):
			best = n
		}
	}
	switch {
	case best != nil:
		c.bind(p, best.Name)
	case full != nil && p.Critical:
		if victim := first(c.pods, func(other *pod) bool { return other.Node == full.Name && other.Workload() && !other.Critical }); victim != nil {
			c.terminate(victim)
		}
	default:
		c.provision(w)
	}
}

func (c *Cluster) requested(n *node) (milliCPU int64) {
	for _, p := range c.pods {
		if p.Node == n.Name && !p.Finished {
			milliCPU += p.Needs.Requests.MilliCPU
		}
	}
	return milliCPU
}
