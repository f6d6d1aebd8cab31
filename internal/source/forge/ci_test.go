package forge

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheJobNamesTheRequest(t *testing.T) {
	event := filepath.Join(t.TempDir(), "event.json")
	require.NoError(t, os.WriteFile(event, []byte(`{"pull_request": {"number": 7, "head": {"sha": "head"}}}`), 0o600))
	actions := "GITHUB_ACTIONS=true GITHUB_SERVER_URL=https://git.example GITHUB_API_URL=https://git.example/api/v3 GITHUB_REPOSITORY=acme/fleet " +
		"GITHUB_SHA=merge GITHUB_RUN_ID=900 GITHUB_RUN_NUMBER=3 GITHUB_TOKEN=job GITHUB_EVENT_PATH=" + event
	gitlab := "GITLAB_CI=true CI_API_V4_URL=https://git.example/api/v4 CI_MERGE_REQUEST_PROJECT_ID=12 CI_MERGE_REQUEST_IID=7 CI_JOB_URL=job-url " +
		"CI_PIPELINE_ID=41 GITLAB_TOKEN=job "
	onGitHub := Options{Kind: GitHub, URL: "https://git.example/api/v3", Repository: "acme/fleet", Token: "job"}
	onGitLab := Options{Kind: GitLab, URL: "https://git.example/api/v4", Repository: "12", Token: "job"}
	const runs = "https://git.example/acme/fleet/actions/runs/"

	for name, c := range map[string]struct {
		environment    string
		given, options Options
		asked, request Request
	}{
		"no CI":  {},
		"GitHub": {environment: actions, options: onGitHub, request: Request{Number: 7, Commit: "head", Link: runs + "900"}},
		"Gitea": {
			environment: actions + " GITEA_ACTIONS=true", request: Request{Number: 7, Commit: "head", Link: runs + "3"},
			options: Options{Kind: Gitea, URL: "https://git.example/api/v1", Repository: "acme/fleet", Token: "job"},
		},
		"GitLab": {
			environment: gitlab + "CI_PROJECT_ID=12 CI_COMMIT_SHA=head", options: onGitLab,
			request: Request{Number: 7, Commit: "head", Link: "job-url", pipeline: 41, pipelineCommit: "head"},
		},
		"GitLab, with merged results in a fork": {
			environment: gitlab + "CI_PROJECT_ID=99 CI_COMMIT_SHA=merge CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=head", options: onGitLab,
			request: Request{Number: 7, Commit: "head", Link: "job-url"},
		},
		"another request than the job's": {environment: actions, asked: Request{Number: 8}, options: onGitHub, request: Request{Number: 8, Link: runs + "900"}},
		"another forge than the job's":   {environment: actions, given: Options{Kind: GitLab}, options: Options{Kind: GitLab}},
	} {
		t.Run(name, func(t *testing.T) {
			variables := map[string]string{}
			for pair := range strings.FieldsSeq(c.environment) {
				name, value, _ := strings.Cut(pair, "=")
				variables[name] = value
			}
			options, request, err := FromCI(c.given, c.asked, func(name string) string { return variables[name] })
			require.NoError(t, err)
			assert.Equal(t, c.options, options)
			assert.Equal(t, c.request, request)
		})
	}
}
