package kubemodel

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
)

const usualGrace, handOverTime = 30 * time.Second, 40 * time.Second

// failedPodBackoff is how long a DaemonSet leaves a failed pod in place. The real one grows from a second to 15 minutes.
const failedPodBackoff = 10 * time.Minute

type pod struct {
	world.Pod
	of       *Workload
	template int
	stopAt   time.Time
	goneAt   time.Time
	boundAt  time.Time
	// restartAt is when the kubelet of a machine that has rebooted comes to it. Until then its status is as it was.
	restartAt, restartedAt time.Time
	disk                   *Disk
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
	case p.Finished && p.of.daemon() && c.due(p.ReadySince().Add(failedPodBackoff)):
		c.terminate(p)
	case p.Finished:
	case !n.Ready && p.Ready:
		c.setReady(p, false)
	case !n.Ready:
		if p.Workload() && c.due(n.ReadySince.Add(p.tolerance(n))) {
			c.terminate(p)
		}
	case !n.silentSince.IsZero():
	case !p.restartAt.IsZero():
		if c.due(p.restartAt) {
			p.restartAt, p.restartedAt = time.Time{}, c.now()
			c.setReady(p, false)
		}
	case !p.Ready && !p.Terminating() && (p.Pending || !broken) && c.due(cmp.Or(p.restartedAt, p.boundAt).Add(p.of.StartTime)):
		p.Pending = false
		c.setReady(p, !broken)
	}
}

func (c *Cluster) setReady(p *pod, ready bool) {
	if p.Ready != ready {
		p.Ready, p.ReadyChanged = ready, c.now().Add(c.KubeletClock).Unix()
	}
	c.bump()
}

// ShutDownGracefully is a kubelet's graceful node shutdown, which leaves every pod but the static ones Failed.
func (c *Cluster) ShutDownGracefully(name string) {
	for _, p := range c.pods {
		if p.Node == name && !p.Static {
			p.Finished = true
			c.setReady(p, false)
		}
	}
}

// Rebooted is the start of a kubelet after a boot. It reports its Node first, and its pods once it has listed them.
func (c *Cluster) Rebooted(name, bootID string) {
	const listTime = 25 * time.Second
	c.EditNode(name, func(n *world.Node) { n.BootID = bootID })
	for _, p := range c.pods {
		if p.Node == name {
			p.restartAt = c.now().Add(listTime)
		}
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
