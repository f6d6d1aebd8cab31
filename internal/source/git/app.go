package git

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/nodetide/nodetide/internal/cleartext"
)

const (
	appUser = "x-access-token"
	// renewBefore outlasts any call that starts with the token.
	renewBefore  = 5 * time.Minute
	mintTimeout  = 30 * time.Second
	largestGrant = 1 << 20
)

// AppOptions name an installation of a GitHub App.
type AppOptions struct {
	// ID is the App's ID or its client ID.
	ID, InstallationID string
	// KeyFile holds the App's private key, and is read whenever a token is needed.
	KeyFile string
	// APIURL defaults to the API of the repository's host.
	APIURL string
}

// App logs in as an installation of a GitHub App. It is safe for concurrent use.
type App struct {
	options AppOptions
	caFile  string
	now     func() time.Time
	held    atomic.Pointer[grant]
}

type grant struct {
	token   string
	renewAt time.Time
}

func newApp(options Options, repository address) (*App, error) {
	app := options.App
	switch _, err := strconv.ParseUint(app.InstallationID, 10, 64); {
	case app.ID == "" || app.InstallationID == "" || app.KeyFile == "":
		return nil, errors.New("a GitHub App needs all of --github-app-id, --github-app-installation-id and --github-app-key-file")
	case err != nil:
		return nil, errors.New("--github-app-installation-id must be a number: the end of the address of the installation's page")
	case repository.url == nil || !isPrivate(repository.url):
		return nil, errors.New("a GitHub App needs a source that begins with https://")
	case options.TokenFile != "" || options.Token != "" || repository.password != "":
		return nil, errors.New("both a GitHub App and a Git token are given; drop one")
	}
	// The URL is not quoted, since it may hold a secret.
	api, err := url.Parse(cmp.Or(app.APIURL, apiOf(repository.url)))
	if err != nil || !isPrivate(api) || api.User != nil || api.RawQuery != "" || api.Fragment != "" {
		return nil, errors.New("--github-api-url must be the root of the API, such as https://github.example/api/v3, with no login in it")
	}
	if host := repository.url.Hostname(); !strings.EqualFold(api.Hostname(), host) && !strings.EqualFold(api.Hostname(), "api."+host) {
		return nil, fmt.Errorf("a token from %s must not go to %s; correct --github-api-url or the source", api.Hostname(), host)
	}
	app.APIURL = strings.TrimRight(api.String(), "/")
	return &App{options: app, caFile: options.CAFile, now: time.Now}, nil
}

func isPrivate(u *url.URL) bool {
	return u.Scheme == "https" || (u.Scheme == "http" && !cleartext.Exposed(u))
}

func apiOf(repository *url.URL) string {
	if host := strings.ToLower(repository.Hostname()); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return "https://api." + host
	}
	return repository.Scheme + "://" + repository.Host + "/api/v3"
}

// API is the root of the API that issues the tokens.
func (a *App) API() string { return a.options.APIURL }

// Token returns the installation's token, which is kept until shortly before it expires.
func (a *App) Token(ctx context.Context) (string, error) {
	if held := a.held.Load(); held != nil && a.now().Before(held.renewAt) {
		return held.token, nil
	}
	fresh, err := a.mint(ctx)
	if err != nil {
		return "", fmt.Errorf("logging in as GitHub App %s at %s: %w", a.options.ID, a.API(), err)
	}
	a.held.Store(&fresh)
	return fresh.token, nil
}

// RoundTrip makes a call to the API, trusting the certificates that a fetch would trust now.
func (a *App) RoundTrip(request *http.Request) (*http.Response, error) {
	roots, err := readRoots(a.caFile)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, TLSHandshakeTimeout: mintTimeout, DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		a.forget()
	}
	return response, err
}

// forget drops a token that may have been revoked, or that predates a change of the App's permissions.
func (a *App) forget() { a.held.Store(nil) }

func (a *App) mint(ctx context.Context) (grant, error) {
	ctx, cancel := context.WithTimeout(ctx, mintTimeout)
	defer cancel()
	began := a.now()
	proof, err := a.prove(began)
	if err != nil {
		return grant{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.API()+"/app/installations/"+a.options.InstallationID+"/access_tokens", nil)
	if err != nil {
		return grant{}, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + proof}, "Accept": {"application/vnd.github+json"}, "User-Agent": {"nodetide"}}
	response, err := a.RoundTrip(request) // It follows no redirect, which could take the proof elsewhere.
	if err != nil {
		return grant{}, cmp.Or(unknownAuthority(err), err)
	}
	defer response.Body.Close()
	var reply struct {
		Token, Message string
		ExpiresAt      time.Time `json:"expires_at"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, largestGrant)).Decode(&reply)
	if response.StatusCode != http.StatusCreated {
		return grant{}, fmt.Errorf("the server answered %d %.200q; check the App's ID, installation and key, --github-api-url and this machine's clock",
			response.StatusCode, strings.ReplaceAll(reply.Message, proof, "[token]"))
	}
	if err != nil || reply.Token == "" {
		return grant{}, errors.New("the answer holds no token; check --github-api-url")
	}
	// The expiry is on the server's clock.
	issued, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		issued = began
	}
	return grant{reply.Token, began.Add(reply.ExpiresAt.Sub(issued) - renewBefore)}, nil
}

// prove signs a claim to be the App. GitHub allows it ten minutes; a minute at each end is for clocks that differ.
func (a *App) prove(now time.Time) (string, error) {
	content, err := os.ReadFile(a.options.KeyFile)
	if err != nil {
		// The name is left out, in case the key itself was given in its place.
		return "", fmt.Errorf("reading --github-app-key-file: %w", cmp.Or(errors.Unwrap(err), err))
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM(content)
	if err != nil {
		return "", fmt.Errorf("%s holds no RSA private key; give --github-app-key-file the .pem file from the App's settings", a.options.KeyFile)
	}
	return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: a.options.ID, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(9 * time.Minute)),
	}).SignedString(key)
}
