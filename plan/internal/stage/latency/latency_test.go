package latency_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/plantest"
)

func onEKS(s *plantest.Site) {
	s.Platform = "eks"
	s.Cluster.Extras.TolerationPolicy = world.TolerationPolicy{Read: world.Observed(), Served: true}
	s.Set("LatencyProfile", "profile: MediumUpdateAverageReaction")
}

func TestAProfileOnAManagedControlPlane(t *testing.T) {
	plantest.Check(t, onEKS, map[string]plantest.Rule{
		"says what it cannot change": {
			Given: func(*plantest.Site) {},
			Then:  plantest.Texts("MutatingAdmissionPolicy", "unsupported: EKS fixes the grace period"),
		},
		"is taken away with its manifest": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Set("LatencyProfile", "")
			},
			Then: plantest.Texts("delete MutatingAdmissionPolicy"),
		},
		"leaves another's policy alone": {
			Given: func(s *plantest.Site) { s.Cluster.Extras.TolerationPolicy.Foreign = true },
			Then:  plantest.Texts("is not nodetide's"),
		},
		"waits for its facts": {
			Given: func(s *plantest.Site) { s.Cluster.Extras.TolerationPolicy.Read = world.Failed(errors.New("forbidden")) },
			Then:  plantest.Texts("blocked: forbidden"),
		},
		"waits out a pause": {
			Given: func(s *plantest.Site) { s.Overrides.Pause(state.Pause{}) },
			Then:  plantest.Texts("waiting: paused"),
		},
		"refuses a jump if the source says so": {
			Given: func(s *plantest.Site) { s.Set("LatencyProfile", "profile: LowUpdateSlowReaction, transition: reject") },
			Then:  plantest.Texts("is a jump"),
		},
		"is undone only where it was applied": {
			Given: func(s *plantest.Site) {
				s.Play()
				s.Platform = "kubeadm"
			},
			Then: plantest.Texts("put that platform back"),
		},
		"lengthens repairs": {
			Given: func(s *plantest.Site) {
				s.Set("LatencyProfile", "profile: LowUpdateSlowReaction")
				s.Set("NodeLifecycle", "repair: {notReadyFor: 2m}")
				s.Silence(3*time.Minute, "n0")
			},
			Then: plantest.Texts("the node to recover"), Never: plantest.Texts("terminate"),
		},
	})
}
