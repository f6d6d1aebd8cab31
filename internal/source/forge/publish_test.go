package forge

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var dev = Topic{Cluster: "dev", Place: "clusters/dev"}

func passing(topic Topic, text string) Plan {
	return Plan{Topic: topic, Markdown: text, State: Success, Summary: strings.Repeat("é", 200)}
}

func publish(t *testing.T, s *server, plan Plan) {
	t.Helper()
	overtaken, err := s.client(t).Publish(t.Context(), Request{Number: 7}, plan)
	require.NoError(t, err)
	require.False(t, overtaken)
}

func TestEachClusterKeepsOneCommentAmongMany(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		others := append(slices.Repeat([]note{{"ada", "Looks fine."}}, 250),
			note{"ada", dev.marker() + "\ncopied"},
			note{"robot", "> " + dev.marker() + "\nquoted"},
			note{"robot", strings.Replace(dev.marker(), "v1", "v2", 1)})
		s.notes = slices.Clone(others)
		publish(t, s, passing(dev, "first plan"))
		publish(t, s, passing(Topic{Cluster: "prod", Place: dev.Place}, "other plan"))
		s.head = laterPush
		publish(t, s, passing(Topic{Cluster: "dev", Place: "moved --> here"}, "second plan "+testToken))

		require.Len(t, s.notes, len(others)+2)
		assert.Equal(t, others, s.notes[:len(others)])
		assert.Equal(t, "<!-- nodetide plan v1 cluster=dev source=moved+-%2D%3E+here -->\nsecond plan [token]\n"+
			"For commit `222222222222`. Each push updates this comment.\n", s.notes[len(others)].body)
		assert.Contains(t, s.notes[len(others)+1].body, "other plan")
		assert.Equal(t, []mark{
			{firstPush, "nodetide/plan/dev", "success"}, {firstPush, "nodetide/plan/prod", "success"}, {laterPush, "nodetide/plan/dev", "success"},
		}, s.marks)
	})
}

func TestASourceWithoutANameFindsItsCommentByPlace(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		broken := Plan{Topic: Topic{Place: dev.Place}, Markdown: "faults", State: Failure}
		publish(t, s, passing(Topic{Cluster: "prod", Place: "clusters/prod"}, "other plan"))
		for _, plan := range []Plan{broken, passing(dev, "mended"), broken, broken} {
			publish(t, s, plan)
			require.Len(t, s.notes, 2)
			assert.Contains(t, s.notes[1].body, plan.Markdown)
		}
		assert.Equal(t, mark{firstPush, "nodetide/plan/clusters/dev", s.failed()}, s.marks[1])
		assert.Equal(t, mark{firstPush, "nodetide/plan/dev", s.failed()}, s.marks[4])
	})
}

func TestAnOvertakenRunLeavesTheComment(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		s.head = laterPush
		publish(t, s, passing(dev, "newer"))
		overtaken, err := s.client(t).Publish(t.Context(), Request{Number: 7, Commit: firstPush}, passing(dev, "older"))
		require.NoError(t, err)
		assert.True(t, overtaken)
		require.Len(t, s.notes, 1)
		assert.Contains(t, s.notes[0].body, "newer")
		assert.Equal(t, firstPush, s.marks[1].commit)
	})
}

func TestTokensThatCannotAskWhoTheyAre(t *testing.T) {
	s := newServer(t, GitHub)
	s.self, s.installation = "github-actions[bot]", true
	publish(t, s, passing(dev, "first"))
	publish(t, s, passing(dev, "second"))
	assert.Len(t, s.notes, 1)

	s.self = "fleet-app[bot]"
	s.notes = nil
	c := s.client(t)
	_, err := c.Publish(t.Context(), Request{Number: 7}, passing(dev, "first"))
	require.ErrorContains(t, err, `give --forge-user "fleet-app[bot]"`)
	c.options.User = s.self
	_, err = c.Publish(t.Context(), Request{Number: 7}, passing(dev, "second"))
	require.NoError(t, err)
	assert.Len(t, s.notes, 1)
}

func TestAStatusJoinsOnlyThePipelineOfItsCommit(t *testing.T) {
	s := newServer(t, GitLab)
	for commit, want := range map[string]int64{firstPush: 41, laterPush: 0} {
		_, err := s.client(t).Publish(t.Context(), Request{Number: 7, pipeline: 41, pipelineCommit: commit}, passing(dev, "plan"))
		require.NoError(t, err)
		assert.Equal(t, want, s.pipeline)
	}
}

func TestDoubtMakesNoSecondComment(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		attempt := func(interfere func(http.ResponseWriter, *http.Request) bool) error {
			s.interfere = interfere
			_, err := s.client(t).Publish(t.Context(), Request{Number: 7}, passing(dev, "plan"))
			assert.Len(t, s.notes, 151)
			assert.Equal(t, s.failed(), s.marks[len(s.marks)-1].state)
			return err
		}
		s.notes = slices.Repeat([]note{{"ada", "Looks fine."}}, 150)
		assert.ErrorContains(t, attempt(func(w http.ResponseWriter, r *http.Request) bool {
			lost := r.Method == http.MethodPost && !strings.Contains(r.URL.Path, "statuses")
			if lost {
				s.notes = append(s.notes, note{s.self, dev.marker()})
				refuse(w, http.StatusBadGateway, "")
			}
			return lost
		}), "502")
		assert.ErrorContains(t, attempt(func(w http.ResponseWriter, r *http.Request) bool {
			down := r.URL.Query().Get("page") == "2"
			if down {
				refuse(w, http.StatusServiceUnavailable, "")
			}
			return down
		}), "503")
		assert.ErrorContains(t, attempt(func(w http.ResponseWriter, r *http.Request) bool {
			listing := r.URL.Query().Has("per_page")
			if listing {
				w.Header().Set("Link", "<"+s.URL+r.URL.RequestURI()+`>; rel="next"`)
				_, _ = w.Write([]byte("[]"))
			}
			return listing
		}), "more than 100 pages")
	})
}
