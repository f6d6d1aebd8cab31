package formats

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/approval"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/test/awssim"
)

func rewrite[T state.Stored](stored []byte) ([]byte, error) {
	value, err := state.Decode[T](stored)
	return state.Encode(value), err
}

func rewritePlan(stored []byte) ([]byte, error) {
	file, err := approval.Parse(stored)
	if err != nil {
		return nil, err
	}
	return json.Marshal(file)
}

// withoutVersion leaves out the number that a format takes on when a later release writes it back.
func withoutVersion(stored []byte) string {
	return regexp.MustCompile(`\A\{\s*"version":\s*\d+,`).ReplaceAllString(string(stored), "{")
}

// The folder every-field has a value in each field of each format, since no one story fills them all.
func TestEveryFixtureOpensWhole(t *testing.T) {
	for name, rewritten := range map[string]func([]byte) ([]byte, error){
		"record": rewrite[state.Record], "overrides": rewrite[state.Overrides], "status": rewrite[state.Status],
		"history": rewrite[state.History], "source": rewrite[state.Source], "marks": rewrite[state.Marks], "plan": rewritePlan,
		"release": rewrite[state.Release], "removal": rewrite[state.Removal], "hold": rewrite[state.Hold],
		"receipt": rewrite[state.Receipt], "pools": rewrite[state.Pools], "job": rewrite[state.WakeJob],
	} {
		files, _ := filepath.Glob("v*/*/" + name + ".json")
		require.NotEmpty(t, files, name)
		for _, file := range files {
			t.Run(file, func(t *testing.T) {
				stored, err := os.ReadFile(file)
				require.NoError(t, err)
				again, err := rewritten(stored)
				require.NoError(t, err)
				assert.JSONEq(t, withoutVersion(stored), withoutVersion(again))
			})
		}
	}
}

func TestThePriceCacheOpensWhole(t *testing.T) {
	sim, dir := awssim.New(awssim.Config{}), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("v1/cache")))
	now := func() time.Time { return time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC) }
	onDemand, spot := world.Offer{Type: "m5.large"}, world.Offer{Type: "m5.large", Spot: true}
	prices := aws.PriceList{Pricing: sim.Pricing(), EC2: sim.EC2(), Region: "us-east-1", Now: now, CacheDir: dir}.Read(t.Context(), []world.Offer{onDemand, spot})
	assert.InDelta(t, 0.096, prices[onDemand].Hourly, 1e-9)
	assert.InDelta(t, 0.0384, prices[spot].Hourly, 1e-9)
	assert.Empty(t, sim.Calls())
}
