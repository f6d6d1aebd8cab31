package aws

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

func TestWhatEKSAllowsOfAProfile(t *testing.T) {
	seconds := func(n time.Duration) spec.Duration { return spec.Duration(n * time.Second) }
	custom := func(status, lease, grace, toleration time.Duration) spec.LatencyProfileSpec {
		return spec.LatencyProfileSpec{Profile: spec.ProfileCustom, Custom: &spec.CustomLatency{
			NodeStatusUpdateFrequency: seconds(status), NodeLeaseDuration: seconds(lease), NodeMonitorGracePeriod: seconds(grace),
			NotReadyToleration: seconds(toleration), UnreachableToleration: seconds(toleration),
		}}
	}
	for name, c := range map[string]struct {
		profile            spec.LatencyProfileSpec
		tuning             state.KubeletTuning
		unreachable, floor time.Duration
	}{
		"Default":                      {spec.LatencyProfileSpec{Profile: spec.ProfileDefault}, state.KubeletTuning{}, 290, 300},
		"Medium":                       {spec.LatencyProfileSpec{Profile: spec.ProfileMedium}, state.KubeletTuning{UpdateFrequency: "20s", ReportFrequency: "5m0s"}, 130, 130},
		"Low":                          {spec.LatencyProfileSpec{Profile: spec.ProfileLow}, state.KubeletTuning{}, 310, 310},
		"a longer Lease":               {custom(10, 120, 120, 30), state.KubeletTuning{}, 100, 100},
		"the slowest status":           {custom(39, 40, 60, 30), state.KubeletTuning{UpdateFrequency: "39s", ReportFrequency: "5m0s"}, 40, 40},
		"a status that is too slow":    {custom(40, 40, 60, 30), state.KubeletTuning{}, 40, 40},
		"a total under the EKS grace":  {custom(10, 20, 25, 5), state.KubeletTuning{LeaseSeconds: "20"}, 0, 5},
		"a Lease that bounds requests": {custom(60, 20, 50, 5), state.KubeletTuning{UpdateFrequency: "1m0s", ReportFrequency: "5m0s", LeaseSeconds: "20"}, 5, 5},
	} {
		t.Run(name, func(t *testing.T) {
			s := &snapshot.Snapshot{Cloud: Cloud{}, Source: &spec.Source{LatencyProfile: &spec.LatencyProfile{Spec: c.profile}}}
			s.Source.Cluster.Spec.Platform = spec.PlatformEKS
			s.ControlPlane = Cloud{}.ControlPlane(s.Source)
			pool := &snapshot.Pool{Spec: &spec.NodeGroupSpec{Provider: spec.ProviderAutoScaling, Template: spec.Template{Bootstrap: spec.BootstrapAL2023}}}
			assert.Equal(t, c.tuning, s.TemplateTuning(pool))
			assert.Equal(t, seconds(c.unreachable), s.ControlPlane.Nearest(&c.profile).Unreachable)
			assert.Equal(t, seconds(c.floor), s.RepairFloor())
		})
	}
}
