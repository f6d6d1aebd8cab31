package simulation

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/approval"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const formatsFolder = "../formats"

var newFormat = flag.String("new-format", "", "first record the fixtures of a new format, such as v2, which must not exist yet")

// An upgrade is a story that one release begins and a later one finishes. While it is recorded, time passes under the daemon;
// afterwards, under the journal. So a story may change only in ways that leave the recorded world as it was.
type upgrade struct {
	world func(*testing.T) *Sim
	// begin calls pass to let the earlier release work for that long.
	begin func(s *Sim, pass func(time.Duration))
	// midway is where the recording ends.
	midway func(*Sim) bool
	// finished runs once the later release has started.
	finished func(*Sim)
	// saved means that a plan saved midway covers the rest.
	saved bool
}

func newWorld(t *testing.T) *Sim { return New(t, Options{}) }

var upgrades = map[string]upgrade{
	"mid-sleep": {
		world: newWorld,
		begin: func(s *Sim, pass func(time.Duration)) {
			addWorkers(s, 3, func(g *awssim.GroupSpec) { g.Min, g.Age = 2, Day })
			web(s, 3)
			night := Night{s.now.Truncate(time.Hour).Add(Day), s.now.Truncate(time.Hour).Add(Day + time.Hour)}
			s.Commit(Source{Groups: []Group{{Name: "workers"}}, Turndowns: []Turndown{{Name: "nights", Strategy: "external", Nights: []Night{night}}}})
			pass(time.Minute)
			s.Force(true, 30*time.Minute)
		},
		midway: func(s *Sim) bool { return len(s.When(terminate)) > 0 },
		finished: func(s *Sim) {
			s.Wait(15 * time.Minute)
			assert.Empty(s.t, s.Members("workers"))
			assert.Empty(s.t, s.When("scale "), "the night goes on")
			s.Wait(15 * time.Minute)
			s.Converge()
			g := s.Group("workers")
			assert.Equal(s.t, []int{2, 6, 3, 3, 3}, []int{g.Min, g.Max, g.Desired, len(s.Ready()), s.Kube.ReadyPods(s.Kube.Workloads()[0])})
		},
	},
	"mid-rollout": {
		world: newWorld,
		begin: func(s *Sim, pass func(time.Duration)) {
			g := pool(2)
			g.Max, g.Rollout = 2, "soak: 30s"
			s.Commit(only(g))
			pass(10 * time.Minute)
			web(s, 4)
			s.Resume()
			g.Image = imageB
			s.Commit(only(g))
		},
		midway: func(s *Sim) bool { return len(s.When("evict")) > 0 },
		finished: func(s *Sim) {
			s.rest()
			assertRuns(s, s.inForce.Owned[0])
			assert.Len(s.t, s.AWS.Instances(), 4, "each node is replaced once")
			assert.Empty(s.t, s.When("LaunchTemplate"))
		},
		saved: true,
	},
	"mid-move": {
		world: func(t *testing.T) *Sim { return newSite(t, 2, Options{}).Sim },
		begin: func(s *Sim, _ func(time.Duration)) {
			s.Resume()
			s.Commit(siteSource(front))
		},
		midway: func(s *Sim) bool { return len(s.When(repoint)) > 0 },
		finished: func(s *Sim) {
			s.rest()
			s.assertSettled(at(apiName, 6443))
			assert.Empty(s.t, s.When(certify))
		},
		saved: true,
	},
	// Owner tags, fingerprints and the names of what was made are stored in the cloud.
	"settled": {
		world: newShop,
		begin: func(s *Sim, pass func(time.Duration)) {
			g, source := pool(1), nlbSource(shop)
			g.Template = "userData: echo hello, taints: [{key: a, effect: NoSchedule}], kubelet: {maxPods: 58}, volumes: [{sizeGiB: 50}], spot: {percent: 50}"
			source.Owned, source.Lifecycle = []Owned{g}, "onNodeDelete: terminate"
			source.More += document("NodeGroup", "system", "provider: eksManaged, size: {min: 1, max: 2}, subnets: ["+awssim.Subnet("a")+"], "+
				"template: {instanceTypes: [m5.large], nodeRole: '"+nodeRole+"'}")
			s.Resume()
			s.Commit(source)
			pass(20 * time.Minute)
		},
		midway: func(s *Sim) bool { return s.Plan().Summary.Pending() == 0 },
		finished: func(s *Sim) {
			s.Settle()
			assert.Zero(s.t, s.Plan().Summary.Pending())
			for _, write := range s.Writes {
				assert.Regexp(s.t, "^(save the|announce SourceUnreachable)", write.What, "an upgrade changes nothing")
			}
		},
	},
}

func TestWorkThatAnEarlierReleaseBeganIsFinished(t *testing.T) {
	t.Parallel()
	for name, u := range upgrades {
		if *newFormat != "" {
			u.record(t, filepath.Join(formatsFolder, *newFormat, name))
		}
		folders, _ := filepath.Glob(filepath.Join(formatsFolder, "v*", name))
		require.NotEmpty(t, folders)
		for _, folder := range folders {
			release := filepath.Base(filepath.Dir(folder))
			t.Run(release+" "+name+" without Git", func(t *testing.T) {
				s := u.restore(t, folder)
				s.GitOutage()
				s.Stop(false)
				u.finished(s)
			})
			if u.saved {
				t.Run(release+" "+name+" under its saved plan", func(t *testing.T) { u.finishSaved(u.restore(t, folder), folder) })
			}
		}
	}
}

func (u upgrade) restore(t *testing.T, folder string) *Sim {
	t.Parallel()
	s := u.world(t)
	var j journal
	require.NoError(t, json.Unmarshal(s.fixture(folder, "journal"), &j))
	restoreState := func() {
		for part := range s.Kube.Stored() {
			s.Kube.Restore(part, s.fixture(folder, part))
		}
	}
	s.Stop(true)
	// The judge reads the record during the replay, and the story's own interventions are then written over.
	restoreState()
	s.judge.checker.Saved(s.now, string(s.fixture(folder, "record")))
	u.begin(s, func(span time.Duration) { s.replay(&j, s.now.Add(span)) })
	s.replay(&j, j.End)
	restoreState()
	s.Writes = nil
	return s
}

func (u upgrade) finishSaved(s *Sim, folder string) {
	file, err := approval.Parse(s.fixture(folder, "plan"))
	require.NoError(s.t, err)
	require.NoError(s.t, file.Matches(kubemodel.UID, s.digest()))
	run := &savedRun{Sim: s, source: s.inForce, guard: approval.NewGuard(&file)}
	require.NoError(s.t, run.apply())
	u.finished(s)
	require.NoError(s.t, run.stopped)
}

func (s *Sim) digest() string {
	digest, err := reconcile.Digest(s.loaded(s.inForce))
	require.NoError(s.t, err)
	return digest
}

func (s *Sim) fixture(folder, name string) []byte {
	text, err := os.ReadFile(filepath.Join(folder, name+".json"))
	require.NoError(s.t, err)
	return text
}

func (u upgrade) record(t *testing.T, folder string) {
	s := u.world(t)
	j := s.keepJournal()
	u.begin(s, s.Wait)
	s.Until("the middle of the story", time.Hour, func() bool { return u.midway(s) })
	j.End = s.now
	files := s.Kube.Stored()
	indented := func(value any) []byte {
		text, err := json.MarshalIndent(value, "", "  ")
		require.NoError(t, err)
		return append(text, '\n')
	}
	files["journal"] = indented(j)
	if u.saved {
		_, p := s.pricedPreview(s.inForce)
		files["plan"] = indented(approval.Save(p, kubemodel.UID, s.digest()))
	}
	for _, node := range s.Kube.Facts().Nodes {
		if marks := node.Annotations[state.MarksAnnotation]; marks != "" {
			files["marks"] = []byte(marks)
		}
	}
	require.NoError(t, os.MkdirAll(filepath.Dir(folder), 0o755))
	require.NoError(t, os.Mkdir(folder, 0o755), "fixtures are never written twice")
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name+".json"), content, 0o644))
	}
}
