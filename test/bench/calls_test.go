package bench

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
)

func BenchmarkCalls(b *testing.B) {
	var rates, throttled [2]int
	var times [2]time.Duration
	for i, groups := range []int{100, 10} {
		b.Run(fmt.Sprint(groups), func(b *testing.B) { rates[i], throttled[i], times[i] = callsOfOneReplacement(b, groups) })
	}
	row("AWS calls a minute, replacing one node", fmt.Sprint(rates[0], " for ", seconds(times[0])), fmt.Sprint("a tenth of the size: ", rates[1], " for ", seconds(times[1])), ratio(rates[0], rates[1], 2))
	row("AWS calls throttled", fmt.Sprint(throttled[0]), fmt.Sprint(throttled[1]), judge(throttled == [2]int{})+" 0")
}

// callsOfOneReplacement has two nodes and four target groups for each group.
func callsOfOneReplacement(b *testing.B, groups int) (perMinute, throttled int, took time.Duration) {
	l := newLab(b, sandbox.Options{AWS: awssim.Config{BootTime: bootTime}})
	source := clusterManifest(l.uid, "1")
	for i := range groups {
		spec := awssim.GroupSpec{Name: groupName(i), Min: 1, Max: 3, Desired: 2, Age: day, Zones: l.AWS.Zones()[:1]}
		for n := range 4 {
			spec.TargetGroups = append(spec.TargetGroups, l.AWS.AddTargetGroup(awssim.TargetGroupSpec{Name: fmt.Sprint(spec.Name, "-", n), DeregistrationDelay: 30 * time.Second}))
		}
		_, err := l.AWS.AddGroup(spec)
		require.NoError(b, err)
		source += manifest("NodeGroup", spec.Name, "provider: autoScaling, existing: {name: "+spec.Name+"}")
	}
	l.await("the nodes", l.NodesReady("", 2*groups))
	l.AWS.LimitReads(awssim.ServiceELB, awssim.ELBDescribes)
	l.AWS.LimitReads(awssim.ServiceEC2, awssim.EC2Describes)
	l.start(program(b, "nodetide"), "run", l.source(source))
	l.await("the daemon", l.settled(""))

	l.AWS.ResetCalls()
	began, old := time.Now(), l.AWS.Instances()[0]
	l.succeed(l.start(program(b, "nodetide"), "retire", sandbox.NodeName(old)))
	l.await("its end", func(context.Context) error {
		if now, _ := l.AWS.FindInstance(func(i *awssim.Instance) bool { return i.ID == old.ID }); now.End == "" {
			return errors.New("it still runs")
		}
		return nil
	})
	l.await("the daemon", l.settled(""))
	took, calls, counts := time.Since(began), l.AWS.Calls(), l.AWS.Counts()
	for _, call := range slices.Sorted(maps.Keys(counts)) {
		fmt.Printf("  %s: %d\n", call, counts[call])
	}
	for _, call := range calls {
		if call.Error != "" {
			throttled++
		}
	}
	return int(float64(len(calls)) / took.Minutes()), throttled, took
}
