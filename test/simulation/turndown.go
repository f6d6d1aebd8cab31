package simulation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/invariant"
)

// morningTime is the default joinTimeout, for which workloads may wait, and a few minutes for the daemon to come back.
const morningTime = 20 * time.Minute

// Night is one sleep window.
type Night struct{ From, To time.Time }

// Turndown is the manifest of one.
type Turndown struct {
	Name, Strategy string
	// Groups names NodeGroups; all by default.
	Groups []string
	// Nights give the windows or, if Sleep does, restate them for the checker.
	Nights []Night
	Sleep  string
	// More holds further settings, and Kept restates the workloads that they keep.
	More string
	Kept []string
}

func (t Turndown) body() string {
	groups := "all"
	if t.Groups != nil {
		groups = "[" + strings.Join(t.Groups, ", ") + "]"
	}
	var windows []string
	for _, night := range t.Nights {
		windows = append(windows, fmt.Sprintf("{start: '%s', end: '%s'}", night.From.Format(time.RFC3339), night.To.Format(time.RFC3339)))
	}
	return fmt.Sprintf("strategy: %s, nodeGroups: %s, sleep: [%s], %s", cmp.Or(t.Strategy, "auto"), groups, cmp.Or(t.Sleep, strings.Join(windows, ", ")), t.More)
}

// Force is `nodetide sleep --for` or, with false, `nodetide wake --for`.
func (s *Sim) Force(asleep bool, span time.Duration) {
	s.Note("force asleep %t for %s", asleep, span)
	s.force = state.Force{Request: state.Request{At: s.now}, Asleep: asleep, Until: s.now.Add(span)}
	s.override(func(o *state.Overrides) { o.Force = []state.Force{s.force} })
	s.limit(s.limitSleep)
}

// WakeByHand plays `nodetide wake`, which does the waking itself if the daemon strands itself first.
func (s *Sim) WakeByHand(span time.Duration) {
	s.Force(false, span)
	stranding := func() bool {
		record, _, err := s.Kube.LoadRecord(context.Background())
		return err != nil || record.MayStrand("")
	}
	s.Until("the daemon to restore the groups, or to die", 3*time.Minute, func() bool { return !s.Alive() || !stranding() })
	if stranding() {
		s.supervisor.deployment, s.supervisor.unplaced = nil, false
		s.Crash()
	}
}

// limitSleep restates the Turndowns in force, from now on.
func (s *Sim) limitSleep(l *invariant.Limits) {
	l.Asleep, l.Morning, l.Kept = nil, morningTime, []string{"nodetide", "coredns"}
	for _, t := range s.inForce.Turndowns {
		l.Kept = append(l.Kept, t.Kept...)
		if t.Strategy == "zero" {
			l.KeepRunning = []string{"nodetide", "coredns"}
		}
		for _, night := range s.nightsOf(t) {
			if t.Groups == nil {
				l.Asleep = append(l.Asleep, invariant.Interval{From: night.From, To: night.To})
			}
			for _, name := range t.Groups {
				l.Asleep = append(l.Asleep, invariant.Interval{From: night.From, To: night.To, Group: s.cloudName(name)})
			}
		}
		// The group of a host is deleted in the morning.
		l.Groups = maps.Clone(l.Groups)
		l.Groups[ClusterName+"-"+t.Name+"-host"] = invariant.GroupLimits{Size: &invariant.Size{}}
		l.Groups["nodetide-"+t.Name+"-host"] = invariant.GroupLimits{Size: &invariant.Size{}}
	}
}

func (s *Sim) nightsOf(t Turndown) (nights []Night) {
	if s.force.Asleep {
		nights = append(nights, Night{s.force.At, s.force.Until})
	}
	for _, night := range t.Nights {
		if night.From.Before(s.force.Until) {
			night.From = s.force.Until
		}
		if night.To.After(night.From) && night.To.After(s.now) {
			nights = append(nights, night)
		}
	}
	return nights
}

func (s *Sim) cloudName(manifest string) string {
	if g, owned := s.owned[ClusterName+"-"+manifest]; owned {
		return g.CloudName()
	}
	if s.GKE != nil || slices.ContainsFunc(s.inForce.Controlled, func(g Controlled) bool { return g.Name == manifest }) {
		return manifest
	}
	return s.Group(manifest).Name
}

// Dump describes the cluster and the cloud in every field that a night touches, but for the names of machines and pods.
func (s *Sim) Dump() (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, g := range s.AWS.Groups() {
		add("group %s: %d/%d/%d, %d members, suspended %v, scheduled %v, tags %v", g.Name, g.Min, g.Max, g.Desired, len(g.Members), g.Suspended, g.Scheduled, g.Tags)
	}
	if s.GKE != nil {
		for _, p := range s.GKE.Pools() {
			add("pool %s: %v, initially %d, autoscaling %+v", p.Name, p.Sizes, p.InitialNodeCount, p.Autoscaling)
		}
		add("jobs %v", s.GKE.Jobs())
	}
	templates, err := s.AWS.EC2().DescribeLaunchTemplates(context.Background(), &ec2.DescribeLaunchTemplatesInput{})
	require.NoError(s.t, err)
	for _, template := range templates.LaunchTemplates {
		add("template %s: version %d", *template.LaunchTemplateName, *template.LatestVersionNumber)
	}
	for _, n := range s.Kube.Facts().Nodes {
		add("node: Ready %t, cordoned %t, taints %v, labels %v, annotations %v, finalizers %v", n.Ready, n.Cordoned, n.Taints, slices.Sorted(maps.Keys(n.Labels)), op.MapEdit{gkesim.InstanceAnnotation: nil}.Apply(n.Annotations), n.Finalizers)
	}
	for _, w := range s.Kube.Workloads() {
		add("workload %s: %d replicas, tolerates %v, original %v", w.Name, w.Replicas, w.Tolerates, w.Original)
		if w.RunTime == 0 {
			add("workload %s: %d Ready", w.Name, s.Kube.ReadyPods(w))
		}
	}
	add("NodePools %v, originals %v", s.Kube.NodePools, s.Kube.NodePoolOriginals)
	slices.Sort(lines)
	return lines
}
