// Package forge writes comments and commit statuses to GitHub, GitLab and Gitea.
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

// App is a GitHub App, and the way to its API.
type App interface {
	http.RoundTripper
	API() string
	Token(context.Context) (string, error)
}

// dialect is what differs between the APIs. Gitea's follows GitHub's.
type dialect struct {
	publicURL string
	// repository is the start of the paths below, of which comment takes a request and an ID.
	repository                 string
	request, comments, comment string
	edit, pageSize             string
	// ciUser is the author behind the token that the forge's own CI hands out.
	ciUser string
}

var dialects = map[Kind]dialect{
	GitHub: {
		publicURL: "https://api.github.com", repository: "/repos/", edit: http.MethodPatch, pageSize: "per_page=100", ciUser: "github-actions[bot]",
		request: "/pulls/%d", comments: "/issues/%d/comments", comment: "/issues/comments/%[2]d",
	},
	Gitea: {
		repository: "/repos/", edit: http.MethodPatch, pageSize: "limit=50", ciUser: "gitea-actions",
		request: "/pulls/%d", comments: "/issues/%d/comments", comment: "/issues/comments/%[2]d",
	},
	GitLab: {
		publicURL: "https://gitlab.com/api/v4", repository: "/projects/", edit: http.MethodPut, pageSize: "per_page=100&sort=asc",
		request: "/merge_requests/%d", comments: "/merge_requests/%d/notes", comment: "/merge_requests/%d/notes/%d",
	},
}

// Client talks to one repository.
type Client struct {
	options Options
	dialect dialect
	// root is the API's URL, and repository a path below it.
	root, repository string
	http             *http.Client
	after            func(time.Duration) <-chan time.Time
}

// New checks the options, and makes no call.
func New(options Options) (*Client, error) {
	d, known := dialects[options.Kind]
	if !known {
		return nil, errors.New("no forge is known; outside GitHub Actions, GitLab CI and Gitea Actions, give --forge")
	}
	if options.Kind != GitHub || options.Token != "" || options.TokenFile != "" {
		options.App = nil
	} else if options.App != nil {
		d.publicURL = options.App.API()
	}
	root, err := apiRoot(cmp.Or(options.URL, d.publicURL))
	if err != nil {
		return nil, err
	}
	if options.App != nil && root != d.publicURL {
		return nil, fmt.Errorf("the GitHub App's token is for %s alone; drop --forge-url, or give --forge-token-file", d.publicURL)
	}
	repository := url.PathEscape(options.Repository)
	if options.Kind != GitLab {
		owner, name, _ := strings.Cut(options.Repository, "/")
		repository = ""
		if owner != "" && name != "" && !strings.Contains(name, "/") {
			repository = url.PathEscape(owner) + "/" + url.PathEscape(name)
		}
	}
	if repository == "" {
		return nil, errors.New("name the repository with --forge-repo OWNER/NAME")
	}
	c := &Client{options: options, dialect: d, root: root, repository: d.repository + repository, after: time.After, http: &http.Client{
		Timeout: 30 * time.Second,
		// A redirect would turn a write into a read, and could take the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if options.App != nil {
		c.http.Transport = options.App
	} else if _, err := c.givenToken(); err != nil {
		return nil, err
	}
	return c, nil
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
