package forge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
)

// FromCI fills in what the options and the request leave open from the variables of a CI job.
// A job on another kind of forge than the options name tells nothing.
func FromCI(options Options, request Request, getenv func(string) string) (Options, Request, error) {
	var job Options
	switch {
	// Gitea sets GitHub's variables too.
	case getenv("GITEA_ACTIONS") == "true":
		job = Options{Kind: Gitea, URL: getenv("GITHUB_SERVER_URL") + "/api/v1", Repository: getenv("GITHUB_REPOSITORY"), Token: cmp.Or(getenv("GITEA_TOKEN"), getenv("GITHUB_TOKEN"))}
	case getenv("GITHUB_ACTIONS") == "true":
		job = Options{Kind: GitHub, URL: getenv("GITHUB_API_URL"), Repository: getenv("GITHUB_REPOSITORY"), Token: getenv("GITHUB_TOKEN")}
	case getenv("GITLAB_CI") == "true":
		job = Options{Kind: GitLab, URL: getenv("CI_API_V4_URL"), Repository: cmp.Or(getenv("CI_MERGE_REQUEST_PROJECT_ID"), getenv("CI_PROJECT_ID")), Token: getenv("GITLAB_TOKEN")}
	}
	if job.Kind == "" || cmp.Or(options.Kind, job.Kind) != job.Kind {
		return options, request, nil
	}
	options.Kind, options.Token = job.Kind, cmp.Or(options.Token, job.Token)
	options.URL, options.Repository = cmp.Or(options.URL, job.URL), cmp.Or(options.Repository, job.Repository)

	found, err := jobRequest(job, getenv)
	if request.Number != 0 && request.Number != found.Number {
		request.Link = found.Link
		return options, request, nil
	}
	found.Commit = cmp.Or(request.Commit, found.Commit)
	return options, found, err
}

func jobRequest(job Options, getenv func(string) string) (Request, error) {
	var request Request
	if job.Kind == GitLab {
		request.Number, _ = strconv.Atoi(getenv("CI_MERGE_REQUEST_IID"))
		// In a pipeline for merged results, CI_COMMIT_SHA is a merge that the request does not show.
		request.Commit, request.Link = cmp.Or(getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), getenv("CI_COMMIT_SHA")), getenv("CI_JOB_URL")
		if getenv("CI_PROJECT_ID") == job.Repository {
			request.pipeline, _ = strconv.ParseInt(getenv("CI_PIPELINE_ID"), 10, 64)
			request.pipelineCommit = getenv("CI_COMMIT_SHA")
		}
		return request, nil
	}
	run := getenv("GITHUB_RUN_ID")
	if job.Kind == Gitea {
		run = getenv("GITHUB_RUN_NUMBER")
	}
	if run != "" {
		request.Link = getenv("GITHUB_SERVER_URL") + "/" + job.Repository + "/actions/runs/" + run
	}
	var event struct {
		PullRequest struct {
			Number int
			Head   struct{ SHA string }
		} `json:"pull_request"`
	}
	content, err := os.ReadFile(getenv("GITHUB_EVENT_PATH"))
	if err == nil {
		err = json.Unmarshal(content, &event)
	}
	if err != nil {
		return request, fmt.Errorf("reading the job's event from GITHUB_EVENT_PATH: %w", err)
	}
	request.Number, request.Commit = event.PullRequest.Number, event.PullRequest.Head.SHA
	return request, nil
}
