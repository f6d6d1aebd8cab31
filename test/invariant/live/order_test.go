package live

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

func TestANodeIsNeverSeenBeforeItsInstance(t *testing.T) {
	ctx, box := t.Context(), sandbox.New(t, sandbox.Options{})
	w := Watch(ctx, box, invariant.Limits{})
	// This holds up the readings of the cloud, as a write does while the watches catch up.
	w.reading.Lock()
	defer w.reading.Unlock()
	earlier, _ := invariant.CloudOf(box.AWS)
	group, err := box.AddGroup(ctx, awssim.GroupSpec{Name: "workers", Max: 1, Desired: 1, Labels: map[string]string{"pool": "workers"}})
	require.NoError(t, err)
	require.NoError(t, sandbox.WaitFor(ctx, "the node", box.NodesReady("pool=workers", 1)))
	require.Eventually(t, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return len(w.nodes) == 1
	}, catchUpTime, cloudPoll)

	w.mu.Lock()
	defer w.mu.Unlock()
	want := []invariant.Instance{{ID: group.Members[0], Group: "workers", Weight: 1, End: invariant.Alive}}
	assert.Equal(t, want, w.state().Instances)
	assert.Equal(t, want, withLater(earlier, w.instances), "the reading that was held up does not take it away")
}
