package latency_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	. "github.com/nodetide/nodetide/test/plantest"
)

func onEKS(s *Site) {
	s.Platform = "eks"
	s.Cluster.Extras.TolerationPolicy = world.TolerationPolicy{Read: world.Observed(), Served: true}
	s.Set("LatencyProfile", "profile: MediumUpdateAverageReaction")
}

func TestAProfileOnAManagedControlPlane(t *testing.T) {
	Check(t, onEKS, map[string]Rule{
		"says what it cannot change": {
			Given: func(*Site) {},
			Then:  Texts("MutatingAdmissionPolicy", "unsupported: EKS fixes the grace period"),
		},
		"is taken away with its manifest": {
			Given: func(s *Site) {
				s.Play()
				s.Set("LatencyProfile", "")
			},
			Then: Texts("delete MutatingAdmissionPolicy"),
		},
		"leaves another's policy alone": {
			Given: func(s *Site) { s.Cluster.Extras.TolerationPolicy.Foreign = true },
			Then:  Texts("is not nodetide's"),
		},
		"waits for its facts": {
			Given: func(s *Site) { s.Cluster.Extras.TolerationPolicy.Read = world.Failed(errors.New("forbidden")) },
			Then:  Texts("blocked: forbidden"),
		},
		"waits out a pause": {
			Given: func(s *Site) { s.Overrides.Pause(state.Pause{}) },
			Then:  Texts("waiting: paused"),
		},
		"refuses a jump if the source says so": {
			Given: func(s *Site) { s.Set("LatencyProfile", "profile: LowUpdateSlowReaction, transition: reject") },
			Then:  Texts("is a jump"),
		},
		"is undone only where it was applied": {
			Given: func(s *Site) {
				s.Play()
				s.Platform = "kubeadm"
			},
			Then: Texts("put that platform back"),
		},
		"lengthens repairs": {
			Given: func(s *Site) {
				s.Set("LatencyProfile", "profile: LowUpdateSlowReaction")
				s.Set("NodeLifecycle", "repair: {notReadyFor: 2m}")
				s.Silence(3*time.Minute, "n0")
			},
			Then: Texts("the node to recover"), Never: Texts("terminate"),
		},
	})
}
