package simulation

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	// The specs of a LatencyProfile. With unset there is none.
	unset, usual, medium, low = "", "profile: Default", "profile: MediumUpdateAverageReaction", "profile: LowUpdateSlowReaction"
	brisk                     = "profile: Custom, custom: {nodeStatusUpdateFrequency: 4s, nodeLeaseDuration: 12s, nodeMonitorGracePeriod: 30s, notReadyToleration: 10m, unreachableToleration: 15s}"
	// The descriptions of writes, for When.
	restartAPI, restartManager, restartKubelet = "restart kube-apiserver", "restart kube-controller-manager", "restart the kubelet"
)

// tunings holds what each profile writes where nothing was set.
var tunings = map[string]state.Tuning{
	unset:  {},
	usual:  {Grace: "40s"},
	medium: {Kubelet: state.KubeletTuning{UpdateFrequency: "20s", ReportFrequency: "5m0s"}, Grace: "2m0s", NotReadySeconds: "60", UnreachableSeconds: "60"},
	low:    {Kubelet: state.KubeletTuning{UpdateFrequency: "1m0s", ReportFrequency: "5m0s"}, Grace: "5m0s", NotReadySeconds: "60", UnreachableSeconds: "60"},
	brisk:  {Kubelet: state.KubeletTuning{UpdateFrequency: "4s", ReportFrequency: "5m0s", LeaseSeconds: "12"}, Grace: "30s", NotReadySeconds: "600", UnreachableSeconds: "15"},
}

func (s *Sim) setVersion(minor int) {
	s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) { k.MinorVersion = minor })
}

func withProfile(source Source, profile string) Source {
	if profile != unset {
		source.More += document("LatencyProfile", "cluster", profile)
	}
	return source
}

// tunedSite is a site whose commits keep its balancers.
type tunedSite struct {
	*site
	balancers balancers
}

func newTunedSite(t *testing.T, workers int, profile string, fronts ...Balancer) tunedSite {
	s := tunedSite{newSite(t, workers, Options{}), fronts}
	s.setVersion(36)
	s.reach(profile)
	s.Writes = nil
	return s
}

// tuned returns a site of two workers that has settled with a profile, behind nginx.
func tuned(t *testing.T, profile string) tunedSite {
	t.Parallel()
	return newTunedSite(t, 2, profile, apiOnly)
}

func (s tunedSite) commit(profile string) {
	s.t.Helper()
	s.Commit(withProfile(siteSource(s.balancers...), profile))
}

func (s tunedSite) reach(profile string) {
	s.t.Helper()
	s.commit(profile)
	s.rest()
}

// preview returns why the plan for a profile has its change, and each field as "before > after".
func (s tunedSite) preview(profile string) (report.Change, map[string]string) {
	s.t.Helper()
	changes := s.Preview(withProfile(siteSource(s.balancers...), profile)).Changes
	at := slices.IndexFunc(changes, func(c report.Change) bool { return c.Stage == report.Latency })
	if at < 0 {
		return report.Change{}, nil
	}
	fields := map[string]string{}
	for _, field := range changes[at].Fields {
		assert.NotContains(s.t, fields, field.Name)
		fields[field.Name] = field.Before + " > " + field.After
	}
	return changes[at], fields
}

// assertTuned asserts that every copy, durable and live, is what the profile writes.
func (s *Sim) assertTuned(profile string) {
	s.t.Helper()
	assert.Equal(s.t, tunings[profile], s.Kube.Kubeadm().Tuning)
	for _, node := range s.Ready() {
		want, m := tunings[profile], s.host(node)
		if m.API == nil {
			want = state.Tuning{Kubelet: want.Kubelet}
		}
		assert.Equal(s.t, []state.Tuning{want, want}, []state.Tuning{m.Tuning.Written, m.Tuning.Running}, node)
	}
	if profile == unset {
		assert.Nil(s.t, s.Plan().Latency)
	} else {
		s.assertStatus(report.LatencyComplete, "")
	}
}

func (s *Sim) assertStatus(want report.LatencyState, reason string) {
	s.t.Helper()
	if status := s.Plan().Latency; assert.NotNil(s.t, status) {
		assert.Equal(s.t, want, status.State, status.Reason)
		assert.Contains(s.t, status.Reason, reason)
	}
}

func (s *Sim) assertSilent() {
	s.t.Helper()
	s.Settle()
	s.Writes = nil
	s.Wait(9 * time.Minute)
	assert.Empty(s.t, s.Writes)
}

func (s *Sim) balanced() int { return len(s.host(edge1).Nginx.Serves()["6443/tcp"]) }

var restarts = regexp.MustCompile(`^restart (?:kube-|the )(apiserver|controller|kubelet)|^patch the tolerations of (pod)`)

// order names what was restarted or patched, once for each run of the same.
func (s *Sim) order() string {
	var parts []string
	for _, write := range s.Writes {
		if match := restarts.FindStringSubmatch(write.What); match != nil {
			parts = append(parts, match[1]+match[2])
		}
	}
	return strings.Join(slices.Compact(parts), " ")
}
