package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const everything = "joinTimeout: 15m, expireAfter: 7d, emptyAfter: 10m, repair: {}, onNodeDelete: terminate"

func TestSettledMeansSilent(t *testing.T) {
	for name, workload := range map[string]kubemodel.Workload{
		"with nothing to do":    {Name: "web", Replicas: 3},
		"with a blocked change": {Name: "batch", Replicas: 3, DoNotDisrupt: true},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := workers(t, 3, func(g *awssim.GroupSpec) { g.Min = 3 })
			s.Run(workload)
			s.Commit(Source{Lifecycle: everything})
			s.Settle()
			s.Writes = nil
			s.Wait(Day)
			s.Crash()
			s.Wait(Day)
			assert.Empty(t, s.Writes)
		})
	}
}

func TestAWindowThatOpensAndShutsCausesNoWrite(t *testing.T) {
	s, _ := workers(t, 3)
	s.Commit(Source{Disruption: "allow: [{from: '08:00', to: '18:00'}]"})
	s.Settle()
	s.Writes = nil
	for range 4 {
		s.Wait(12 * time.Hour)
		s.Crash()
	}
	assert.Empty(t, s.Writes)
}

func TestUninstallPutsEverythingBack(t *testing.T) {
	for _, after := range []time.Duration{time.Second, time.Minute, 100 * time.Second, 3 * time.Minute} {
		t.Run(after.String(), func(t *testing.T) {
			t.Parallel()
			s, _ := guarded(t, time.Minute)
			web(s, 4)
			s.Commit(Source{Lifecycle: everything})
			s.Wait(after)
			s.Uninstall()
			s.Converge()
			assert.Len(t, s.Ready(), 2)
			assert.Len(t, s.AWS.Targets(), 2)
		})
	}
}
