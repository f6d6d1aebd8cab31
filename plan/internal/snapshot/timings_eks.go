package snapshot

import (
	"strconv"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

// EKSDefaults returns the timings of an EKS cluster as it comes. Its grace period cannot be changed.
func EKSDefaults() state.Timings {
	timings := NamedTimings(spec.ProfileDefault)
	timings.Lease, timings.Grace = spec.Duration(40*time.Second), spec.Duration(50*time.Second)
	return timings
}

// EKSTimings returns the nearest to a profile that EKS allows.
func EKSTimings(profile *spec.LatencyProfileSpec) state.Timings {
	asked, timings := TimingsOf(profile), EKSDefaults()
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

// TakesTuning reports whether the pool's template is ours and can carry the kubelet's timings. Bottlerocket has no such settings.
func (p *Pool) TakesTuning() bool {
	return p.Spec != nil && p.Spec.Owned() && !p.Host && p.Spec.Template.Bootstrap == spec.BootstrapAL2023
}

// TemplateTuning returns what the latency profile adds to a pool's template. It leaves out what is so by default.
func (s *Snapshot) TemplateTuning(pool *Pool) (tuning state.KubeletTuning) {
	profile := s.Source.LatencyProfile
	if profile == nil || s.Source.Cluster.Spec.Platform != spec.PlatformEKS || !pool.TakesTuning() {
		return tuning
	}
	timings, defaults := EKSTimings(&profile.Spec), EKSDefaults()
	if timings.Status != defaults.Status {
		// Left unset, the report frequency would follow the other.
		tuning.UpdateFrequency, tuning.ReportFrequency = timings.Status.Std().String(), (5 * time.Minute).String()
	}
	if timings.Lease != defaults.Lease {
		tuning.LeaseSeconds = strconv.Itoa(int(timings.Lease.Std() / time.Second))
	}
	return tuning
}
