package turndown_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/plantest"
)

// asleep has a window open from 11:00 to 18:00, over a Deployment of two replicas.
func asleep(s *plantest.Site) {
	s.Group.Size.Min = 1
	s.Deploy("web", "n0", "n1")
	turndown(s, "")
}

func turndown(s *plantest.Site, fields string) {
	s.Set("Turndown", `nodeGroups: all, sleep: [{from: "11:00", to: "18:00"}], `+fields)
}

func web(s *plantest.Site) *world.Workload { return s.Cluster.Extras.Workloads[0] }

// morning plays the night, and has the group's machines come back after it.
func morning(s *plantest.Site) {
	s.Wait(6 * time.Hour)
	s.Play()
	for _, name := range []string{"m0", "m1", "m2"} {
		s.Launch(name, 0)
	}
}

func daemon(s *plantest.Site) *world.Workload {
	w := s.Deploy("nodetide", "n2")
	w.PodLabels["app.kubernetes.io/name"] = "nodetide"
	w.Tolerates = func(world.Taint) bool { return true }
	return w
}

func TestGoingToSleep(t *testing.T) {
	plantest.Check(t, asleep, map[string]plantest.Rule{
		"the way back is in the cloud before anything stops": {
			Given: func(*plantest.Site) {},
			Then:  plantest.Texts("set tag", "set scheduled action nodetide-wake", "scale Deployment shop/web to 0", "(cordon)", "terminate instance", "max 3 -> 0"),
		},
		"nothing stops while that cannot be read back": {
			Given: func(s *plantest.Site) { s.Cloud.ScheduledRead = world.Failed(errors.New("denied")) },
			Then:  plantest.Texts("blocked: denied"), Never: plantest.Texts("scale Deployment", "cordon"),
		},
		"a daemon whose node is ending gets another before all are closed": {
			Given: func(s *plantest.Site) {
				daemon(s)
				turndown(s, "strategy: zero")
				s.Instance("n2").Phase = world.Terminating
			},
			Then: plantest.Texts("keep other pods off for the night", "(cordon)"),
		},
		"a machine that has lost its Node is no host": {
			Given: func(s *plantest.Site) {
				daemon(s)
				turndown(s, "strategy: zero")
				s.Record.Joined = []string{"i-n0"}
				s.Cluster.Nodes = s.Cluster.Nodes[1:]
				s.Instance("n1").Phase, s.Instance("n2").Phase = world.Terminating, world.Terminating
			},
			Then: plantest.Texts("refused: Deployment shop/nodetide could run on no host"), Never: plantest.Texts("host i-n0 to be Ready"),
		},
		"the action that brings back one node is set only when no more are left": {
			Given: func(s *plantest.Site) {
				daemon(s)
				turndown(s, "strategy: zero")
			},
			Then: plantest.Texts("terminate instance i-n1", "set scheduled action nodetide-first", "terminate instance i-n2"),
		},
		"not outside the window": {
			Given: func(s *plantest.Site) { s.Now = s.Now.Add(-2 * time.Hour) },
			Then:  plantest.Texts("next sleeps at 2027-01-05T11:00:00Z"), Never: plantest.Texts("scale Deployment", "cordon"),
		},
		"not during a pause": {
			Given: func(s *plantest.Site) { s.Overrides.Pause(state.Pause{}) },
			Then:  plantest.Texts("waiting: paused"), Never: plantest.Texts("scale Deployment", "cordon"),
		},
		"not if the group could not come back": {
			Given: func(s *plantest.Site) { s.Group.Suspended = []world.Process{"ScheduledActions"} },
			Then:  plantest.Texts("refused: group workers has ScheduledActions suspended"), Never: plantest.Texts("cordon"),
		},
		"what is kept keeps its nodes": {
			Given: func(s *plantest.Site) { turndown(s, "keep: {namespaces: [shop]}") },
			Then:  plantest.Texts("terminate instance i-n2"), Never: plantest.Texts("scale Deployment", "n0 (cordon)", "n1 (cordon)"),
		},
		"so does a local volume": {
			Given: func(s *plantest.Site) { s.LocalVolume("n2") },
			Then:  plantest.Texts("terminate instance i-n0", "blocked: volume disk"), Never: plantest.Texts("n2 (cordon)"),
		},
		"and a pod that asks to stay": {
			Given: func(s *plantest.Site) { s.Pod("job", "n2").DoNotDisrupt = "an annotation" },
			Then:  plantest.Texts("keeps node n2 up"), Never: plantest.Texts("n2 (cordon)", "shop/job to 0"),
		},
		"what another tool owns is not edited": {
			Given: func(s *plantest.Site) { web(s).ManagedBy = "Flux" },
			Then:  plantest.Texts("(cordon)", "delete pod shop/web-0"), Never: plantest.Texts("scale Deployment"),
		},
		"nor what would lose its claims": {
			Given: func(s *plantest.Site) { web(s).DeletesClaims = true },
			Then:  plantest.Texts("delete pod shop/web-0"), Never: plantest.Texts("scale Deployment"),
		},
		"a Job gets its grace": {
			Given: func(s *plantest.Site) { s.Pod("backup", "n2").Owner = world.Owner{Kind: "Job", Name: "backup"} },
			Then:  plantest.Texts("Job shop/backup to finish"), Never: plantest.Texts("terminate instance i-n2"),
		},
		"the daemon keeps a node": {
			Given: func(s *plantest.Site) { daemon(s) },
			Then:  plantest.Texts("n2 (keep other pods off for the night)", "terminate instance i-n0"), Never: plantest.Texts("n2 (cordon)", "shop/nodetide to 0"),
		},
		"strategy external does not end the daemon": {
			Given: func(s *plantest.Site) {
				daemon(s)
				turndown(s, "strategy: external")
			},
			Then: plantest.Texts("refused: strategy external"), Never: plantest.Texts("cordon"),
		},
		"strategy standard needs a control node": {
			Given: func(s *plantest.Site) {
				daemon(s)
				turndown(s, "strategy: standard")
			},
			Then: plantest.Texts("refused: strategy standard"), Never: plantest.Texts("cordon"),
		},
		"a size that someone restores is taken down again": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Group.Size = world.Size{Min: 1, Max: 10, Desired: 1}
				s.Launch("stray", 0)
			},
			Then: plantest.Texts("terminate instance i-stray"),
		},
	})
}

// A night that is cut short is cleaned up by the group's tag.
func TestNoActionIsScheduledUntilTheGroupShowsItsTag(t *testing.T) {
	s := plantest.New(t, 3)
	asleep(s)
	s.Planner = func(source *spec.Source, w *world.World, now time.Time) plan.Plan {
		// As after another night, its actions have been read already.
		w.Cloud.Query.Scheduling = []string{"workers"}
		p := plan.Build(source, w, now)
		for _, task := range slices.Concat(p.Tasks...) {
			if _, schedules := task.Write().(op.ScheduleResize); schedules {
				assert.NotEmpty(t, s.Group.Tags)
			}
		}
		return p
	}
	assert.Contains(t, s.Play(), "set scheduled action nodetide-wake")
}

func TestWaking(t *testing.T) {
	plantest.Check(t, asleep, map[string]plantest.Rule{
		"everything is put back": {
			Given: func(s *plantest.Site) {
				morning(s)
				s.Wait(2 * time.Minute)
			},
			Then: plantest.Texts("(min 0 -> 1, max 0 -> 10, desired 0 -> 3)", "delete tag", "scale Deployment shop/web to 2"),
		},
		"workloads wait for nodes": {
			Given: func(s *plantest.Site) { s.Wait(6 * time.Hour) },
			Then:  plantest.Texts("desired 0 -> 3", "the nodes to be Ready"), Never: plantest.Texts("web to 2"),
		},
		"but not for ever": {
			Given: func(s *plantest.Site) {
				s.Wait(6 * time.Hour)
				s.Wait(20 * time.Minute)
			},
			Then: plantest.Texts("scale Deployment shop/web to 2"),
		},
		"even if the record is lost": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Record = state.Record{}
				morning(s)
			},
			Then: plantest.Texts("desired 0 -> 3", "scale Deployment shop/web to 2"),
		},
		"or the Turndown is removed": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Set("Turndown", "")
			},
			Then: plantest.Texts("desired 0 -> 3"),
		},
		"or everything is paused": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Overrides.Pause(state.Pause{})
				morning(s)
			},
			Then: plantest.Texts("desired 0 -> 3", "scale Deployment shop/web to 2"),
		},
		"or someone scaled a workload at night": {
			Given: func(s *plantest.Site) {
				s.Play()
				web(s).Replicas, web(s).Generation = 1, 9
				morning(s)
			},
			Then: plantest.Texts("scale Deployment shop/web to 2"),
		},
		"a workload that does not come back is a failure": {
			Given: func(s *plantest.Site) {
				morning(s)
				web(s).Ready = 0
				s.Wait(2 * time.Minute)
				s.Wait(time.Hour)
			},
			Then: plantest.Texts("blocked: the wake-up failed: Deployment shop/web (0 of 2 Ready)"),
		},
	})
}
