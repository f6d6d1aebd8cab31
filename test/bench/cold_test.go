package bench

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/sandbox"
)

const coldRounds = 15

func BenchmarkCold(b *testing.B) {
	const nodes = 1000
	l := newLab(b, sandbox.Options{})
	l.populate(nodes)

	// A plan that moves pods also forecasts where they will fit.
	source := l.source(clusterManifest(l.uid, "10%"), groupManifests(), manifest("NodeLifecycle", "all", "expireAfter: 7d"))
	var informers, ours runs
	var ratios []float64
	for i := range coldRounds {
		informers.measure(b, l.Environ(), program(b, "informers"))
		ours.measure(b, l.Environ(), program(b, "nodetide"), "plan", source)
		ratios = append(ratios, ours.times[i].Seconds()/informers.times[i].Seconds())
	}
	require.Contains(b, informers.output, "1000 nodes, 30000 pods")
	require.Contains(b, ours.output, "20 nodes replaced; 600 pods moved")
	spread := fmt.Sprintf("; single pairs from %.2f to %.2f", slices.Min(ratios), slices.Max(ratios))
	row("cold plan", seconds(ours.time()), "informers: "+seconds(informers.time()), ratio(ours.time(), informers.time(), 0.7)+spread)
	row("cold plan: peak memory", megabytes(ours.peak()), megabytes(informers.peak()), ratio(ours.peak(), informers.peak(), 0.25))
}
