package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

var zonalDB = kubemodel.Workload{Name: "db", Kind: kubemodel.StatefulSet, Replicas: 1, Storage: kubemodel.Zonal, DetachTime: 10 * time.Second}

func TestAReplacementComesUpWhereTheVolumeIs(t *testing.T) {
	for at := range 3 {
		t.Run(fmt.Sprint("zone ", at), func(t *testing.T) {
			t.Parallel()
			atEachWrite(t, func(t *testing.T, write int) int {
				s := New(t, Options{})
				nodes := addWorkers(s, 3, func(g *awssim.GroupSpec) { g.Max = 3 })
				db := s.Run(zonalDB, nodes[at])
				s.CrashAfter(write)
				s.Commit(Source{})
				s.Retire(nodes[at], false)
				s.Converge()
				assert.Len(t, s.Surviving(nodes), 2)
				assert.Len(t, s.AWS.Instances(), 4, "the first launch is in the right zone")
				assert.Equal(t, 1, s.Kube.ReadyPods(db))
				return len(s.Writes)
			})
		})
	}
}

func TestANodeStaysIfNoneCanComeUpInItsVolumesZone(t *testing.T) {
	for want, c := range map[string]struct {
		group Group
		spoil func(*Sim)
	}{
		"a new node did not help":          {Group{Name: "workers"}, func(s *Sim) { s.AWS.Deny("autoscaling:LaunchInstances") }},
		"needs a rollout.maxSurge above 0": {Group{Name: "workers", Surge: "0", Shortfall: 1}, func(*Sim) {}},
	} {
		t.Run(want, func(t *testing.T) {
			s, nodes := workers(t, 2)
			db := s.Run(zonalDB, nodes[1])
			c.spoil(s)
			s.Commit(Source{Groups: []Group{c.group}})
			s.Retire(nodes[1], false)
			s.Wait(2 * time.Hour)
			assert.True(t, s.Says(report.Blocked, want))
			assert.Contains(t, s.Surviving(nodes), nodes[1])
			assert.Zero(t, db.Removed)
			assert.Equal(t, 2, s.Group("workers").Desired)
		})
	}
}

func TestTheLastNodeOfAVolumesZoneIsNotRemovedForBeingEmpty(t *testing.T) {
	s, nodes := workers(t, 3)
	db := s.Run(zonalDB, nodes[0])
	s.Kube.Edit(db, func(w *kubemodel.Workload) { w.Replicas = 0 })
	s.Commit(emptiness)
	s.Wait(time.Hour)
	assert.Contains(t, s.Surviving(nodes), nodes[0])
}

func TestARepairBringsANodeBackToTheVolumesZone(t *testing.T) {
	s, nodes := workers(t, 3)
	db := s.Run(zonalDB, nodes[2])
	require.NoError(t, s.AWS.Kill(s.InstanceOf(nodes[1]).ID))
	require.True(t, s.Scale("workers", 2))
	s.Wait(5 * time.Minute)
	s.Commit(Source{Lifecycle: "repair: {notReadyFor: 5m, maxUnhealthy: 50%}"})
	s.Kube.StopKubelet(nodes[2])
	untilTerminated(s, 1)
	s.Until("the database", time.Hour, func() bool { return s.Kube.ReadyPods(db) == 1 })
	s.Converge()
	assert.Len(t, s.AWS.Instances(), 5, "one launch of the group's own choosing, and one for the zone")
	assert.Equal(t, 2, s.Group("workers").Desired)
}
