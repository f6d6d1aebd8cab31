package plantest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
)

// Rule is one row of a table of rules.
type Rule struct {
	// Given prepares the site, and may Play it part of the way.
	Given func(*Site)
	// Then holds texts that the transcript must have, in that order, and Never those that it must not.
	Then, Never []string
}

// Texts is short for a slice.
func Texts(texts ...string) []string { return texts }

// Check plays each rule on a fresh site of three nodes, which common prepares first.
func Check(t *testing.T, common func(*Site), rules map[string]Rule) {
	for name, rule := range rules {
		t.Run(name, func(t *testing.T) {
			s := New(t, 3)
			common(s)
			rule.Given(s)
			transcript := s.Play()
			rest := transcript
			for _, text := range rule.Then {
				_, after, found := strings.Cut(rest, text)
				require.True(t, found, "%q is missing, or out of order, in:\n%s", text, transcript)
				rest = after
			}
			for _, text := range rule.Never {
				assert.NotContains(t, transcript, text)
			}
		})
	}
}

// Play makes a pass a second until nothing is left to do at once. It returns the transcript: every write
// so far, and then each change that is left, as "ID STATE: DETAIL", and each note.
func (s *Site) Play() string {
	const mostPasses, quietPasses = 60, 3
	source := s.source()
	var p plan.Plan
	for pass, quiet := 0, 0; quiet < quietPasses; pass++ {
		require.Less(s.t, pass, mostPasses, "it does not come to rest:\n%s", strings.Join(s.did, "\n"))
		s.Now = s.Now.Add(time.Second)
		s.Cloud.Query, s.Cloud.ReadAt = plan.Query(source, &s.Cluster, s.Record), s.Now
		p = s.Planner(source, &s.World, s.Now)
		s.Record, s.WaitingSince, quiet = p.Record, p.WaitingSince, quiet+1
		for _, task := range slices.Concat(p.Tasks...) {
			s.did, quiet = append(s.did, task.String()), 0
			s.write(task.Write())
		}
	}
	lines := slices.Clone(s.did)
	for _, change := range p.Report.Changes {
		lines = append(lines, fmt.Sprintf("%s %s: %s", change.ID, change.Outcome.State, change.Outcome.Detail))
	}
	return strings.Join(append(lines, p.Report.Notes...), "\n")
}

// Wait plays, and then lets time pass.
func (s *Site) Wait(d time.Duration) {
	s.Play()
	s.Now = s.Now.Add(d)
}

// write makes a write show at once.
func (s *Site) write(write op.Op) {
	switch o := write.(type) {
	case op.PatchNode:
		node := s.Node(o.Name)
		node.Labels, node.Annotations, node.Finalizers = o.Labels.Apply(node.Labels), o.Annotations.Apply(node.Annotations), o.Finalizers(node.Finalizers)
		node.Taints = append(slices.DeleteFunc(node.Taints, func(t world.Taint) bool { return slices.Contains(o.RemoveTaints, t.Key) }), o.AddTaints...)
		node.Cordoned = *cmp.Or(o.Cordoned, &node.Cordoned)
		node.Taints = slices.DeleteFunc(node.Taints, func(t world.Taint) bool { return t.Key == world.CordonTaint })
		if node.Cordoned {
			node.Taints = append(node.Taints, world.Taint{Key: world.CordonTaint, Effect: "NoSchedule"})
		}
	case op.DeleteNode:
		s.Cluster.Nodes = slices.DeleteFunc(s.Cluster.Nodes, func(n *world.Node) bool { return n.UID == o.UID })
	case op.Evict:
		s.editPods(func(pod *world.Pod) bool { return pod.UID == o.UID })
	case op.DeletePod:
		s.editPods(func(pod *world.Pod) bool { return pod.UID == o.UID })
	case op.SetReleased:
		s.editPods(func(pod *world.Pod) bool {
			if pod.UID == o.UID {
				pod.Released = o.Released
			}
			return false
		})
	case op.Scale:
		for _, w := range s.Cluster.Extras.Workloads {
			if w.Ref == o.Ref {
				w.Replicas, w.Original, w.Generation = o.Replicas, o.Original, w.Generation+1
				s.editPods(func(pod *world.Pod) bool { return o.Replicas == 0 && pod.WorkloadRef().Name == w.Ref.Name })
			}
		}
	case op.SetTolerationPolicy:
		s.Cluster.Extras.TolerationPolicy.Ours, s.Cluster.Extras.TolerationPolicy.Gives = true, &o.To
	case op.DeleteTolerationPolicy:
		s.Cluster.Extras.TolerationPolicy.Ours, s.Cluster.Extras.TolerationPolicy.Gives = false, nil
	default:
		s.writeToCloud(write)
	}
}

func (s *Site) writeToCloud(write op.Op) {
	g := s.Group
	switch o := write.(type) {
	case op.Resize:
		g.Size = o.To
	case op.Terminate:
		s.Cloud.Instances[o.Instance].Phase = world.Terminated
		if o.Shrink {
			g.Size.Desired--
		}
	case op.SetProcess:
		g.Suspended = slices.DeleteFunc(g.Suspended, func(p world.Process) bool { return p == o.Process })
		if o.Suspended {
			g.Suspended = append(g.Suspended, o.Process)
		}
	case op.MarkGroup:
		g.Tags = op.MapEdit{o.Key: &o.Value}.Apply(g.Tags)
	case op.ScheduleResize:
		s.Cloud.Scheduled[g.Name] = slices.DeleteFunc(s.Cloud.Scheduled[g.Name], func(r world.ScheduledResize) bool { return r.Name == o.Resize.Name })
		if o.Present {
			s.Cloud.Scheduled[g.Name] = append(s.Cloud.Scheduled[g.Name], o.Resize)
		}
	case op.SetTarget:
		s.Cloud.Targets[o.Instance] = []world.Target{{Group: o.TargetGroup, Port: o.Port, Draining: !o.Registered}}
	default:
		s.t.Fatalf("the site does not know how to %s", write)
	}
}

// editPods removes those for which edit is true.
func (s *Site) editPods(edit func(*world.Pod) bool) {
	for node, pods := range s.Cluster.Pods {
		s.Cluster.Pods[node] = slices.DeleteFunc(pods, edit)
	}
}
