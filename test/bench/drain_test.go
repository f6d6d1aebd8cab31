package bench

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

const podsPerBudget = 6

func BenchmarkDrain(b *testing.B) {
	for _, pods := range []int{6, 30} {
		var times [2]time.Duration
		var refusals [2]int
		for i, agent := range []string{"nodetide", "kubectl"} {
			b.Run(fmt.Sprint(agent, pods), func(b *testing.B) { times[i], refusals[i] = drain(b, agent, pods) })
		}
		name := fmt.Sprintf("drain, %d pods", pods)
		row(name, seconds(times[0]), "`kubectl drain`: "+seconds(times[1]), ratio(times[0], times[1], 0.25))
		row(name+": refused evictions", fmt.Sprint(refusals[0]), fmt.Sprint(refusals[1]), ratio(refusals[0], refusals[1], 0.1))
	}
}

// drain measures from the start of the command until the last pod has left the node.
func drain(b *testing.B, agent string, pods int) (took time.Duration, refused int) {
	l := newLab(b, sandbox.Options{PodReadyDelay: time.Second})
	l.addGroup(awssim.GroupSpec{Name: "old", Max: 1, Desired: 1, Age: 20 * day, Zones: l.AWS.Zones()[:1]})
	node := sandbox.NodeName(l.AWS.Instances()[0])
	for i := range pods / podsPerBudget {
		l.guarded(fmt.Sprint("app", i), podsPerBudget, 1)
	}
	for i := range pods / podsPerBudget {
		l.awaitGuarded(fmt.Sprint("app", i))
	}
	l.addGroup(awssim.GroupSpec{Name: "spare", Max: 3, Desired: 3})

	command := []string{tool(b, tools.Kubectl), "drain", node}
	if agent == "nodetide" {
		command = []string{program(b, "nodetide"), "apply", "--yes", l.source(clusterManifest(l.uid, "1"), manifest("NodeLifecycle", "all", "expireAfter: 7d"),
			manifest("NodeGroup", "old", "provider: autoScaling, existing: {name: old}, rollout: {maxSurge: 0, maxUnavailable: 1}"))}
	}
	events, err := l.Client.CoreV1().Pods("shop").Watch(l.ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node, TimeoutSeconds: new(int64(patience.Seconds()))})
	require.NoError(b, err)
	defer events.Stop()
	began := time.Now()
	p := l.start(command...)
	for left := pods; left > 0; {
		event, open := <-events.ResultChan()
		require.True(b, open, "%d pods stayed", left)
		if event.Type == watch.Deleted {
			left--
		}
	}
	took = time.Since(began)
	l.succeed(p)

	writes, err := l.Writes(agent)
	require.NoError(b, err)
	evicted := 0
	for _, write := range writes {
		switch {
		case write.Subresource != "eviction":
		case write.Code == http.StatusTooManyRequests:
			refused++
		case write.Code < http.StatusBadRequest:
			evicted++
		}
	}
	require.Equal(b, pods, evicted)
	return took, refused
}
