package simulation

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gkesim"
)

// Plan is the daemon's latest. It is empty while there is no daemon.
func (s *Sim) Plan() report.Report {
	if s.daemon == nil {
		return report.Report{}
	}
	return s.daemon.result.Report
}

// Record returns a copy of the stored record.
func (s *Sim) Record() state.Record { return s.storedRecord().Clone() }

func (s *Sim) storedRecord() *state.Record {
	if text := s.Kube.RecordText(); text != s.recordText {
		record, _, err := s.Kube.LoadRecord(context.Background())
		require.NotErrorIs(s.t, err, state.ErrNewer)
		s.record, s.recordText = record, text
	}
	return &s.record
}

// Says reports whether some change of the plan is in that state, with that text in its detail.
func (s *Sim) Says(state report.State, text string) bool {
	return slices.ContainsFunc(s.Plan().Changes, func(c report.Change) bool {
		return c.Outcome.State == state && strings.Contains(c.Outcome.Detail, text)
	})
}

// Expect lets time pass, up to a limit, until the plan says so.
func (s *Sim) Expect(state report.State, text string, limit time.Duration) {
	s.t.Helper()
	s.Until("the plan to say "+string(state)+": "+text, limit, func() bool { return s.Says(state, text) })
}

// When returns the time of each write whose description has all the texts in it.
func (s *Sim) When(texts ...string) (times []time.Time) {
	for _, write := range s.Writes {
		if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(write.What, text) }) {
			times = append(times, write.At)
		}
	}
	return times
}

// Node returns a Node, or nil.
func (s *Sim) Node(name string) *world.Node {
	for _, node := range s.Kube.Facts().Nodes {
		if node.Name == name {
			return node
		}
	}
	return nil
}

// Nodes returns the names of the Nodes that match.
func (s *Sim) Nodes(match func(*world.Node) bool) (names []string) {
	for _, node := range s.Kube.Facts().Nodes {
		if match(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

// Cordoned returns the names of the cordoned Nodes.
func (s *Sim) Cordoned() []string { return s.Nodes(func(n *world.Node) bool { return n.Cordoned }) }

// Ready returns the names of the Ready Nodes.
func (s *Sim) Ready() []string { return s.Nodes(func(n *world.Node) bool { return n.Ready }) }

// Surviving returns those of the nodes whose instances have not ended.
func (s *Sim) Surviving(nodes []string) []string {
	return slices.DeleteFunc(slices.Clone(nodes), s.Ended)
}

// Ended reports whether the machine that last registered under a name has.
func (s *Sim) Ended(node string) bool {
	if s.GKE == nil {
		return s.InstanceOf(node).End != ""
	}
	return slices.ContainsFunc(s.GKE.VMs(), func(vm gkesim.VM) bool { return vm.Machine() == s.gke.machines[node] && vm.End != "" })
}

// InstanceOf returns the instance that registers under a name.
func (s *Sim) InstanceOf(node string) awssim.Instance {
	return s.findInstance(func(i *awssim.Instance) bool { return i.PrivateDNSName == node })
}

func (s *Sim) instance(id string) awssim.Instance {
	return s.findInstance(func(i *awssim.Instance) bool { return i.ID == id })
}

func (s *Sim) findInstance(match func(*awssim.Instance) bool) awssim.Instance {
	instance, found := s.AWS.FindInstance(match)
	require.True(s.t, found, "there is no such instance")
	return instance
}

// Group returns the true state of a group.
func (s *Sim) Group(name string) awssim.Group {
	group, found := s.AWS.Group(name)
	require.True(s.t, found, "there is no group %s", name)
	return group
}

// Members returns the instances of a group that have not ended, in launch order.
func (s *Sim) Members(group string) []awssim.Instance {
	return slices.DeleteFunc(s.AWS.Instances(), func(i awssim.Instance) bool { return i.Group != group || i.End != "" || i.Warm() })
}

// Launched returns every instance that there has been of an image.
func (s *Sim) Launched(image string) []awssim.Instance {
	return slices.DeleteFunc(s.AWS.Instances(), func(i awssim.Instance) bool { return i.Image != image })
}
