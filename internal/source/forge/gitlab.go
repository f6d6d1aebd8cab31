package forge

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

type gitlabAPI struct {
	client  *gitlab.Client
	project string
}

func newGitLab(web *http.Client, root, project string) (api, error) {
	client, err := gitlab.NewAuthSourceClient(gitlab.Unauthenticated{}, gitlab.WithHTTPClient(web), gitlab.WithBaseURL(root), gitlab.WithoutRetries())
	return gitlabAPI{client, project}, err
}

func (g gitlabAPI) head(ctx context.Context, request int) (string, error) {
	merge, _, err := g.client.MergeRequests.GetMergeRequest(g.project, int64(request), nil, gitlab.WithContext(ctx))
	return cmp.Or(merge, &gitlab.MergeRequest{}).SHA, err
}

func (g gitlabAPI) self(ctx context.Context) (string, error) {
	user, _, err := g.client.Users.CurrentUser(gitlab.WithContext(ctx))
	return cmp.Or(user, &gitlab.User{}).Username, err
}

func (g gitlabAPI) comments(ctx context.Context, request, page int) (comments []comment, more bool, err error) {
	options := &gitlab.ListMergeRequestNotesOptions{ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: 100}, Sort: new("asc")}
	notes, response, err := g.client.Notes.ListMergeRequestNotes(g.project, int64(request), options, gitlab.WithContext(ctx))
	for _, note := range notes {
		comments = append(comments, comment{note.ID, note.Author.Username, note.Body})
	}
	return comments, err == nil && (response.NextPage > 0 || response.NextLink != ""), err
}

func (g gitlabAPI) create(ctx context.Context, request int, body string) (string, error) {
	note, _, err := g.client.Notes.CreateMergeRequestNote(g.project, int64(request), &gitlab.CreateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return cmp.Or(note, &gitlab.Note{}).Author.Username, err
}

func (g gitlabAPI) edit(ctx context.Context, request int, id int64, body string) error {
	_, _, err := g.client.Notes.UpdateMergeRequestNote(g.project, int64(request), id, &gitlab.UpdateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return err
}

func (g gitlabAPI) setStatus(ctx context.Context, s Status) error {
	states := map[State]gitlab.BuildStateValue{Pending: gitlab.Running, Success: gitlab.Success, Failure: gitlab.Failed, superseded: gitlab.Canceled}
	status := &gitlab.SetCommitStatusOptions{State: states[s.State], Context: &s.Name, Description: &s.Description, TargetURL: given(s.Link), PipelineID: given(s.pipeline)}
	_, _, err := g.client.Commits.SetCommitStatus(g.project, s.Commit, status, gitlab.WithContext(ctx))
	// GitLab refuses to be told that a running status is running.
	if refused, ok := errors.AsType[*refusal](err); ok && s.State == Pending && strings.HasPrefix(refused.message, "Cannot transition status") {
		return nil
	}
	return err
}

func (g gitlabAPI) defaultBranch(ctx context.Context) (string, error) {
	project, _, err := g.client.Projects.GetProject(g.project, nil, gitlab.WithContext(ctx))
	return cmp.Or(project, &gitlab.Project{}).DefaultBranch, err
}

func gitlabPull(m *gitlab.BasicMergeRequest) Pull {
	return Pull{
		Number: int(m.IID), URL: m.WebURL, Title: m.Title, Body: m.Description, Head: m.SourceBranch, Base: m.TargetBranch, Commit: m.SHA,
		Open: m.State == "opened" || m.State == "locked", Merged: m.State == "merged", forked: m.SourceProjectID != m.TargetProjectID,
	}
}

func (g gitlabAPI) pulls(ctx context.Context, branch string, page int) (pulls []Pull, more bool, err error) {
	options := &gitlab.ListProjectMergeRequestsOptions{SourceBranch: &branch, ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: 100}}
	found, response, err := g.client.MergeRequests.ListProjectMergeRequests(g.project, options, gitlab.WithContext(ctx))
	for _, m := range found {
		pulls = append(pulls, gitlabPull(m))
	}
	return pulls, err == nil && response.NextPage > 0, err
}

func (g gitlabAPI) openPull(ctx context.Context, p Pull) (Pull, error) {
	options := &gitlab.CreateMergeRequestOptions{Title: &p.Title, Description: &p.Body, SourceBranch: &p.Head, TargetBranch: &p.Base}
	made, _, err := g.client.MergeRequests.CreateMergeRequest(g.project, options, gitlab.WithContext(ctx))
	return gitlabPull(&cmp.Or(made, &gitlab.MergeRequest{}).BasicMergeRequest), err
}

func (g gitlabAPI) editPull(ctx context.Context, p Pull) error {
	options := &gitlab.UpdateMergeRequestOptions{Title: &p.Title, Description: &p.Body}
	if !p.Open {
		options.StateEvent = new("close")
	}
	_, _, err := g.client.MergeRequests.UpdateMergeRequest(g.project, int64(p.Number), options, gitlab.WithContext(ctx))
	return err
}
