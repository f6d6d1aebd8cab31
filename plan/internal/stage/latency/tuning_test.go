package latency

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

func TestOnlyTheOutermostProfilesAreAJumpApart(t *testing.T) {
	all := []spec.Profile{unset, spec.ProfileDefault, spec.ProfileMedium, spec.ProfileLow, spec.ProfileCustom}
	var found [][2]spec.Profile
	for _, from := range all {
		for _, to := range all {
			if jumps(from, to) {
				found = append(found, [2]spec.Profile{from, to})
			}
		}
	}
	low := spec.ProfileLow
	assert.ElementsMatch(t, [][2]spec.Profile{{unset, low}, {spec.ProfileDefault, low}, {low, unset}, {low, spec.ProfileDefault}}, found)
}

func TestAKubeletGetsOnlyWhatDiffers(t *testing.T) {
	type tuning = state.KubeletTuning
	for name, c := range map[string]struct {
		profile     spec.Profile
		found, want tuning
	}{
		"a default is not written down":        {spec.ProfileDefault, tuning{}, tuning{}},
		"another spelling is kept":             {spec.ProfileLow, tuning{UpdateFrequency: "60s"}, tuning{UpdateFrequency: "60s"}},
		"the report frequency does not follow": {spec.ProfileMedium, tuning{}, tuning{UpdateFrequency: "20s", ReportFrequency: "5m0s"}},
		"one that is set stays":                {spec.ProfileMedium, tuning{ReportFrequency: "1m"}, tuning{UpdateFrequency: "20s", ReportFrequency: "1m"}},
	} {
		assert.Equal(t, c.want, kubeletFor(snapshot.NamedTimings(c.profile), c.found), name)
	}
}

func TestAGracePeriodMustOutlastAHealthyKubeletsSilence(t *testing.T) {
	for _, c := range []struct {
		status, lease, grace string
		flaps                bool
	}{{"10s", "40", "40s", false}, {"10s", "41", "40s", true}, {"30s", "40", "40s", true}, {"1m", "40", "51s", false}} {
		assert.Equal(t, c.flaps, flaps(kubeletOf(state.KubeletTuning{UpdateFrequency: c.status, LeaseSeconds: c.lease}), span(c.grace)), "%+v", c)
	}
}
