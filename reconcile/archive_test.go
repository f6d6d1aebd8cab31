package reconcile

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

// archiveStore has the room of a ConfigMap.
type archiveStore struct {
	Cluster
	stored state.History
}

func (s *archiveStore) LoadArchive(context.Context) (state.History, error) { return s.stored, nil }

func (s *archiveStore) SaveArchive(_ context.Context, archive state.History) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(state.Encode(archive))
	if packer.Close() != nil || packed.Len() > 960<<10 {
		return state.ErrTooLarge
	}
	s.stored = archive
	return nil
}

func TestTheArchiveKeepsAMonthOfABusyCluster(t *testing.T) {
	const nodesADay, workloads = 100, 1000
	start, random := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), rand.New(rand.NewPCG(1, 2))
	var entries []report.Entry
	for day := range 31 {
		at := func() time.Time { return start.AddDate(0, 0, day).Add(time.Duration(len(entries)%3000) * time.Second) }
		for range nodesADay {
			node := report.Object{Kind: "node", Name: fmt.Sprintf("ip-10-0-%d-%d.ec2.internal", random.IntN(256), random.IntN(256)), Group: "workers"}
			for _, what := range []string{"cordon", fmt.Sprintf("evict pod shop/web-%x", random.Uint64()), "deregister", fmt.Sprintf("terminate instance i-%x", random.Uint64())} {
				entries = append(entries, report.Entry{At: at(), Object: node, What: what, Why: "older than expireAfter 30d", Revision: strings.Repeat("ab", 20)})
			}
		}
		for i := range 2 * workloads {
			entries = append(entries, report.Entry{At: at(), Object: report.Object{Kind: "Deployment", Name: fmt.Sprint("shop/app", i/2)}, What: "scale it"})
		}
	}
	store := &archiveStore{}
	r := New(Config{Cluster: store, Now: func() time.Time { return start.AddDate(0, 0, 31) }})
	require.NoError(t, r.addToArchive(t.Context(), entries))
	kept := store.stored.Entries
	assert.Equal(t, entries[len(entries)-1], kept[len(kept)-1])
	assert.Len(t, slices.DeleteFunc(kept, func(e report.Entry) bool { return e.Object.Kind != "node" }), 31*nodesADay*4)
}

func TestWhatIsArchivedTwiceIsKeptOnce(t *testing.T) {
	store := &archiveStore{}
	r, entries := New(Config{Cluster: store, Now: time.Now}), []report.Entry{{What: "a"}, {What: "b"}, {What: "c"}}
	require.NoError(t, r.addToArchive(t.Context(), entries[:2]))
	require.NoError(t, r.addToArchive(t.Context(), entries))
	assert.Equal(t, entries, store.stored.Entries)
}
