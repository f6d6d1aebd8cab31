package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	container "google.golang.org/api/container/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/simulation/controllermodel"
)

// untilDecided runs until a pass has stored its decision on a write, and calls then before that write is made.
func (s *Sim) untilDecided(decision string, then func()) {
	s.t.Helper()
	s.OnPass = func(result reconcile.Result) {
		if slices.ContainsFunc(result.News, func(c report.Change) bool { return strings.HasPrefix(c.Outcome.Detail, decision) }) {
			s.OnPass = nil
			then()
		}
	}
	s.Until("the decision to "+decision, time.Hour, func() bool { return s.OnPass == nil })
}

// downWhile keeps the daemon dead for meanwhile, and then lets a successor finish.
func (s *Sim) downWhile(meanwhile func()) {
	s.t.Helper()
	s.Stop(true)
	meanwhile()
	s.Stop(false)
	s.Wait(time.Hour)
	s.Converge()
}

func TestASuccessorTellsOurRaiseFromAnAutoscalers(t *testing.T) {
	t.Parallel()
	for when, reach := range map[string]func(s *Sim, decision, write string){
		"before the write": func(s *Sim, decision, _ string) { s.untilDecided(decision, s.Crash) },
		"after the write":  func(s *Sim, _, write string) { s.untilWrite(write) },
	} {
		for where, inTopology := range map[string]bool{"a MachineDeployment": false, "a topology": true} {
			t.Run(where+", killed "+when, func(t *testing.T) {
				l := newLab(t, Options{Tolerance: worstDelay}, ofDeployment(controllermodel.Deployment{Min: 1, Max: 9, InTopology: inTopology}))
				l.Retire(l.Ready()[0], false)
				reach(l.Sim, "resize the group", `"replicas":4`)
				l.downWhile(func() { require.True(t, l.Controllers.Grow(deployment)) })
				assert.Len(t, l.Ready(), 4)
			})
		}
		t.Run("a node pool, killed "+when, func(t *testing.T) {
			s, nodes := onGKE(t, Options{}, gkesim.Config{}, func(p *gkesim.PoolSpec) {
				p.Autoscaling = &container.NodePoolAutoscaling{Enabled: true, MaxNodeCount: 5}
			})
			s.Commit(Source{Groups: namedPool})
			s.Retire(nodes[0], false)
			reach(s, "launch a machine", "createInstances")
			s.downWhile(func() { require.True(t, s.GKE.Autoscale(defaultPool, 0)) })
			assert.Equal(t, len(nodes)+1, s.GKE.Pool(defaultPool).Size())
		})
	}
}

func TestAGroupThatLosesItsReceiptsIsRaisedOnce(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofPool(true))
	record := l.Controllers.OnWrite
	l.Controllers.OnWrite = func(what string) {
		record(what)
		require.NoError(t, l.Controllers.EditAsOthers("nodepools", `{"metadata": {"annotations": {"nodetide.dev/receipt": null}}}`))
	}
	l.Retire(l.Ready()[0], false)
	l.Wait(time.Hour)
	l.Converge()
	instances, _ := l.Controllers.Truth()
	assert.Len(t, instances, 4)
}

func TestASuccessorTellsOurRemovalFromAControllers(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofPool(true))
	l.Controllers.SetImage(l.group, controllermodel.NeverJoins)
	l.untilDecided("terminate instance", l.Crash)
	l.downWhile(func() {
		// Karpenter drops a NodeClaim that it cannot fill.
		l.Controllers.NoCapacity = true
		l.Controllers.SetImage(l.group, goodImage)
		l.Wait(time.Minute)
		l.requireImages(goodImage)
		l.Controllers.NoCapacity = false
	})
	_, groups := l.Controllers.Truth()
	assert.Equal(t, 3, groups[0].Desired)
}

func TestASuccessorLetsARaiseInTheMiddleOfOurRemovalStand(t *testing.T) {
	t.Parallel()
	l := newLab(t, Options{Tolerance: worstDelay}, ofDeployment(controllermodel.Deployment{Min: 1, Max: 9}))
	l.Retire(l.Ready()[0], false)
	l.untilWrite("pre-terminate")
	l.downWhile(func() {
		require.True(t, l.Controllers.Grow(deployment))
		l.Wait(time.Minute)
	})
	assert.Len(t, l.Ready(), 5, "the autoscaler asked for one more than the four replicas that it found")
}
