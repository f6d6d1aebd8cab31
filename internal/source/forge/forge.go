// Package forge writes comments, commit statuses and pull requests to GitHub, GitLab and Gitea.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/cleartext"
)

// Kind names a forge's API.
type Kind string

// The forges.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea"
)

// Options say where a repository is, and how to log in.
type Options struct {
	Kind Kind
	// URL is the root of the API.
	URL string
	// Repository is OWNER/NAME, or on GitLab a path or an ID.
	Repository string
	// TokenFile wins over Token, and is read for every call, since such files are rotated.
	Token, TokenFile string
	// User is the token's login, for tokens that may not ask for it.
	User string
	// App logs in to GitHub when no token is given.
	App App
}

// Serves reports whether a Git URL is on the forge's own host, and so may be given its token.
func (o Options) Serves(repository string) bool {
	api, apiErr := url.Parse(cmp.Or(o.URL, publicURLs[o.Kind]))
	git, gitErr := url.Parse(repository)
	return apiErr == nil && gitErr == nil && git.Host != "" && strings.TrimPrefix(api.Host, "api.") == git.Host
}

// App is a GitHub App, and the way to its API.
type App interface {
	http.RoundTripper
	API() string
	Token(context.Context) (string, error)
}

// api is the calls that we make, each through the forge's own client.
type api interface {
	head(ctx context.Context, request int) (commit string, err error)
	self(ctx context.Context) (login string, err error)
	// comments returns one page, counted from 1, and whether another follows.
	comments(ctx context.Context, request, page int) (_ []comment, more bool, err error)
	create(ctx context.Context, request int, body string) (author string, err error)
	edit(ctx context.Context, request int, id int64, body string) error
	setStatus(ctx context.Context, status Status) error
	defaultBranch(ctx context.Context) (string, error)
	// pulls returns one page, newest first. It may hold those of other branches.
	pulls(ctx context.Context, branch string, page int) (_ []Pull, more bool, err error)
	openPull(ctx context.Context, pull Pull) (Pull, error)
	editPull(ctx context.Context, pull Pull) error
}

var (
	publicURLs = map[Kind]string{GitHub: "https://api.github.com", GitLab: "https://gitlab.com/api/v4", Gitea: ""}
	// ciUsers holds the author behind the token that a forge's own CI hands out.
	ciUsers = map[Kind]string{GitHub: "github-actions[bot]", Gitea: "gitea-actions"}
)

// Client talks to one repository.
type Client struct {
	options Options
	api     api
	// root is the API's URL, and next the way to it.
	root  string
	next  http.RoundTripper
	after func(time.Duration) <-chan time.Time
}

// New checks the options, and makes no call.
func New(options Options) (*Client, error) {
	publicURL, known := publicURLs[options.Kind]
	if !known {
		return nil, errors.New("no forge is known; outside GitHub Actions, GitLab CI and Gitea Actions, give --forge")
	}
	if options.Kind != GitHub || options.Token != "" || options.TokenFile != "" {
		options.App = nil
	} else if options.App != nil {
		publicURL = options.App.API()
	}
	root, err := apiRoot(cmp.Or(options.URL, publicURL))
	if err != nil {
		return nil, err
	}
	if options.App != nil && root != publicURL {
		return nil, fmt.Errorf("the GitHub App's token is for %s alone; drop --forge-url, or give --forge-token-file", publicURL)
	}
	owner, name, _ := strings.Cut(options.Repository, "/")
	if options.Repository == "" || (options.Kind != GitLab && (owner == "" || name == "" || strings.Contains(name, "/"))) {
		return nil, errors.New("name the repository with --forge-repo OWNER/NAME")
	}
	c := &Client{options: options, root: root, next: http.DefaultTransport, after: time.After}
	if options.App != nil {
		c.next = options.App
	} else if _, err := c.givenToken(); err != nil {
		return nil, err
	}
	switch web := (&http.Client{Transport: transport{c}}); options.Kind {
	case GitHub:
		c.api, err = newGitHub(web, root, owner, name)
	case GitLab:
		c.api, err = newGitLab(web, root, options.Repository)
	case Gitea:
		c.api = giteaAPI{web: web, server: strings.TrimSuffix(root, "/api/v1"), owner: owner, name: name}
	}
	return c, err
}

// apiRoot never quotes the URL, which may hold a token.
func apiRoot(raw string) (string, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("--forge-url must be the root of the API, such as https://git.example/api/v1, with no login in it")
	}
	if (u.Scheme != "https" && u.Scheme != "http") || cleartext.Exposed(u) {
		return "", errors.New("--forge-url must begin with https://, since a token is sent to it")
	}
	return strings.TrimRight(u.String(), "/"), nil
}

func (c *Client) token(ctx context.Context) (string, error) {
	if c.options.App != nil {
		return c.options.App.Token(ctx)
	}
	return c.givenToken()
}

func (c *Client) givenToken() (string, error) {
	token := c.options.Token
	if c.options.TokenFile != "" {
		content, err := os.ReadFile(c.options.TokenFile)
		if err != nil {
			// The name is left out, in case the token itself was given in its place.
			return "", fmt.Errorf("reading --forge-token-file: %w", cmp.Or(errors.Unwrap(err), err))
		}
		token = string(content)
	}
	words := strings.Fields(token)
	if len(words) != 1 {
		return "", errors.New("the forge needs a token, of one word; set NODETIDE_FORGE_TOKEN, or give --forge-token-file")
	}
	return words[0], nil
}
