package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// providers is the cloud and the controllers of one source. Each is read at its own pace, so that one that is down delays no other.
type providers struct {
	cloud       *cloudView
	controllers []controllerView
}

type controllerView struct {
	name spec.Provider
	*cloudView
}

func (r *Reconciler) providersOf(ctx context.Context, source *spec.Source) providers {
	p := providers{cloud: r.cloudOf(ctx, source)}
	for _, name := range plan.Controllers(source, r.record) {
		view := r.controllers[name]
		if view == nil || view.broken != nil {
			view = &cloudView{config: &r.config, unmetered: true}
			view.cloud, view.broken = r.config.Controller(name)
			r.controllers[name] = view
		}
		p.controllers = append(p.controllers, controllerView{name, view})
	}
	return p
}

// all yields the cloud first, under no name.
func (p providers) all() []controllerView {
	return append([]controllerView{{cloudView: p.cloud}}, p.controllers...)
}

func (p providers) facts() world.Cloud {
	facts := p.cloud.facts()
	for _, view := range p.controllers {
		facts = facts.With(view.name, view.facts())
	}
	return facts
}

func (p providers) adapters() map[spec.Provider]Provider {
	adapters := map[spec.Provider]Provider{}
	for _, view := range p.all() {
		adapters[view.name] = view.adapter()
	}
	return adapters
}

// read reads them all now.
func (p providers) read(ctx context.Context, query world.CloudQuery) (failures error) {
	for _, view := range p.all() {
		failures = errors.Join(failures, view.read(ctx, query.For(view.name)))
	}
	return failures
}

func (p providers) renewing(now time.Time) (renewing bool) {
	for _, view := range p.all() {
		// Each is asked, since that is what makes it read.
		renewing = view.renewing(now) || renewing
	}
	return renewing
}

func (p providers) poll(ctx context.Context, query world.CloudQuery, now time.Time, working bool) (next time.Time) {
	for _, view := range p.all() {
		next = earliest(next, view.poll(ctx, query.For(view.name), now, working))
	}
	return next
}

// conclusive reports whether a plan made from these facts is final.
func (p providers) conclusive(facts *world.Cloud, query world.CloudQuery) bool {
	return !slices.ContainsFunc(p.all(), func(view controllerView) bool {
		return !view.conclusive(facts.Answers(view.name, query))
	})
}
