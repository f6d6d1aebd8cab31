package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
)

const (
	rolled, surge     = 50, 5
	bootTime, podTime = 10 * time.Second, time.Second
	newImage          = "ami-0000000000000000b"
)

// The floor is one boot and one pod start for each wave of five nodes. A canary is a wave of its own.
func BenchmarkRollout(b *testing.B) {
	for canary, name := range []string{"rollout", "rollout, with a canary"} {
		var took time.Duration
		b.Run(fmt.Sprint("canary", canary), func(b *testing.B) { took = roll(b, canary) })
		floor := time.Duration(canary+(rolled-canary+surge-1)/surge) * (bootTime + podTime)
		row(name, seconds(took), "the floor: "+seconds(floor), ratio(took, floor, 1.10))
	}
}

func roll(b *testing.B, canary int) time.Duration {
	// Together these make ten seconds from the request for a machine to a Ready Node.
	const reaction, ready = 50 * time.Millisecond, 50 * time.Millisecond
	l := newLab(b, sandbox.Options{
		AWS: awssim.Config{BootTime: bootTime - reaction - ready, ReactionTime: reaction}, NodeReadyDelay: ready, PodReadyDelay: podTime,
	})
	l.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: rolled + surge, Desired: rolled, Age: day})
	l.guarded("web", 2*rolled, 2*surge)
	l.awaitGuarded("web")
	require.NoError(b, l.AWS.SetGroupImage("workers", newImage))
	source := l.source(clusterManifest(l.uid, fmt.Sprint(surge)),
		manifest("NodeGroup", "workers", fmt.Sprintf("provider: autoScaling, existing: {name: workers}, rollout: {maxSurge: %d, canary: %d, soak: 0s}", surge, canary)))

	began := time.Now()
	l.succeed(l.start(program(b, "nodetide"), "apply", "--yes", source))
	l.await("the pods", l.DeploymentReady("shop", "web"))
	took := time.Since(began)

	running := map[string]int{}
	for _, instance := range l.AWS.Instances() {
		if instance.End == "" {
			running[instance.Image]++
		}
	}
	require.Equal(b, map[string]int{newImage: rolled}, running)
	return took
}
