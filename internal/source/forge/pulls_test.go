package forge

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Gitea's are tested against the real one.
func TestPulls(t *testing.T) {
	const onGitHub = `{"number":%d,"html_url":"u","body":"b","state":%q,"merged_at":%s,"head":{"ref":"n/a","sha":"c","repo":{"id":%d}},"base":{"ref":"main","repo":{"id":1}}}`
	const onGitLab = `{"id":9,"iid":%d,"web_url":"u","description":"b","state":%q,"source_branch":"n/a","target_branch":"main","sha":"c","source_project_id":%d,"target_project_id":1}`
	for kind, c := range map[Kind]struct {
		root                 string
		open, merged, forked string
		calls                []string
	}{
		GitHub: {
			open: fmt.Sprintf(onGitHub, 3, "open", "null", 1), merged: fmt.Sprintf(onGitHub, 2, "closed", `"2026-03-02T09:00:00Z"`, 1), forked: fmt.Sprintf(onGitHub, 1, "closed", "null", 7),
			calls: []string{
				"GET /repos/o/r/pulls?head=o%3An%2Fa&page=1&per_page=100&state=all ",
				`POST /repos/o/r/pulls {"title":"t","head":"n/a","base":"main","body":"b"}`,
				`PATCH /repos/o/r/pulls/3 {"title":"","body":"b","state":"closed"}`,
			},
		},
		GitLab: {
			root: "/api/v4", open: fmt.Sprintf(onGitLab, 3, "opened", 1), merged: fmt.Sprintf(onGitLab, 2, "merged", 1), forked: fmt.Sprintf(onGitLab, 1, "closed", 7),
			calls: []string{
				"GET /api/v4/projects/o%2Fr/merge_requests?page=1&per_page=100&source_branch=n%2Fa ",
				`POST /api/v4/projects/o%2Fr/merge_requests {"title":"t","description":"b","source_branch":"n/a","target_branch":"main"}`,
				`PUT /api/v4/projects/o%2Fr/merge_requests/3 {"title":"","description":"b","state_event":"close"}`,
			},
		},
	} {
		var calls []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			calls = append(calls, r.Method+" "+r.RequestURI+" "+string(bytes.TrimSpace(body)))
			fmt.Fprint(w, map[bool]string{true: "[" + c.open + "," + c.merged + "," + c.forked + "]", false: c.open}[r.Method == http.MethodGet])
		}))
		client, err := New(Options{Kind: kind, URL: server.URL + c.root, Repository: "o/r", Token: "token"})
		require.NoError(t, err)
		pulls, err := client.PullsFrom(t.Context(), "n/a")
		require.NoError(t, err)
		assert.Equal(t, []Pull{
			{Number: 3, URL: "u", Body: "b", Head: "n/a", Base: "main", Commit: "c", Open: true},
			{Number: 2, URL: "u", Body: "b", Head: "n/a", Base: "main", Commit: "c", Merged: true},
		}, pulls)
		made, err := client.SavePull(t.Context(), Pull{Title: "t", Body: "b", Head: "n/a", Base: "main"})
		require.NoError(t, err)
		made.Open = false
		_, err = client.SavePull(t.Context(), made)
		require.NoError(t, err)
		assert.Equal(t, c.calls, calls)
		server.Close()
	}
}

func TestOnlyTheForgesOwnHostGetsItsToken(t *testing.T) {
	assert.True(t, Options{Kind: GitHub}.Serves("https://github.com/o/r.git"))
	assert.True(t, Options{Kind: Gitea, URL: "https://git.example/api/v1"}.Serves("https://git.example/o/r.git"))
	assert.False(t, Options{Kind: GitHub}.Serves("https://git.example/o/r.git"))
}
