package kubemodel

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
)

// autoscalerTime is how often a HorizontalPodAutoscaler looks.
const autoscalerTime = 15 * time.Second

// declared is a workload as the tool that heals it knows it.
type declared struct {
	replicas  int
	tolerates []string
}

func (c *Cluster) runWorkloads() {
	if c.Leaderless {
		return
	}
	for _, w := range c.workloads {
		c.runOwners(w)
		var pods []*pod
		for _, p := range c.pods {
			if p.of == w && !p.Terminating() && (!p.Finished || w.daemon()) && !p.Released {
				pods = append(pods, p)
			}
		}
		switch w.Kind {
		case Deployment, StatefulSet:
			c.runReplicas(w, pods)
		case Job, CronJob:
			c.runJob(w, pods)
		case DaemonSet, Agent:
			for _, n := range c.nodes {
				if count(pods, n) == 0 && n.Ready && w.selects(&n.Node) && (!w.Intolerant || !w.repelled(n, "NoSchedule")) {
					c.Place(w, n.Name)
				}
			}
		case Bare, Finished, Static:
		}
	}
}

// runOwners is whatever else has a say in the workload's spec. An autoscaler leaves zero replicas alone.
func (c *Cluster) runOwners(w *Workload) {
	drifted := w.Replicas != w.declared.replicas || !slices.Equal(w.Tolerates, w.declared.tolerates)
	switch {
	case w.HealTime > 0 && drifted && c.due(w.editedAt.Add(w.HealTime)):
		c.Edit(w, func(w *Workload) { w.Replicas, w.Tolerates = w.declared.replicas, w.declared.tolerates })
	case w.Autoscaled > 0 && w.Replicas > 0 && w.Replicas != w.Autoscaled && c.due(w.editedAt.Add(autoscalerTime)):
		c.Edit(w, func(w *Workload) { w.Replicas = w.Autoscaled })
	}
}

// runReplicas ends a pod of an earlier template only once one of the current is Ready in its place.
func (c *Cluster) runReplicas(w *Workload, pods []*pod) {
	// The pods that serve are the last to be scaled away.
	slices.SortStableFunc(pods, func(a, b *pod) int { return cmp.Compare(b.worth(), a.worth()) })
	var current []*pod
	serving := 0
	for _, p := range pods {
		if p.template != w.template {
			continue
		}
		current = append(current, p)
		if len(current) > w.Replicas {
			c.terminate(p)
		} else if p.Ready {
			serving++
		}
	}
	for _, p := range pods {
		if p.template == w.template {
			continue
		}
		serving++
		if serving > w.Replicas {
			c.terminate(p)
		}
	}
	// A pod that has a volume is made again only once its predecessor is gone.
	if len(current) < w.Replicas && (len(w.disks) < w.Replicas || c.freeDisk(w) != nil) && c.admitsPod(w) {
		c.create(w)
	}
}

func (p *pod) worth() int {
	switch {
	case p.Ready:
		return 2
	case p.Node != "":
		return 1
	}
	return 0
}

func (c *Cluster) runJob(w *Workload, pods []*pod) {
	for _, p := range pods {
		if p.Ready && c.due(p.boundAt.Add(w.StartTime+w.RunTime)) {
			p.Ready, p.Finished = false, true
			w.Completed, w.runAt = w.Completed+1, c.now().Truncate(w.Every).Add(w.Every)
			c.bump()
		}
	}
	if wanted := (w.Kind == Job && w.Completed == 0) || (w.Kind == CronJob && w.Replicas > 0); wanted && len(pods) == 0 && c.due(w.runAt) && c.admitsPod(w) {
		c.create(w)
	}
}

func count(pods []*pod, n *node) (on int) {
	for _, p := range pods {
		if p.Node == n.Name {
			on++
		}
	}
	return on
}

func (w *Workload) selects(n *world.Node) bool {
	for key, value := range w.NodeSelector {
		if n.Labels[key] != value {
			return false
		}
	}
	return true
}

// repelled leaves a cordon to the scheduler, since every DaemonSet's pod tolerates its taint.
func (w *Workload) repelled(n *node, effect string) bool {
	return slices.ContainsFunc(n.Taints, func(t world.Taint) bool {
		return t.Effect == effect && t.Key != world.CordonTaint && !slices.Contains(w.Tolerates, t.Key)
	})
}
