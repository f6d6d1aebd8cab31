package snapshot

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

// NamedTimings returns the values of a profile other than Custom. They leave the kubelet's Lease as it is.
func NamedTimings(profile spec.Profile) state.Timings {
	of := func(status, grace, toleration time.Duration) state.Timings {
		both := state.Tolerations{NotReady: spec.Duration(toleration), Unreachable: spec.Duration(toleration)}
		return state.Timings{Status: spec.Duration(status), Grace: spec.Duration(grace), Tolerations: both}
	}
	switch profile {
	case spec.ProfileMedium:
		return of(20*time.Second, 2*time.Minute, time.Minute)
	case spec.ProfileLow:
		return of(time.Minute, 5*time.Minute, time.Minute)
	}
	return of(10*time.Second, 40*time.Second, 5*time.Minute)
}

// TimingsOf returns the values that a LatencyProfile asks for.
func TimingsOf(profile *spec.LatencyProfileSpec) state.Timings {
	custom := profile.Custom
	if custom == nil {
		return NamedTimings(profile.Profile)
	}
	return state.Timings{
		Status: custom.NodeStatusUpdateFrequency, Lease: custom.NodeLeaseDuration, Grace: custom.NodeMonitorGracePeriod,
		Tolerations: state.Tolerations{NotReady: custom.NotReadyToleration, Unreachable: custom.UnreachableToleration},
	}
}

// RepairFloor is how long the latency profile lets pods stay on a NotReady node, which no repair may cut short.
func (s *Snapshot) RepairFloor() spec.Duration {
	var active []state.Timings
	if profile := s.Source.LatencyProfile; profile != nil {
		active = append(active, TimingsOf(&profile.Spec))
		if s.ControlPlane != nil {
			active = append(active, s.ControlPlane.Nearest(&profile.Spec))
		}
	}
	if record := s.Record.Latency; record != nil {
		active = append(active, record.Settled)
		if record.Hop != nil {
			active = append(active, record.Hop.From, record.Hop.To)
		}
	}
	var floor spec.Duration
	for _, timings := range active {
		floor = max(floor, timings.NotReady, timings.Unreachable)
	}
	return floor
}

// Withdrawn reports whether a control node is to be out of the API's balancers while its API server restarts.
func (s *Snapshot) Withdrawn(m *Machine) bool {
	upgrade := s.Record.Upgrade()
	return (s.Record.Latency != nil && s.Record.Latency.Withdrawn == m.Name()) || (upgrade.Withdrawn && upgrade.Node == m.Name())
}
