package reconcile

import (
	"context"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

func (r *Reconciler) do(ctx context.Context, o op.Op) error {
	switch o := o.(type) {
	case op.KeepOutput:
		err := r.config.Cluster.Do(ctx, o)
		if err == nil {
			r.keptOutput.Store(new(o.ID()))
		}
		return err
	case op.ClusterOp:
		return r.config.Cluster.Do(ctx, o)
	case op.RunPlaybook:
		return r.runPlaybook(ctx, o)
	case op.HostOp:
		return r.hosts.do(ctx, o)
	}
	var controller spec.Provider
	if o, ofGroup := o.(op.GroupOp); ofGroup {
		controller, _ = world.ControllerOf(o.GroupName())
	}
	r.mu.Lock()
	cloud := r.adapters[controller]
	r.mu.Unlock()
	if cloud == nil {
		return op.Stale("the source no longer names a cloud")
	}
	return cloud.Do(ctx, o)
}

func (r *Reconciler) announce(ctx context.Context, event op.Event) {
	if !r.config.MayWrite() {
		return
	}
	if err := r.config.Cluster.Announce(ctx, event); err != nil {
		r.config.Log.Warn("an Event was not recorded", "error", err)
	}
}
