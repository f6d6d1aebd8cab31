package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// AddGroup adds a running group, and returns the names of its nodes in launch order.
func (s *Sim) AddGroup(spec awssim.GroupSpec) (nodes []string) {
	s.t.Helper()
	group, err := s.AWS.AddGroup(spec)
	require.NoError(s.t, err)
	s.stepWorld(true)
	for _, id := range group.Members {
		nodes = append(nodes, s.instance(id).PrivateDNSName)
	}
	return nodes
}

// Run adds a workload with a pod on each of the nodes named, and gives its pods time to start.
func (s *Sim) Run(workload kubemodel.Workload, nodes ...string) *kubemodel.Workload {
	s.t.Helper()
	w := s.Kube.Run(workload)
	for _, node := range nodes {
		s.Kube.Place(w, node)
	}
	s.Wait(w.StartTime)
	return w
}

// Cordon is `kubectl cordon`, or with false `kubectl uncordon`.
func (s *Sim) Cordon(node string, on bool) {
	s.Note("someone sets the cordon of %s to %t", node, on)
	s.Kube.EditNode(node, func(n *world.Node) { n.Cordoned = on })
}

// Scale sets a group's desired size as an autoscaler does. It reports whether AWS accepted that.
func (s *Sim) Scale(group string, desired int) bool {
	_, err := s.AWS.AutoScaling().SetDesiredCapacity(context.Background(), &autoscaling.SetDesiredCapacityInput{
		AutoScalingGroupName: new(s.Group(group).Name), DesiredCapacity: new(int32(desired)),
	})
	return err == nil
}

// SetImage makes a group launch machines that behave in that way from now on.
func (s *Sim) SetImage(group string, behaviour awssim.ImageBehaviour) {
	s.Note("the image of %s gets behaviour %d", group, behaviour)
	image := [...]string{awssim.DefaultImage, NeverRegisters, NeverReady}[behaviour]
	require.NoError(s.t, s.AWS.SetGroupImage(group, image))
}

// Pause is `nodetide pause` for every group, until Resume if the span is zero.
func (s *Sim) Pause(span time.Duration) {
	s.Note("pause for %s", span)
	pause := state.Pause{Request: state.Request{At: s.now}}
	if span > 0 {
		pause.Until = s.now.Add(span)
	}
	s.override(func(o *state.Overrides) { o.Pause(pause) })
	s.limit(func(l *invariant.Limits) { l.Paused = []invariant.Interval{{From: s.now, To: pause.Until}} })
}

// Resume is `nodetide resume`.
func (s *Sim) Resume() {
	s.Note("resume")
	s.override(func(o *state.Overrides) { o.Resume("", s.now) })
	s.limit(func(l *invariant.Limits) { l.Paused = nil })
	s.judge.checker.Forgive()
}

// Retire is `nodetide retire`.
func (s *Sim) Retire(node string, ignoreWindows bool) {
	s.Note("retire %s", node)
	request := state.RetireRequest{Request: state.Request{At: s.now}, Node: node, NodeUID: s.Node(node).UID, IgnoreWindows: ignoreWindows}
	s.override(func(o *state.Overrides) { o.Retire = append(o.Retire, request) })
	if ignoreWindows {
		s.limit(func(l *invariant.Limits) { l.Urgent = append(slices.Clone(l.Urgent), node) })
	}
}

// Reboot is `nodetide reboot`.
func (s *Sim) Reboot(node string) {
	s.Note("ask to reboot %s", node)
	s.limit(func(l *invariant.Limits) { l.InPlace = true })
	request := state.RebootRequest{RetireRequest: state.RetireRequest{Request: state.Request{At: s.now}, Node: node, NodeUID: s.Node(node).UID}, BootID: s.Node(node).BootID}
	s.override(func(o *state.Overrides) {
		o.Reboot = append(slices.DeleteFunc(o.Reboot, func(r state.RebootRequest) bool { return r.Node == node }), request)
	})
}

// Roll is `nodetide roll`.
func (s *Sim) Roll(group string, retry bool) {
	s.Note("roll %s, retry %t", group, retry)
	s.override(func(o *state.Overrides) {
		o.Roll = append(o.Roll, state.RollRequest{Request: state.Request{At: s.now}, Group: group, Retry: retry})
	})
}

// RollPastGates is `nodetide roll --ignore-gates`.
func (s *Sim) RollPastGates(group string) {
	s.Note("roll %s past its gates", group)
	s.override(func(o *state.Overrides) {
		o.Roll = append(o.Roll, state.RollRequest{Request: state.Request{At: s.now}, Group: group, IgnoreGates: true})
	})
	s.limit(func(l *invariant.Limits) { l.PastGates = true })
}

// Abort is `nodetide abort`. It reports whether the group had a rollout.
func (s *Sim) Abort(group string) bool {
	plan := s.Plan()
	g := plan.Group(group)
	if g == nil || g.Rollout == nil {
		return false
	}
	s.Note("abort %s", group)
	s.override(func(o *state.Overrides) {
		o.Roll = slices.DeleteFunc(o.Roll, func(r state.RollRequest) bool { return !r.Retry })
		o.Abort = []state.Abort{{Request: state.Request{At: s.now, Reason: "errors rose"}, Group: g.Name, Rollout: g.Rollout.ID}}
	})
	return true
}

// Advise has the cloud advise leaving a node, by means of the notice given.
func (s *Sim) Advise(node string, notice func(instance string) error) {
	s.Note("the cloud advises leaving %s", node)
	require.NoError(s.t, notice(s.InstanceOf(node).ID))
	s.limit(func(l *invariant.Limits) { l.AtRisk = append(slices.Clone(l.AtRisk), node) })
}

// LoseState puts that text in the place of a part of nodetide's state or, with none, deletes the part.
func (s *Sim) LoseState(part, text string) {
	s.Note("the %s becomes %q", part, text)
	var stored []byte
	if text != "" {
		stored = []byte(text)
	}
	s.Kube.Restore(part, stored)
}

func (s *Sim) override(change func(*state.Overrides)) {
	require.NoError(s.t, s.Kube.EditOverrides(change))
}
