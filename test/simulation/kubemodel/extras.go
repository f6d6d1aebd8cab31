package kubemodel

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Webhook must admit every new pod outside kube-system and its own namespace.
type Webhook struct {
	// GatesState has it admit writes of ConfigMaps too, and GatesItself the pods of its own namespace.
	GatesState, GatesItself bool
}

var errWebhookDown = errors.New("failed calling webhook: no endpoints available")

// Follow starts to show workloads, webhooks, NodePools, Leases and what kubeadm keeps. Other custom resources, Events and aws-auth stay unknown.
func (c *Cluster) Follow(_ context.Context, query world.ClusterQuery) {
	if query.Sleep != c.query.Sleep || query.Kubeadm != c.query.Kubeadm || query.Deprecated != c.query.Deprecated || !slices.Equal(query.Objects, c.query.Objects) {
		c.query, c.factsAt = query, 0
	}
}

func (c *Cluster) extras() world.Extras {
	extras := world.Extras{Objects: map[state.ObjectRef]world.Object{}, Kubeadm: c.kubeadmFacts()}
	for _, asked := range c.query.Objects {
		if n := c.node(asked.Ref.Name); asked.Ref.Kind == "Lease" && n != nil {
			extras.Objects[asked.Ref] = world.Object{Read: world.Observed(), Exists: true, Status: n.renewed.Format(time.RFC3339Nano)}
		} else if asked.Ref.Kind == "Job" {
			extras.Objects[asked.Ref] = c.jobFacts(asked.Ref)
		} else if asked.Ref.Kind == "NodePool" {
			limits, exists := c.NodePools[asked.Ref.Name]
			extras.Objects[asked.Ref] = world.Object{Read: world.Observed(), Exists: exists, Status: limits, Original: c.NodePoolOriginals[asked.Ref.Name]}
		}
	}
	extras.Volumes, extras.WorkloadsRead = c.volumeFacts(), world.Observed()
	if c.query.Deprecated {
		extras.Deprecated = world.DeprecatedAPIs{Read: world.Observed(), APIs: c.Deprecated}
	}
	if c.query.Sleep {
		extras.SleepRead = world.Observed()
	}
	for _, w := range c.workloads {
		if w.Kind == Deployment || w.Kind == StatefulSet || (w.Kind == CronJob && c.query.Sleep) {
			extras.Workloads = append(extras.Workloads, c.factsOf(w))
		}
		if hook := w.Webhook; hook != nil && c.query.Sleep {
			extras.Webhooks = append(extras.Webhooks, world.Webhook{
				Name: w.Name, Namespace: w.Namespace, Service: w.Name, Selector: map[string]string{"app": w.Name}, GatesState: hook.GatesState, GatesItself: hook.GatesItself,
			})
		}
	}
	slices.SortFunc(extras.Workloads, func(a, b *world.Workload) int { return cmp.Compare(a.Ref.String(), b.Ref.String()) })
	return extras
}

func (w *Workload) ref() state.ObjectRef {
	ref := state.ObjectRef{APIVersion: "apps/v1", Kind: cmp.Or(string(w.Kind), "Deployment"), Namespace: w.Namespace, Name: w.Name}
	if w.Kind == CronJob {
		ref.APIVersion = "batch/v1"
	}
	return ref
}

func (c *Cluster) factsOf(w *Workload) *world.Workload {
	tolerates := w.Tolerates
	facts := &world.Workload{
		Ref: w.ref(), UID: w.UID(), Original: w.Original, Generation: w.generation, Labels: w.Labels, PodLabels: w.podLabels(), Replicas: w.Replicas, ManagedBy: w.ManagedBy,
		Surges: w.Kind == Deployment && !w.Recreate, DeletesClaims: w.DeletesClaims,
		Placement: world.Placement{RunsOn: w.selects, Tolerates: func(t world.Taint) bool { return slices.Contains(tolerates, t.Key) }},
	}
	if w.Kind != CronJob {
		facts.Ready = c.ReadyPods(w)
	}
	return facts
}

func (c *Cluster) workload(ref state.ObjectRef) *Workload {
	return first(c.workloads, func(w *Workload) bool { return w.ref() == ref })
}

func (c *Cluster) scale(o op.Scale) error {
	w := c.workload(o.Ref)
	if w == nil || w.UID() != o.UID || w.generation != o.Generation {
		return op.Stale("%s has changed", o.Ref)
	}
	w.Original = o.Original
	c.bump()
	if w.Replicas != o.Replicas {
		c.Edit(w, func(w *Workload) { w.Replicas = o.Replicas })
	}
	if w.DeletesClaims {
		w.disks = w.disks[:min(len(w.disks), w.Replicas)]
	}
	return nil
}

func (c *Cluster) setToleration(o op.SetToleration) error {
	w := c.workload(o.Ref)
	if w == nil {
		return op.Stale("%s is gone", o.Ref)
	}
	tolerates := slices.DeleteFunc(slices.Clone(w.Tolerates), func(key string) bool { return key == o.Taint.Key })
	if o.Present {
		tolerates = append(tolerates, o.Taint.Key)
	}
	w.Original = o.Original
	c.bump()
	if len(tolerates) != len(w.Tolerates) {
		c.Edit(w, func(w *Workload) { w.Tolerates = tolerates })
	}
	return nil
}

// refused reports whether a webhook that is down has to admit something.
func (c *Cluster) refused(sees func(hook *Workload) bool) bool {
	return slices.ContainsFunc(c.workloads, func(hook *Workload) bool { return hook.Webhook != nil && sees(hook) && c.ReadyPods(hook) == 0 })
}

func (c *Cluster) admitsPod(w *Workload) bool {
	return w.Namespace == "kube-system" || !c.refused(func(hook *Workload) bool { return hook.Namespace != w.Namespace || hook.Webhook.GatesItself })
}
