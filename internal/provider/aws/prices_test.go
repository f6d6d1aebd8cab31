package aws_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/test/awssim"
)

var (
	largeOnDemand, largeSpot = world.Offer{Type: "m5.large"}, world.Offer{Type: "m5.large", Spot: true}
	bothOffers               = []world.Offer{largeOnDemand, largeSpot}
)

func TestPricesOverTheWire(t *testing.T) {
	f := newFixture(t)
	f.isolate()
	f.sim.SetFaults(awssim.Faults{PageSize: 1})
	unlisted := world.Offer{Type: "x9.large", Spot: true}
	prices := aws.ReadPrices(t.Context(), region, "", append(bothOffers, unlisted))
	assert.Equal(t, world.Price{Hourly: 0.096}, prices[largeOnDemand])
	assert.InDelta(t, 0.0384, prices[largeSpot].Hourly, 1e-9)
	assert.Equal(t, world.Price{Problem: "AWS lists no spot price for x9.large in us-east-1"}, prices[unlisted])

	for where, want := range map[string]string{"eu-west-1": "AWS lists no on-demand price", "sa-east-1": "AWS lists no on-demand price", "cn-north-1": "no prices for region"} {
		assert.Contains(t, aws.ReadPrices(t.Context(), where, "", bothOffers[:1])[largeOnDemand].Problem, want, "asked for "+where)
	}

	f.sim.Deny("pricing:GetProducts")
	prices = aws.ReadPrices(t.Context(), region, "", bothOffers)
	assert.Contains(t, prices[largeOnDemand].Problem, "pricing:GetProducts")
	assert.Empty(t, prices[largeSpot].Problem)
}

func TestThePriceCache(t *testing.T) {
	now := epoch
	sim := awssim.New(awssim.Config{})
	list := aws.PriceList{Pricing: sim.Pricing(), EC2: sim.EC2(), Region: region, Now: func() time.Time { return now }, CacheDir: filepath.Join(t.TempDir(), "new")}
	file := filepath.Join(list.CacheDir, "prices-us-east-1.json")
	write := func(text string) func() {
		return func() { require.NoError(t, os.WriteFile(file, []byte(text), 0o600)) }
	}
	for _, step := range []struct {
		name  string
		do    func()
		calls int
	}{
		{"empty", func() {}, 2},
		{"fresh", func() { now = now.Add(time.Hour) }, 0},
		{"spot has aged", func() { now = now.Add(6 * time.Hour) }, 1},
		{"both have", func() { now = now.Add(7 * 24 * time.Hour) }, 2},
		{"from the future", func() { now = epoch }, 2},
		{"damaged", write("{"), 2},
		{"of another endpoint", func() { list.Endpoint = "elsewhere" }, 2},
		{"of a newer release", write(`{"version":2,"prices":{"m5.large":{"hourly":9,"readAt":"2026-03-02T09:00:00Z"}}}`), 2},
		{"which is left as it was", func() {}, 2},
		{"in a place that cannot be written", func() { list.CacheDir = file }, 2},
	} {
		step.do()
		sim.ResetCalls()
		prices := list.Read(t.Context(), bothOffers)
		assert.Len(t, sim.Calls(), step.calls, step.name)
		assert.Equal(t, world.Price{Hourly: 0.096}, prices[largeOnDemand], step.name)
		assert.Positive(t, prices[largeSpot].Hourly, step.name)
	}
}
