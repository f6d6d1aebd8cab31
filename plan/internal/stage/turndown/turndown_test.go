package turndown_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	. "github.com/nodetide/nodetide/test/plantest"
)

// asleep has a window open from 11:00 to 18:00, over a Deployment of two replicas.
func asleep(s *Site) {
	s.Group.Size.Min = 1
	s.Deploy("web", "n0", "n1")
	turndown(s, "")
}

func turndown(s *Site, fields string) {
	s.Set("Turndown", `nodeGroups: all, sleep: [{from: "11:00", to: "18:00"}], `+fields)
}

func web(s *Site) *world.Workload { return s.Cluster.Extras.Workloads[0] }

// morning plays the night, and has the group's machines come back after it.
func morning(s *Site) {
	s.Wait(6 * time.Hour)
	s.Play()
	for _, name := range []string{"m0", "m1", "m2"} {
		s.Launch(name, 0)
	}
}

func daemon(s *Site) *world.Workload {
	w := s.Deploy("nodetide", "n2")
	w.PodLabels["app.kubernetes.io/name"] = "nodetide"
	w.Tolerates = func(world.Taint) bool { return true }
	return w
}

func TestGoingToSleep(t *testing.T) {
	Check(t, asleep, map[string]Rule{
		"the way back is in the cloud before anything stops": {
			Given: func(*Site) {},
			Then:  Texts("set tag", "set scheduled action nodetide-wake", "scale Deployment shop/web to 0", "(cordon)", "terminate instance", "max 3 -> 0"),
		},
		"nothing stops while that cannot be read back": {
			Given: func(s *Site) { s.Cloud.ScheduledRead = world.Failed(errors.New("denied")) },
			Then:  Texts("blocked: denied"), Never: Texts("scale Deployment", "cordon"),
		},
		"not outside the window": {
			Given: func(s *Site) { s.Now = s.Now.Add(-2 * time.Hour) },
			Then:  Texts("next sleeps at 2027-01-05T11:00:00Z"), Never: Texts("scale Deployment", "cordon"),
		},
		"not during a pause": {
			Given: func(s *Site) { s.Overrides.Pause(state.Pause{}) },
			Then:  Texts("waiting: paused"), Never: Texts("scale Deployment", "cordon"),
		},
		"not if the group could not come back": {
			Given: func(s *Site) { s.Group.Suspended = []world.Process{"ScheduledActions"} },
			Then:  Texts("refused: group workers has Launch or ScheduledActions suspended"), Never: Texts("cordon"),
		},
		"what is kept keeps its nodes": {
			Given: func(s *Site) { turndown(s, "keep: {namespaces: [shop]}") },
			Then:  Texts("terminate instance i-n2"), Never: Texts("scale Deployment", "n0 (cordon)", "n1 (cordon)"),
		},
		"so does a local volume": {
			Given: func(s *Site) { s.LocalVolume("n2") },
			Then:  Texts("terminate instance i-n0", "blocked: volume disk"), Never: Texts("n2 (cordon)"),
		},
		"and a pod that asks to stay": {
			Given: func(s *Site) { s.Pod("job", "n2").DoNotDisrupt = "an annotation" },
			Then:  Texts("keeps node n2 up"), Never: Texts("n2 (cordon)", "shop/job to 0"),
		},
		"what another tool owns is not edited": {
			Given: func(s *Site) { web(s).ManagedBy = "Flux" },
			Then:  Texts("(cordon)", "delete pod shop/web-0"), Never: Texts("scale Deployment"),
		},
		"nor what would lose its claims": {
			Given: func(s *Site) { web(s).DeletesClaims = true },
			Then:  Texts("delete pod shop/web-0"), Never: Texts("scale Deployment"),
		},
		"a Job gets its grace": {
			Given: func(s *Site) { s.Pod("backup", "n2").Owner = world.Owner{Kind: "Job", Name: "backup"} },
			Then:  Texts("Job shop/backup to finish"), Never: Texts("terminate instance i-n2"),
		},
		"the daemon keeps a node": {
			Given: func(s *Site) { daemon(s) },
			Then:  Texts("n2 (keep other pods off for the night)", "terminate instance i-n0"), Never: Texts("n2 (cordon)", "shop/nodetide to 0"),
		},
		"strategy external does not end the daemon": {
			Given: func(s *Site) {
				daemon(s)
				turndown(s, "strategy: external")
			},
			Then: Texts("refused: strategy external"), Never: Texts("cordon"),
		},
		"strategy standard needs a control node": {
			Given: func(s *Site) {
				daemon(s)
				turndown(s, "strategy: standard")
			},
			Then: Texts("refused: strategy standard"), Never: Texts("cordon"),
		},
		"a size that someone restores is taken down again": {
			Given: func(s *Site) {
				s.Play()
				s.Group.Size = world.Size{Min: 1, Max: 10, Desired: 1}
				s.Launch("stray", 0)
			},
			Then: Texts("terminate instance i-stray"),
		},
	})
}

func TestWaking(t *testing.T) {
	Check(t, asleep, map[string]Rule{
		"everything is put back": {
			Given: func(s *Site) {
				morning(s)
				s.Wait(2 * time.Minute)
			},
			Then: Texts("(min 0 -> 1, max 0 -> 10, desired 0 -> 3)", "delete tag", "scale Deployment shop/web to 2"),
		},
		"workloads wait for nodes": {
			Given: func(s *Site) { s.Wait(6 * time.Hour) },
			Then:  Texts("desired 0 -> 3", "the nodes to be Ready"), Never: Texts("web to 2"),
		},
		"but not for ever": {
			Given: func(s *Site) {
				s.Wait(6 * time.Hour)
				s.Wait(20 * time.Minute)
			},
			Then: Texts("scale Deployment shop/web to 2"),
		},
		"even if the record is lost": {
			Given: func(s *Site) {
				s.Play()
				s.Record = state.Record{}
				morning(s)
			},
			Then: Texts("desired 0 -> 3", "scale Deployment shop/web to 2"),
		},
		"or the Turndown is removed": {
			Given: func(s *Site) {
				s.Play()
				s.Set("Turndown", "")
			},
			Then: Texts("desired 0 -> 3"),
		},
		"or everything is paused": {
			Given: func(s *Site) {
				s.Play()
				s.Overrides.Pause(state.Pause{})
				morning(s)
			},
			Then: Texts("desired 0 -> 3", "scale Deployment shop/web to 2"),
		},
		"or someone scaled a workload at night": {
			Given: func(s *Site) {
				s.Play()
				web(s).Replicas, web(s).Generation = 1, 9
				morning(s)
			},
			Then: Texts("scale Deployment shop/web to 2"),
		},
		"a workload that does not come back is a failure": {
			Given: func(s *Site) {
				morning(s)
				web(s).Ready = 0
				s.Wait(2 * time.Minute)
				s.Wait(time.Hour)
			},
			Then: Texts("blocked: the wake-up failed: Deployment shop/web (0 of 2 Ready)"),
		},
	})
}
