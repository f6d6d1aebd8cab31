package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	month = 30 * Day
	// The descriptions of writes, for When.
	cordon, terminate = "(cordon)", "TerminateInstance"
)

var expiry = Source{Lifecycle: "expireAfter: 7d"}

// workers starts a world with one group of month-old nodes.
func workers(t *testing.T, size int, edits ...func(*awssim.GroupSpec)) (*Sim, []string) {
	t.Parallel()
	s := New(t, Options{})
	return s, addWorkers(s, size, edits...)
}

func addWorkers(s *Sim, size int, edits ...func(*awssim.GroupSpec)) []string {
	spec := awssim.GroupSpec{Name: "workers", Min: 1, Max: 2 * size, Desired: size, Age: month}
	for _, edit := range edits {
		edit(&spec)
	}
	return s.AddGroup(spec)
}

// firstOld leaves only the first node old enough to expire.
func firstOld(g *awssim.GroupSpec) { g.Age, g.Ages = Day, []time.Duration{month} }

func oneZone(g *awssim.GroupSpec) { g.Zones = []string{"us-east-1a"} }

// web runs a Deployment whose PodDisruptionBudget spares one pod.
func web(s *Sim, replicas int) *kubemodel.Workload {
	return s.Run(kubemodel.Workload{Name: "web", Replicas: replicas, MinAvailable: replicas - 1})
}

func untilDraining(s *Sim) string {
	s.t.Helper()
	s.Until("a cordon", time.Hour, func() bool { return len(s.Cordoned()) > 0 })
	return s.Cordoned()[0]
}

// first returns the time of the first write with those texts.
func first(s *Sim, texts ...string) time.Time {
	s.t.Helper()
	times := s.When(texts...)
	require.NotEmpty(s.t, times, "no write has %q", texts)
	return times[0]
}

const imageA, imageB, imageC = "ami-0000000000000000a", "ami-0000000000000000b", "ami-0000000000000000c"

// pool is the manifest of a group of that size on imageA.
func pool(size int) Owned {
	return Owned{Group: Group{Name: "pool"}, Min: 1, Max: 2 * size, Desired: &size, Image: imageA}
}

func only(groups ...Owned) Source { return Source{Owned: groups} }

// owning starts a world in which nodetide has made a group, and returns its nodes.
func owning(t *testing.T, g Owned) (*Sim, []string) {
	t.Parallel()
	s := New(t, Options{})
	return s, create(s, g)
}

func create(s *Sim, groups ...Owned) []string {
	s.t.Helper()
	s.Commit(only(groups...))
	s.Converge()
	s.Writes = nil
	return s.Ready()
}

// assertRuns asserts that a group has its size, all on its manifest's image.
func assertRuns(s *Sim, g Owned) {
	s.t.Helper()
	var images []string
	for _, instance := range s.Members(g.CloudName()) {
		images = append(images, instance.Image)
	}
	assert.Equal(s.t, slices.Repeat([]string{g.Image}, *g.Desired), images)
}

// planned waits for the plan to hold a change whose ID has that text.
func planned(s *Sim, id string) report.Change {
	s.t.Helper()
	at := -1
	s.Until("the change "+id, 5*time.Minute, func() bool {
		at = slices.IndexFunc(s.Plan().Changes, func(c report.Change) bool { return strings.Contains(c.ID, id) })
		return at >= 0
	})
	return s.Plan().Changes[at]
}

func untilTerminated(s *Sim, count int) {
	s.t.Helper()
	s.Until("terminations", 2*time.Hour, func() bool { return len(s.When(terminate)) >= count })
}

// accepted takes the results of someone else's call to AWS.
func accepted[T any](_ T, err error) {
	if err != nil {
		panic(err)
	}
}
