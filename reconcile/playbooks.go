package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// runPlaybook keeps the result for the next pass, which stores it and decides on another try.
func (r *Reconciler) runPlaybook(ctx context.Context, o op.RunPlaybook) error {
	if r.config.RunPlaybook == nil {
		return op.Reject(errors.New("playbooks are not allowed"))
	}
	err := r.config.RunPlaybook(ctx, o)
	if err != nil && ctx.Err() != nil {
		return op.Stale("it was cut short: %w", err)
	}
	result := world.PlaybookResult{Occasion: o.Occasion, Revision: o.Revision, Ended: r.config.Now().UTC()}
	if err != nil {
		result.Failure, err = err.Error(), op.Stale("%w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.playbooks == nil {
		r.playbooks = map[string]world.PlaybookResult{}
	}
	r.playbooks[o.Key] = result
	return err
}

func (r *Reconciler) playbookResults() map[string]world.PlaybookResult {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.playbooks)
}

// bundleDigests makes an edit to a playbook a new revision of a plain folder.
func bundleDigests(source *spec.Source) (text []byte) {
	for _, playbook := range slices.Sorted(maps.Keys(source.Bundles)) {
		text = append(text, source.Bundles[playbook].Digest+source.Bundles[playbook].Problem...)
	}
	return text
}

// Inventory lists the machines of a source's groups and balancers. It writes nothing, and reaches no machine.
func (r *Reconciler) Inventory(ctx context.Context, source *spec.Source) (world.Inventory, error) {
	if err := r.loadRecord(ctx); err != nil {
		return world.Inventory{}, err
	}
	view, cluster := r.providersOf(ctx, source), r.config.Cluster.Facts()
	if err := view.read(ctx, plan.Query(source, &cluster, r.record)); err != nil {
		return world.Inventory{}, err
	}
	w, _, err := r.observe(ctx, source, view)
	if err != nil {
		return world.Inventory{}, err
	}
	w.Cluster.Nodes = cluster.Nodes
	return plan.Inventory(source, w, r.config.Now())
}
