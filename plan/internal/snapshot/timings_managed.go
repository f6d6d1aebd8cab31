package snapshot

import (
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

// Nearest returns the nearest to a profile that the control plane allows.
func (c *ControlPlane) Nearest(profile *spec.LatencyProfileSpec) state.Timings {
	asked, timings := TimingsOf(profile), c.Timings
	if asked.Lease != 0 {
		timings.Lease = min(timings.Lease, asked.Lease)
	}
	// The grace period must outlast one renewal of the Lease and one hung request.
	if timings.Lease/4+min(asked.Status, timings.Lease) < timings.Grace {
		timings.Status = asked.Status
	}
	// Only a silent node waits out the grace period, so only its toleration makes up the difference.
	total := (asked.Grace + asked.Unreachable - timings.Grace).Std().Round(time.Second)
	timings.NotReady, timings.Unreachable = asked.NotReady, spec.Duration(max(0, total))
	return timings
}

// TemplateTuning returns what the latency profile adds to a pool's template. It leaves out what is so by default.
func (s *Snapshot) TemplateTuning(pool *Pool) (tuning state.KubeletTuning) {
	profile := s.Source.LatencyProfile
	if profile == nil || s.ControlPlane == nil || !s.TakesTuning(pool) {
		return tuning
	}
	timings, defaults := s.ControlPlane.Nearest(&profile.Spec), s.ControlPlane.Timings
	if timings.Status != defaults.Status {
		// Left unset, the report frequency would follow the other.
		tuning.UpdateFrequency, tuning.ReportFrequency = timings.Status.Std().String(), (5 * time.Minute).String()
	}
	if timings.Lease != defaults.Lease {
		tuning.LeaseSeconds = strconv.Itoa(int(timings.Lease.Std() / time.Second))
	}
	return tuning
}

// TakesTuning reports whether the pool's template is ours, and can carry the kubelet's timings.
func (s *Snapshot) TakesTuning(pool *Pool) bool {
	return pool.Spec != nil && pool.Spec.Owned() && !pool.ForNight && s.Cloud.TakesTuning(&pool.Spec.Template)
}
