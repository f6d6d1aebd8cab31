package forge

import (
	"cmp"
	"context"
	"net/http"

	"code.gitea.io/sdk/gitea"
)

type giteaAPI struct {
	web                 *http.Client
	server, owner, name string
}

// client is made for each call, since it holds the context.
func (g giteaAPI) client(ctx context.Context) *gitea.Client {
	client, _ := gitea.NewClient(g.server, gitea.SetHTTPClient(g.web), gitea.SetContext(ctx), gitea.SetGiteaVersion("")) // It fails only in asking for the version.
	return client
}

func (g giteaAPI) head(ctx context.Context, request int) (string, error) {
	pull, _, err := g.client(ctx).GetPullRequest(g.owner, g.name, int64(request))
	if err != nil || pull.Head == nil {
		return "", err
	}
	return pull.Head.Sha, nil
}

func giteaLogin(user *gitea.User) string { return cmp.Or(user, &gitea.User{}).UserName }

func (g giteaAPI) self(ctx context.Context) (string, error) {
	user, _, err := g.client(ctx).GetMyUserInfo()
	return giteaLogin(user), err
}

func (g giteaAPI) comments(ctx context.Context, request, page int) (comments []comment, more bool, err error) {
	options := gitea.ListIssueCommentOptions{ListOptions: gitea.ListOptions{Page: page, PageSize: 50}}
	found, response, err := g.client(ctx).ListIssueComments(g.owner, g.name, int64(request), options)
	for _, c := range found {
		comments = append(comments, comment{c.ID, giteaLogin(c.Poster), c.Body})
	}
	return comments, err == nil && response.NextPage > 0, err
}

func (g giteaAPI) create(ctx context.Context, request int, body string) (string, error) {
	made, _, err := g.client(ctx).CreateIssueComment(g.owner, g.name, int64(request), gitea.CreateIssueCommentOption{Body: body})
	return giteaLogin(cmp.Or(made, &gitea.Comment{}).Poster), err
}

func (g giteaAPI) edit(ctx context.Context, _ int, id int64, body string) error {
	_, _, err := g.client(ctx).EditIssueComment(g.owner, g.name, id, gitea.EditIssueCommentOption{Body: body})
	return err
}

func (g giteaAPI) setStatus(ctx context.Context, s Status) error {
	status := gitea.CreateStatusOption{State: gitea.StatusState(s.State), Context: s.Name, Description: s.Description, TargetURL: s.Link}
	_, _, err := g.client(ctx).CreateStatus(g.owner, g.name, s.Commit, status)
	return err
}

func (g giteaAPI) defaultBranch(ctx context.Context) (string, error) {
	repository, _, err := g.client(ctx).GetRepo(g.owner, g.name)
	return cmp.Or(repository, &gitea.Repository{}).DefaultBranch, err
}

// giteaPull takes a branch's label, which outlasts the branch as its ref does not.
func giteaPull(p *gitea.PullRequest) Pull {
	head, base := cmp.Or(p.Head, &gitea.PRBranchInfo{}), cmp.Or(p.Base, &gitea.PRBranchInfo{})
	return Pull{
		Number: int(p.Index), URL: p.HTMLURL, Title: p.Title, Body: p.Body, Head: head.Name, Base: base.Name, Commit: head.Sha,
		Open: p.State == gitea.StateOpen, Merged: p.HasMerged, forked: head.RepoID != base.RepoID,
	}
}

func (g giteaAPI) pulls(ctx context.Context, _ string, page int) (pulls []Pull, more bool, err error) {
	options := gitea.ListPullRequestsOptions{State: gitea.StateAll, ListOptions: gitea.ListOptions{Page: page, PageSize: 50}}
	found, response, err := g.client(ctx).ListRepoPullRequests(g.owner, g.name, options)
	for _, p := range found {
		pulls = append(pulls, giteaPull(p))
	}
	return pulls, err == nil && response.NextPage > 0, err
}

func (g giteaAPI) openPull(ctx context.Context, p Pull) (Pull, error) {
	made, _, err := g.client(ctx).CreatePullRequest(g.owner, g.name, gitea.CreatePullRequestOption{Title: p.Title, Body: p.Body, Head: p.Head, Base: p.Base})
	return giteaPull(cmp.Or(made, &gitea.PullRequest{})), err
}

func (g giteaAPI) editPull(ctx context.Context, p Pull) error {
	edit := gitea.EditPullRequestOption{Title: p.Title, Body: &p.Body}
	if !p.Open {
		edit.State = new(gitea.StateClosed)
	}
	_, _, err := g.client(ctx).EditPullRequest(g.owner, g.name, int64(p.Number), edit)
	return err
}
