package git

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/gitserver"
)

func (f fixture) github() (*gitserver.GitHub, Options) {
	f.t.Helper()
	server, err := f.StartGitHub()
	require.NoError(f.t, err)
	f.t.Cleanup(server.Close)
	app := AppOptions{ID: gitserver.AppID, InstallationID: gitserver.InstallationID, KeyFile: server.KeyFile}
	return server, Options{URL: server.URL, CAFile: server.CAFile, App: app}
}

func TestAnAppsTokenIsKeptUntilNearItsEnd(t *testing.T) {
	f := newFixture(t)
	f.commit(files{"a": "1"})
	server, options := f.github()
	repository, err := New(options)
	require.NoError(t, err)
	var ahead time.Duration
	repository.App().now = func() time.Time { return time.Now().Add(ahead) }
	tokensAfter := func(wait time.Duration) int {
		ahead += wait
		server.Advance(wait)
		snapshot, err := repository.Fetch(t.Context(), "")
		require.NoError(t, err)
		require.NoError(t, snapshot.Close())
		return len(server.Issued())
	}

	server.Advance(-45 * time.Second)
	assert.Equal(t, 1, tokensAfter(0), "our clock may be a little ahead")
	assert.Equal(t, 1, tokensAfter(50*time.Minute))
	assert.Equal(t, 2, tokensAfter(6*time.Minute))

	require.NoError(t, server.RotateKey())
	_, err = repository.Fetch(t.Context(), "")
	require.ErrorContains(t, err, "401 Unauthorized; check the URL, and that the GitHub App is installed")
	assert.Equal(t, 3, tokensAfter(0), "a revoked token is dropped, and the new key is read")
}

func TestAnAppThatCannotLogIn(t *testing.T) {
	f := newFixture(t)
	server, good := f.github()
	oldKey, err := os.ReadFile(server.KeyFile)
	require.NoError(t, err)
	require.NoError(t, server.RotateKey())
	var reached atomic.Bool
	elsewhere := f.intercept(gitserver.HTTPOptions{TLS: true}, func(http.ResponseWriter, *http.Request) bool { return !reached.Swap(true) })
	moved := f.intercept(gitserver.HTTPOptions{TLS: true}, func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		return true
	})

	for fault, change := range map[string]func(*Options){
		`401 "not signed by the App: [token]"`:   func(o *Options) { o.App.KeyFile = writeFile(t, string(oldKey)) },
		"404":                                    func(o *Options) { o.App.InstallationID = "7" },
		"307":                                    func(o *Options) { o.App.APIURL = moved.URL },
		"holds no RSA private key":               func(o *Options) { o.App.KeyFile = writeFile(t, "") },
		"reading --github-app-key-file":          func(o *Options) { o.App.KeyFile = string(oldKey) },
		"name that authority with --git-ca-file": func(o *Options) { o.CAFile = "" },
	} {
		options := good
		change(&options)
		err := fetchError(t, options, "")
		assert.ErrorContains(t, err, fault)
		assert.NotContains(t, err.Error(), strings.Fields(string(oldKey))[5])
	}
	assert.False(t, reached.Load(), "a redirect was followed")
}

// New reaches no server, so none of these hosts is dialled.
func TestAnAppServesOnlyItsOwnHost(t *testing.T) {
	for _, c := range []struct{ source, api, want, fault string }{
		{source: "https://github.com/acme/fleet", want: "https://api.github.com"},
		{source: "https://acme.ghe.com/acme/fleet", want: "https://api.acme.ghe.com"},
		{source: "https://git.example:8443/acme/fleet", want: "https://git.example:8443/api/v3"},
		{source: "https://git.example/acme/fleet", api: "https://api.git.example/", want: "https://api.git.example"},
		{source: "https://git.example/acme/fleet", api: "https://api.other.example", fault: "must not go to git.example"},
		{source: "https://git.example/acme/fleet", api: "http://git.example/api/v3", fault: "must be the root of the API"},
		{source: "https://me:pw@git.example/acme/fleet", fault: "drop one"},
		{source: "http://git.example/acme/fleet", fault: "begins with https://"},
		{source: "ssh://git.example/acme/fleet", fault: "begins with https://"},
		{source: "git@git.example:acme/fleet", fault: "begins with https://"},
	} {
		repository, err := New(Options{URL: c.source, PlainHTTP: true, App: AppOptions{ID: "1", InstallationID: "2", KeyFile: "key", APIURL: c.api}})
		if c.fault != "" {
			assert.ErrorContains(t, err, c.fault, c.source)
		} else if assert.NoError(t, err, c.source) {
			assert.Equal(t, c.want, repository.App().API())
		}
	}
	_, err := New(Options{URL: "https://git.example/acme/fleet", App: AppOptions{ID: "1"}})
	assert.ErrorContains(t, err, "needs all of")
}
