package plan

import (
	"errors"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/stage/balancer"
	"github.com/nodetide/nodetide/spec"
)

// Inventory lists the machines of a source's groups and balancers. It fails rather than leave any out.
func Inventory(desired *spec.Source, w *world.World, now time.Time) (world.Inventory, error) {
	providers := providersOf(desired, w.Record)
	s := snapshot.New(providers, desired, w, now.UTC())
	if misplaced := wrongPlace(s, providers); misplaced != "" {
		return world.Inventory{}, errors.New(misplaced)
	}
	inventory, doubt := balancer.Inventory(s, providers)
	if doubt != nil {
		return world.Inventory{}, errors.New("the inventory would be incomplete: " + doubt.Detail)
	}
	return inventory, nil
}
