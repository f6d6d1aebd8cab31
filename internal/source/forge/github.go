package forge

import (
	"context"
	"net/http"

	"github.com/google/go-github/v93/github"
)

type githubAPI struct {
	client      *github.Client
	owner, name string
}

func newGitHub(web *http.Client, root, owner, name string) (api, error) {
	client, err := github.NewClient(github.WithHTTPClient(web), github.WithURLs(new(root+"/"), nil), github.WithDisableRateLimitCheck())
	return githubAPI{client, owner, name}, err
}

func (g githubAPI) head(ctx context.Context, request int) (string, error) {
	pull, _, err := g.client.PullRequests.Get(ctx, g.owner, g.name, request)
	return pull.GetHead().GetSHA(), err
}

func (g githubAPI) self(ctx context.Context) (string, error) {
	user, _, err := g.client.Users.Get(ctx, "")
	return user.GetLogin(), err
}

func (g githubAPI) comments(ctx context.Context, request, page int) (comments []comment, more bool, err error) {
	options := &github.IssueListCommentsOptions{ListOptions: github.ListOptions{Page: page, PerPage: 100}}
	found, response, err := g.client.Issues.ListComments(ctx, g.owner, g.name, request, options)
	for _, c := range found {
		comments = append(comments, comment{c.GetID(), c.GetUser().GetLogin(), c.GetBody()})
	}
	return comments, err == nil && response.NextPage > 0, err
}

func (g githubAPI) create(ctx context.Context, request int, body string) (string, error) {
	made, _, err := g.client.Issues.CreateComment(ctx, g.owner, g.name, request, github.IssueCommentRequest{Body: body})
	return made.GetUser().GetLogin(), err
}

func (g githubAPI) edit(ctx context.Context, _ int, id int64, body string) error {
	_, _, err := g.client.Issues.UpdateComment(ctx, g.owner, g.name, id, github.IssueCommentRequest{Body: body})
	return err
}

func (g githubAPI) setStatus(ctx context.Context, s Status) error {
	status := github.RepoStatus{State: new(string(s.State)), Context: &s.Name, Description: &s.Description, TargetURL: given(s.Link)}
	_, _, err := g.client.Repositories.CreateStatus(ctx, g.owner, g.name, s.Commit, status)
	return err
}

func (g githubAPI) defaultBranch(ctx context.Context) (string, error) {
	repository, _, err := g.client.Repositories.Get(ctx, g.owner, g.name)
	return repository.GetDefaultBranch(), err
}

func githubPull(p *github.PullRequest) Pull {
	return Pull{
		Number: p.GetNumber(), URL: p.GetHTMLURL(), Title: p.GetTitle(), Body: p.GetBody(), Head: p.GetHead().GetRef(), Base: p.GetBase().GetRef(), Commit: p.GetHead().GetSHA(),
		Open: p.GetState() == "open", Merged: !p.GetMergedAt().IsZero(), forked: p.GetHead().GetRepo().GetID() != p.GetBase().GetRepo().GetID(),
	}
}

func (g githubAPI) pulls(ctx context.Context, branch string, page int) (pulls []Pull, more bool, err error) {
	options := &github.PullRequestListOptions{State: "all", Head: g.owner + ":" + branch, ListOptions: github.ListOptions{Page: page, PerPage: 100}}
	found, response, err := g.client.PullRequests.List(ctx, g.owner, g.name, options)
	for _, p := range found {
		pulls = append(pulls, githubPull(p))
	}
	return pulls, err == nil && response.NextPage > 0, err
}

func (g githubAPI) openPull(ctx context.Context, p Pull) (Pull, error) {
	made, _, err := g.client.PullRequests.Create(ctx, g.owner, g.name, github.CreatePullRequest{Title: &p.Title, Body: &p.Body, Head: p.Head, Base: p.Base})
	return githubPull(made), err
}

func (g githubAPI) editPull(ctx context.Context, p Pull) error {
	edit := &github.PullRequest{Title: &p.Title, Body: &p.Body}
	if !p.Open {
		edit.State = new("closed")
	}
	_, _, err := g.client.PullRequests.Edit(ctx, g.owner, g.name, p.Number, edit)
	return err
}
