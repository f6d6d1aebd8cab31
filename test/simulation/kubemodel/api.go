package kubemodel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

var errReplyLost = errors.New("connection reset by peer")

// Do carries out one op, as the Kubernetes adapter and the API server do between them.
func (c *Cluster) Do(_ context.Context, o op.ClusterOp) (err error) {
	switch o := o.(type) {
	case op.ConfirmDrained:
		return c.confirmDrained(o)
	case op.ConfirmUnready:
		if n := c.node(o.Node); n != nil && n.Ready {
			return op.Stale("node %s is Ready", o.Node)
		}
		return nil
	case op.PatchNode:
		err = c.patchNode(o)
	case op.DeleteNode:
		if n := c.node(o.Name); n != nil && n.UID != o.UID {
			return op.Stale("node %s has another UID", o.Name)
		}
		c.DeleteNode(o.Name)
	case op.Evict:
		err = c.removePod(o.Pod, o.UID, c.evictable)
	case op.SignalEviction:
		// Any answer will do.
		_ = c.removePod(o.Pod, o.UID, c.evictable)
	case op.SetReleased:
		c.setReleased(o)
	case op.DeletePod:
		err = c.removePod(o.Pod, o.UID, func(*pod) bool { return true })
	case op.SetPodTolerations:
		err = c.setPodTolerations(o)
	case op.KeepOutput:
		c.Output = o.Text
	case op.StartJob:
		c.startJob(o)
	case op.Scale:
		err = c.scale(o)
	case op.SetToleration:
		err = c.setToleration(o)
	case op.SetLimits:
		err = c.setLimits(o)
	case op.SetCertSANs, op.SetEndpoint, op.SetDiscovery, op.PointClient, op.Restart, op.SetExtraArgs, op.SetKubeletConfig:
		err = c.editKubeadm(o)
	case op.Reconnect:
		c.Server = o.Server
	default:
		err = op.Reject(fmt.Errorf("the model cannot %s", o))
	}
	if err != nil {
		return err
	}
	return c.wrote(o.String())
}

func (c *Cluster) wrote(what string) error {
	c.OnWrite(what)
	if c.LoseReply() {
		return errReplyLost
	}
	return nil
}

func (c *Cluster) patchNode(o op.PatchNode) error {
	n := c.node(o.Name)
	if n == nil || n.Version != o.Version {
		return op.Stale("node %s has changed", o.Name)
	}
	if n.Deleting() && len(o.AddFinalizers) > 0 {
		return op.Reject(errors.New("no new finalizers can be added if the object is being deleted"))
	}
	c.EditNode(o.Name, func(n *world.Node) {
		if o.Cordoned != nil {
			n.Cordoned = *o.Cordoned
		}
		n.Labels, n.Annotations, n.Finalizers = o.Labels.Apply(n.Labels), o.Annotations.Apply(n.Annotations), o.Finalizers(n.Finalizers)
		n.Taints = append(slices.DeleteFunc(n.Taints, func(t world.Taint) bool { return slices.Contains(o.RemoveTaints, t.Key) }), o.AddTaints...)
	})
	return nil
}

func (c *Cluster) removePod(ref world.PodRef, uid string, allowed func(*pod) bool) error {
	p := first(c.pods, func(p *pod) bool { return p.PodRef == ref })
	switch {
	case p == nil:
	case p.UID != uid:
		return op.Stale("pod %s has another UID", ref)
	case p.Terminating():
	case !allowed(p):
		if p.of.Operator == OnEviction {
			p.askedAt = cmp.Or(p.askedAt, c.now())
		}
		return op.Stale("evicting pod %s would violate its disruption budget", ref)
	default:
		p.of.Removed++
		c.terminate(p)
	}
	return nil
}

func (c *Cluster) setReleased(o op.SetReleased) {
	if p := first(c.pods, func(p *pod) bool { return p.UID == o.UID }); p != nil && p.Released != o.Released {
		p.Released = o.Released
		c.bump()
	}
}

func (c *Cluster) evictable(p *pod) bool {
	if p.of.MinAvailable == 0 || p.Pending || p.Finished {
		return true
	}
	budget := c.budgetOf(p.of)
	return budget.Allowed > 0 || (!p.Ready && budget.Healthy >= budget.Needed)
}

func (c *Cluster) confirmDrained(o op.ConfirmDrained) error {
	if n := c.node(o.Node); n != nil && !n.Cordoned {
		return op.Stale("node %s is no longer cordoned", o.Node)
	}
	for _, p := range c.pods {
		if p.Node == o.Node && p.Workload() && !p.Terminating() && !slices.Contains(o.Except, p.UID) {
			return op.Stale("pod %s is still on node %s", p.PodRef, o.Node)
		}
	}
	return nil
}

// Announce records an Event.
func (c *Cluster) Announce(_ context.Context, event op.Event) error {
	c.Events = append(c.Events, event)
	return c.wrote("announce " + event.Reason)
}
