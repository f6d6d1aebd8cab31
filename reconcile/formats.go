package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// RefuseNewer fails if a newer release wrote any of the stored objects. Other faults are left to whatever
// needs the object, so that a history which cannot be read never holds up a wake-up.
func RefuseNewer(ctx context.Context, cluster Cluster) error {
	_, _, record := cluster.LoadRecord(ctx)
	_, overrides := cluster.Overrides()
	_, source := cluster.LoadSource(ctx)
	_, status := cluster.LoadStatus(ctx)
	_, history := cluster.LoadHistory(ctx)
	return state.FirstNewer(record, overrides, source, status, history)
}

// refuseNewerMarks is for `uninstall` alone. A writer only leaves such a node be, since a kubelet may
// annotate its own Node, and must not be able to stop the work on all the others.
func refuseNewerMarks(nodes []*world.Node) error {
	for _, node := range nodes {
		if _, err := state.Decode[state.Marks]([]byte(node.Annotations[state.MarksAnnotation])); errors.Is(err, state.ErrNewer) {
			return fmt.Errorf("reading annotation %s of node %s: %w", state.MarksAnnotation, node.Name, err)
		}
	}
	return nil
}
