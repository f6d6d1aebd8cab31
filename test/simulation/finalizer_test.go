package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

var finalizer = Source{Lifecycle: "onNodeDelete: terminate"}

func TestDeletingANodeDrainsAndTerminatesIt(t *testing.T) {
	s, nodes := workers(t, 3)
	app := web(s, 3)
	s.Commit(finalizer)
	s.Converge()
	s.Kube.DeleteNode(nodes[0])
	s.Converge()
	assert.Equal(t, nodes[1:], s.Surviving(nodes))
	assert.Nil(t, s.Node(nodes[0]))
	assert.Equal(t, 1, app.Removed)
}

func TestFinalizersGoWithThePolicy(t *testing.T) {
	s, nodes := workers(t, 2)
	s.Commit(finalizer)
	s.Wait(time.Minute)
	assert.Equal(t, []string{state.Finalizer}, s.Node(nodes[0]).Finalizers)
	s.Commit(Source{})
	s.Converge()
	assert.Empty(t, s.Node(nodes[0]).Finalizers)
}

func TestAPauseStopsADeletedNodesEvictionsAndKeepsItCordoned(t *testing.T) {
	s, nodes := workers(t, 3)
	app := web(s, 9)
	s.Commit(finalizer)
	s.Converge()
	s.Kube.DeleteNode(nodes[0])
	s.Until("an eviction", time.Minute, func() bool { return app.Removed > 0 })
	s.Pause(time.Hour)
	s.Wait(50 * time.Minute)
	assert.Equal(t, nodes[:1], s.Cordoned())
	assert.Equal(t, 1, s.Plan().Budget.Out)
	assert.Equal(t, 1, app.Removed)
	s.Wait(10 * time.Minute)
	s.Converge()
	assert.Equal(t, nodes[1:], s.Surviving(nodes))
}

func TestTheLastNodeIsNotDrainedFromUnderTheDaemon(t *testing.T) {
	s, nodes := workers(t, 1, oneZone)
	s.RunDNS()
	s.Install(nodes[0])
	s.Commit(finalizer)
	s.Converge()
	s.Kube.DeleteNode(nodes[0])
	s.Wait(time.Hour)
	require.True(t, s.Alive())
	assert.True(t, s.Says(report.Blocked, "add a node first"))
	s.Scale("workers", 2)
	s.Converge()
	assert.Empty(t, s.Surviving(nodes))
}

func TestANightTakesOverTheDrainOfADeletedNode(t *testing.T) {
	w := townOf(t, "external")
	w.source.Lifecycle = finalizer.Lifecycle
	w.Run(kubemodel.Workload{Name: "strict", Replicas: 1, MinAvailable: 1, Kind: kubemodel.StatefulSet}, w.nodes[0])
	w.begin()
	w.waitUntil(w.night.From.Add(-10 * time.Second))
	w.Kube.DeleteNode(w.nodes[0])
	w.waitUntil(w.night.From.Add(20 * time.Minute))
	w.requireAsleep()
	assert.Empty(t, w.When(w.nodes[0], "(uncordon)"))
}

func TestAFailedReadLetsNoLiveNodeBeDeleted(t *testing.T) {
	s, nodes := workers(t, 2)
	s.Commit(finalizer)
	s.Converge()
	s.AWS.SetFaults(awssim.Faults{FailureRate: 1})
	s.Wait(time.Minute)
	s.Kube.DeleteNode(nodes[0])
	s.Commit(Source{Groups: []Group{{Name: "workers"}}})
	s.Wait(time.Minute)
	assert.NotNil(t, s.Node(nodes[0]))
	assert.Empty(t, s.Node(nodes[1]).Finalizers)
	s.AWS.ClearFaults()
	s.Wait(time.Minute)
	assert.Nil(t, s.Node(nodes[0]))
}
