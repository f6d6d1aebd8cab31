package kubemodel

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
)

const usualGrace, handOverTime = 30 * time.Second, 40 * time.Second

type pod struct {
	world.Pod
	of       *Workload
	template int
	stopAt   time.Time
	goneAt   time.Time
	boundAt  time.Time
	disk     *Disk
	// askedAt is when its operator learnt that it is to go, and handedOver is set once it may.
	askedAt    time.Time
	handedOver bool
}

type attachment struct {
	node, volume string
	user         *pod
}

func (c *Cluster) terminate(p *pod) {
	if !p.Terminating() {
		p.DeleteBy, p.stopAt = c.stamp().Add(max(usualGrace, p.of.StopTime+time.Second)), c.now().Add(p.of.StopTime)
		c.bump()
	}
}

func (c *Cluster) runPods() {
	for _, p := range c.pods {
		c.runPod(p, c.node(p.Node))
	}
	c.pods = slices.DeleteFunc(c.pods, func(p *pod) bool { return !p.goneAt.IsZero() })
}

func (c *Cluster) runPod(p *pod, n *node) {
	if n != nil && n.Cordoned && p.of.Operator == OnCordon {
		p.askedAt = cmp.Or(p.askedAt, c.now())
	}
	if !p.askedAt.IsZero() && !p.handedOver && c.due(p.askedAt.Add(handOverTime)) {
		p.handedOver = true
		c.bump()
	}
	broken := p.of.Broken || (n != nil && n.image != "" && n.image == p.of.FailsOn)
	switch {
	case p.Node == "" && !p.Terminating():
	case n == nil, p.Terminating() && n.silentSince.IsZero() && c.due(p.stopAt):
		p.goneAt = c.now()
		c.bump()
	case p.Finished:
	case !n.Ready && p.Ready:
		p.Ready = false
		c.bump()
	case !n.Ready:
		if p.Workload() && c.due(n.ReadySince.Add(p.tolerance(n))) {
			c.terminate(p)
		}
	case !p.Ready && !p.Terminating() && n.silentSince.IsZero() && (p.Pending || !broken) && c.due(p.boundAt.Add(p.of.StartTime)):
		p.Pending, p.Ready = false, !broken
		c.bump()
	}
}

func (c *Cluster) runVolumes() {
	c.volumes = slices.DeleteFunc(c.volumes, func(a *attachment) bool {
		detached := c.node(a.node) == nil || (!a.user.goneAt.IsZero() && c.due(a.user.goneAt.Add(a.user.of.DetachTime)))
		if detached {
			c.bump()
		}
		return detached
	})
}
