package kubemodel_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// The steps run in order, on a cluster whose one node runs two pods under a budget that needs one.
var steps = []struct {
	name string
	run  func(*testing.T, subject)
}{
	{"a Ready, open node confirms nothing", func(t *testing.T, s subject) {
		stale(t, s, op.ConfirmUnready{Node: nodeName})
		stale(t, s, op.ConfirmDrained{Node: nodeName, Except: uids(s)})
	}},
	{"a patch shows at once, and makes its version stale", func(t *testing.T, s subject) {
		before, taint := node(s), world.Taint{Key: "example.com/t", Effect: "PreferNoSchedule"}
		patch(t, s, op.PatchNode{
			Cordoned: new(true), Labels: op.MapEdit{"l": new("v")}, Annotations: op.MapEdit{"a": new("v")},
			AddTaints: []world.Taint{taint}, AddFinalizers: []string{state.Finalizer},
		})
		after := node(s)
		assert.Equal(t, []any{true, "v", "v", []string{state.Finalizer}}, []any{after.Cordoned, after.Labels["l"], after.Annotations["a"], after.Finalizers})
		assert.Contains(t, after.Taints, taint)
		stale(t, s, op.PatchNode{Name: nodeName, Version: before.Version, Cordoned: new(false)})
	}},
	{"the controller manager answers a cordon with its taint", func(t *testing.T, s subject) {
		s.await(t, "the taint", func() bool { return node(s).HasTaint(world.CordonTaint) })
	}},
	{"a patch removes what it names", func(t *testing.T, s subject) {
		patch(t, s, op.PatchNode{Labels: op.MapEdit{"l": nil}, RemoveTaints: []string{"example.com/t"}})
		assert.NotContains(t, node(s).Labels, "l")
		assert.False(t, node(s).HasTaint("example.com/t"))
		assert.Contains(t, node(s).Annotations, "a")
	}},
	{"a node is drained only of the pods excepted", func(t *testing.T, s subject) {
		stale(t, s, op.ConfirmDrained{Node: nodeName, Except: uids(s)[:1]})
		done(t, s, op.ConfirmDrained{Node: nodeName, Except: uids(s)})
	}},
	{"the budget allows one eviction, and refuses the next", func(t *testing.T, s subject) {
		running := pods(s)
		done(t, s, op.Evict{Pod: running[0].PodRef, UID: running[0].UID, Node: nodeName})
		assert.Len(t, pods(s), 1)
		stale(t, s, op.Evict{Pod: running[1].PodRef, UID: running[1].UID, Node: nodeName})
		s.await(t, "the budget to be spent", func() bool { return budget(s).Allowed == 0 && budget(s).Healthy == 1 })
		done(t, s, op.Evict{Pod: running[0].PodRef, UID: running[0].UID, Node: nodeName})
		done(t, s, op.Evict{Pod: world.PodRef{Namespace: "default", Name: "absent"}, UID: "absent", Node: nodeName})
	}},
	{"a deletion passes the budget, but not the UID", func(t *testing.T, s subject) {
		last := pods(s)[0]
		stale(t, s, op.DeletePod{Pod: last.PodRef, UID: "another", Node: nodeName})
		done(t, s, op.DeletePod{Pod: last.PodRef, UID: last.UID, Node: nodeName})
		done(t, s, op.ConfirmDrained{Node: nodeName})
	}},
	{"a finalizer holds a deleted node", func(t *testing.T, s subject) {
		stale(t, s, op.DeleteNode{Name: nodeName, UID: "another"})
		done(t, s, op.DeleteNode{Name: nodeName, UID: node(s).UID})
		s.await(t, "the deletion", func() bool { return node(s).Deleting() })
		patch(t, s, op.PatchNode{RemoveFinalizers: []string{state.Finalizer}})
		s.await(t, "the node to go", func() bool { return len(s.Facts().Nodes) == 0 })
	}},
	{"a node that is gone", func(t *testing.T, s subject) {
		done(t, s, op.DeleteNode{Name: nodeName, UID: "any"})
		done(t, s, op.ConfirmUnready{Node: nodeName})
		done(t, s, op.ConfirmDrained{Node: nodeName})
		stale(t, s, op.PatchNode{Name: nodeName, Version: "1", Cordoned: new(true)})
	}},
	{"a scale holds only at its generation, and shows at once", func(t *testing.T, s subject) {
		assert.False(t, s.Facts().Extras.SleepRead.Known())
		s.Follow(t.Context(), world.ClusterQuery{Sleep: true})
		web := deployment(s)
		scale := op.Scale{Ref: web.Ref, UID: web.UID, Generation: web.Generation}
		done(t, s, scale)
		assert.Equal(t, []any{0, web.Generation + 1}, []any{deployment(s).Replicas, deployment(s).Generation})
		stale(t, s, scale)
	}},
	{"a toleration is added and removed once", func(t *testing.T, s subject) {
		before, taint := deployment(s), world.Taint{Key: "example.com/t", Effect: "NoSchedule"}
		for _, present := range []bool{true, true, false, false} {
			s.await(t, "the edit to pass", func() bool {
				return s.Do(t.Context(), op.SetToleration{Ref: before.Ref, Taint: taint, Present: present}) == nil
			})
			assert.Equal(t, present, deployment(s).Tolerates(taint))
		}
		assert.Equal(t, before.Generation+2, deployment(s).Generation)
	}},
	{"the record is saved only over its latest version", func(t *testing.T, s subject) {
		record := state.Record{Groups: map[string]*state.Group{"g": {Asked: time.Date(2026, 3, 2, 9, 0, 0, 5, time.UTC)}}}
		created, err := s.SaveRecord(t.Context(), state.Record{}, "")
		require.NoError(t, err)
		latest, err := s.SaveRecord(t.Context(), record, created)
		require.NoError(t, err)
		for _, version := range []string{"", created} {
			_, err = s.SaveRecord(t.Context(), state.Record{}, version)
			assert.Error(t, err)
		}
		loaded, version, err := s.LoadRecord(t.Context())
		assert.Equal(t, []any{record, latest, nil}, []any{loaded, version, err})
	}},
}

func TestConformance(t *testing.T) {
	for name, start := range map[string]func(*testing.T) subject{"the model": model, "a real API server": genuine} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			s.await(t, "two Ready pods", func() bool { return len(pods(s)) == 2 && budget(s).Allowed == 1 })
			for _, step := range steps {
				require.True(t, t.Run(step.name, func(t *testing.T) { step.run(t, s) }))
			}
		})
	}
}

func done(t *testing.T, s subject, o op.ClusterOp) {
	t.Helper()
	require.NoError(t, s.Do(t.Context(), o))
}

func stale(t *testing.T, s subject, o op.ClusterOp) {
	t.Helper()
	err := s.Do(t.Context(), o)
	require.Equal(t, op.Outdated, op.Classify(err), "%s: %v", o, err)
}

// patch tries until it has the node's latest version, which a real cluster's controllers also move.
func patch(t *testing.T, s subject, o op.PatchNode) {
	t.Helper()
	s.await(t, "the patch to pass", func() bool {
		o.Name, o.Version = nodeName, node(s).Version
		return s.Do(t.Context(), o) == nil
	})
}

func node(s subject) *world.Node { return s.Facts().Nodes[0] }

func deployment(s subject) *world.Workload { return s.Facts().Extras.Workloads[0] }

func pods(s subject) []*world.Pod {
	return slices.DeleteFunc(slices.Clone(s.Facts().Pods[nodeName]), func(p *world.Pod) bool { return !p.Ready || p.Terminating() })
}

func uids(s subject) (uids []string) {
	for _, pod := range pods(s) {
		uids = append(uids, pod.UID)
	}
	return uids
}

func budget(s subject) *world.PDB {
	if budgets := s.Facts().PDBs["default"]; len(budgets) > 0 {
		return budgets[0]
	}
	return &world.PDB{}
}
