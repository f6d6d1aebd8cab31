package snapshot

import (
	"fmt"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// OnlyCopy is something that would end with a machine: a volume, a directory of a pod's, or a bare pod.
type OnlyCopy struct {
	Kind   spec.Discardable
	Volume *world.Volume
	// Pod is nil for a volume that none mounts.
	Pod  *world.Pod
	Path string
}

// Describe says what would be lost, and how to consent to that.
func (c OnlyCopy) Describe() string {
	what, on := fmt.Sprintf("pod %s has no controller, so nothing would start it again", c.Pod), "the pod"
	switch {
	case c.Volume != nil:
		what, on = fmt.Sprintf("volume %s of claim %s is only on this node", c.Volume.Name, c.Volume.Claim), "the claim or its pod"
	case c.Path != "":
		what = fmt.Sprintf("pod %s keeps data in %s on this node", c.Pod, c.Path)
	}
	return what + "; " + HowToDiscard(on, c.Kind)
}

// HowToDiscard names the ways of consenting to a loss.
func HowToDiscard(on string, kind spec.Discardable) string {
	return fmt.Sprintf("to let it go, annotate %s %s=true, or add %s to disruption.discard", on, world.DiscardAnnotation, kind)
}

// Discards reports whether the source lets that kind of data end with a machine of the pool.
func (s *Snapshot) Discards(pool *Pool, kind spec.Discardable) bool {
	own := pool.Disruption()
	return slices.Contains(s.Source.Cluster.Spec.Disruption.Discard, kind) || (own != nil && slices.Contains(own.Discard, kind))
}

// HoldsData returns why a machine must stay for what only it holds, or nil.
func (s *Snapshot) HoldsData(m *Machine) *report.Outcome { return describeCopies(s.OnlyCopies(m)) }

// HoldsBarePods is HoldsData for a machine that keeps its disks.
func (s *Snapshot) HoldsBarePods(m *Machine) *report.Outcome {
	return describeCopies(slices.DeleteFunc(s.OnlyCopies(m), func(c OnlyCopy) bool { return c.Kind != spec.DiscardBarePods }))
}

func describeCopies(copies []OnlyCopy) *report.Outcome {
	switch len(copies) {
	case 0:
		return nil
	case 1:
		return new(report.Block("%s", copies[0].Describe()))
	}
	return new(report.Block("%s (and %d more on the node)", copies[0].Describe(), len(copies)-1))
}

// OnlyCopies lists what would end with a machine, and has no consent to.
func (s *Snapshot) OnlyCopies(m *Machine) (copies []OnlyCopy) {
	for _, volume := range s.LocalVolumes(m) {
		if user, consents := s.consent(m, volume); !consents {
			copies = append(copies, OnlyCopy{Kind: spec.DiscardLocalVolumes, Volume: volume, Pod: user})
		}
	}
	for _, pod := range m.Pods {
		// Kubernetes tells the pods of a silent node to stop, but their files are still there.
		if !pod.Workload() || pod.Discard || (pod.Terminating() && m.Ready()) {
			continue
		}
		if pod.Owner.Kind == "" && !pod.Terminating() {
			copies = append(copies, OnlyCopy{Kind: spec.DiscardBarePods, Pod: pod})
		}
		for _, mount := range pod.Needs.HostPaths {
			if !mount.Discard {
				copies = append(copies, OnlyCopy{Kind: spec.DiscardHostPaths, Pod: pod, Path: mount.Source})
			}
		}
	}
	return slices.DeleteFunc(copies, func(c OnlyCopy) bool { return s.Discards(m.Pool, c.Kind) })
}

// consent reports whether a volume may end with the machine. If a pod there says no, it returns that pod.
func (s *Snapshot) consent(m *Machine, volume *world.Volume) (objector *world.Pod, consents bool) {
	for _, pod := range m.Pods {
		for _, claim := range pod.Needs.Claims {
			if pod.Namespace != volume.Claim.Namespace || claim.Source != volume.Claim.Name {
				continue
			}
			if !claim.Discard && !pod.Daemon() && !volume.Discard {
				return pod, false
			}
			consents = true
		}
	}
	return nil, consents || volume.Discard || s.consentedEarlier(m, volume.Name)
}

func (s *Snapshot) consentedEarlier(m *Machine, volume string) bool {
	for _, sleep := range s.Record.Sleeps {
		if sleep.Waking.IsZero() && slices.Contains(sleep.Discards, volume) {
			return true
		}
	}
	claim := s.ClaimOn(m)
	return claim != nil && slices.Contains(claim.Discards, volume)
}

// KeepConsent adds to a list the machine's volumes that may go on their pods' word, before those pods do.
func (s *Snapshot) KeepConsent(m *Machine, volumes *[]string) {
	for _, volume := range s.LocalVolumes(m) {
		if _, consents := s.consent(m, volume); consents && !volume.Discard && !slices.Contains(*volumes, volume.Name) {
			*volumes = append(*volumes, volume.Name)
		}
	}
}

// WorkloadsUnread is the wait while the volumes or the workloads are unknown, without which no removal is known to be safe.
func (s *Snapshot) WorkloadsUnread() *report.Outcome {
	extras := &s.World.Cluster.Extras
	switch read := world.AllOf(extras.Volumes.Read, extras.WorkloadsRead); {
	case read.Problem != "":
		return new(report.Block("what the node holds is unknown: %s", read.Problem))
	case !read.Known():
		return new(s.Reading("volumes and workloads"))
	}
	return nil
}
