package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/neighbour"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

const (
	loneReplicas     = 20
	before, after    = "image-1", "image-2"
	floorOfPeersRoll = rolled / surge * (bootTime + podTime)
)

// peer starts a controller with 50 machines, which it replaces itself or leaves to nodetide, and returns how to change their image.
type peer func(l *lab, handsOver bool) (change func() error)

// Each controller rolls its own machines, and then has nodetide roll them.
func BenchmarkPeers(b *testing.B) {
	for _, p := range []struct {
		name, provider, section string
		start                   peer
	}{
		{"Cluster API", "clusterAPI", "clusterAPI: {namespace: " + neighbour.Namespace + "}, ", clusterAPI},
		{"Karpenter", "karpenter", "", karpenter},
	} {
		var ours, theirs outcome
		b.Run(p.provider+"Alone", func(b *testing.B) {
			l := newPeerLab(b)
			theirs = l.measureRoll(p.start(l, false), nil)
		})
		b.Run(p.provider+"WithNodetide", func(b *testing.B) {
			l := newPeerLab(b)
			ours = l.measureRoll(p.start(l, true), func() {
				l.start(program(b, "nodetide"), "run", l.source(
					manifest("Cluster", neighbour.ClusterName, fmt.Sprintf("platform: generic, id: %s, %sdisruption: {maxUnavailable: %d}", l.uid, p.section, surge)),
					manifest("NodeGroup", "workers", fmt.Sprintf("provider: %s, existing: {name: workers}, rollout: {maxSurge: %d, canary: 0, soak: 0s}", p.provider, surge))))
				l.await("the daemon", l.settled(""))
			})
		})
		name := "roll of " + p.name + "'s machines"
		row(name, seconds(ours.took), "by itself: "+seconds(theirs.took), ratio(ours.took, theirs.took, 0.8))
		row(name, seconds(ours.took), "the floor: "+seconds(floorOfPeersRoll), ratio(ours.took, floorOfPeersRoll, 1.05))
		row(name+": pods moved", fmt.Sprint(ours.moved), fmt.Sprint(theirs.moved), ratio(ours.moved, theirs.moved, 1))
		row(name+": no Ready pod", seconds(ours.down), seconds(theirs.down), judge(ours.down == 0)+" 0")
	}
	b.Run("kubectl", func(b *testing.B) {
		l := newLab(b, sandbox.Options{PodReadyDelay: podTime})
		row("roll by `kubectl drain`: no Ready pod", "", seconds(l.measureRoll(byHand(l), nil).down), "")
	})
}

// newPeerLab has a Node register at once, and take the boot time to be Ready.
func newPeerLab(b *testing.B) *lab {
	return newLab(b, sandbox.Options{NodeReadyDelay: bootTime, PodReadyDelay: podTime})
}

func clusterAPI(l *lab, handsOver bool) func() error {
	capi, err := neighbour.StartClusterAPI(l.ctx, l.Sandbox, l.Sandbox)
	require.NoError(l.b, err)
	workers := neighbour.Deployment{Name: "workers", Replicas: rolled, Image: before, Strategy: "RollingUpdate", Surge: surge}
	if handsOver {
		workers.Strategy, workers.Surge = "OnDelete", 0
	}
	require.NoError(l.b, capi.AddDeployments(l.ctx, workers))
	return func() error { return capi.SetImage(l.ctx, workers.Name, after) }
}

// karpenter has a static pool, of which it replaces as many nodes at once as its budget allows.
func karpenter(l *lab, handsOver bool) func() error {
	k, err := neighbour.StartKarpenter(l.ctx, l.Sandbox)
	require.NoError(l.b, err)
	pool := neighbour.Pool{Name: "workers", Image: before, Replicas: rolled, Budget: surge, HandsOver: handsOver}
	require.NoError(l.b, k.Apply(l.ctx, pool))
	pool.Image = after
	return func() error { return k.Apply(l.ctx, pool) }
}

// byHand has every new node in service and every old one cordoned before the first drain.
func byHand(l *lab) func() error {
	register := func(image string) (names []string) {
		for i := range rolled {
			names = append(names, fmt.Sprint(image, "-", i))
			require.NoError(l.b, l.Register(l.ctx, sandbox.Machine{Name: names[i], Labels: map[string]string{sandbox.ImageLabel: image}}))
		}
		l.await("the nodes", l.NodesReady(sandbox.ImageLabel+"="+image, rolled))
		return names
	}
	old := register(before)
	return func() error {
		register(after)
		_, err := l.Kubectl(append([]string{"cordon"}, old...)...)
		for wave := range slices.Chunk(old, surge) {
			var drains []*process
			for _, node := range wave {
				drains = append(drains, l.start(tool(l.b, tools.Kubectl), "drain", node))
			}
			for _, drain := range drains {
				l.succeed(drain)
			}
		}
		_, deleteErr := l.Kubectl(append([]string{"delete", "nodes"}, old...)...)
		return errors.Join(err, deleteErr)
	}
}

// outcome is what a roll took: time, pods that were stopped, and the sum of the times for which a workload had no Ready pod.
type outcome struct {
	took, down time.Duration
	moved      int
}

func (l *lab) measureRoll(change func() error, prepare func()) outcome {
	l.await("the nodes", l.NodesReady("", rolled))
	l.guarded("web", 2*rolled, 2*surge)
	for i := range loneReplicas {
		require.NoError(l.b, l.Create(l.ctx, sandbox.Deployment("shop", fmt.Sprint("lone", i), 1)))
	}
	l.awaitGuarded("web")
	pods := l.followPods()
	l.await("the pods", pods.serving(2*rolled+loneReplicas))
	if prepare != nil {
		prepare()
	}

	began := time.Now()
	require.NoError(l.b, change())
	l.await("the roll", func(ctx context.Context) error {
		// Asking more often would take the processor from the controllers.
		time.Sleep(200 * time.Millisecond)
		if err := l.NodesReady(sandbox.ImageLabel+"="+before, 0)(ctx); err != nil {
			return err
		}
		return errors.Join(l.NodesReady(sandbox.ImageLabel+"="+after, rolled)(ctx), pods.serving(2*rolled+loneReplicas)(ctx))
	})
	result := pods.outcome()
	result.took = time.Since(began)
	return result
}
