package git

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/gitserver"
)

// intercept serves the repository through a handler that returns whether it has answered.
func (f fixture) intercept(options gitserver.HTTPOptions, answer func(http.ResponseWriter, *http.Request) bool) *gitserver.HTTPServer {
	options.Wrap = func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !answer(w, r) {
				next.ServeHTTP(w, r)
			}
		})
	}
	return f.http(options)
}

func TestToken(t *testing.T) {
	f := newFixture(t)
	hash := f.commit(files{"a": "a"})
	server := f.http(gitserver.HTTPOptions{TLS: true, Token: token})

	require.ErrorContains(t, fetchError(t, Options{URL: server.URL}, ""), "name that authority with --git-ca-file")
	require.ErrorContains(t, fetchError(t, Options{URL: server.URL, CAFile: writeFile(t, "x")}, ""), "holds no certificate")
	options := Options{URL: server.URL, CAFile: server.CAFile}
	require.ErrorContains(t, fetchError(t, options, ""), "401 Unauthorized; check the URL, and for a private repository give a token")

	inURL := options
	inURL.URL = strings.Replace(server.URL, "://", "://me:"+token+"@", 1)
	assert.Equal(t, hash, fetch(t, inURL, "").Revision)

	options.TokenFile = token
	assert.NotContains(t, fetchError(t, options, "").Error(), token)
	options.TokenFile = writeFile(t, "\n")
	require.ErrorContains(t, fetchError(t, options, ""), "is empty")

	options.TokenFile = writeFile(t, "expired")
	repository, err := New(options)
	require.NoError(t, err)
	_, err = repository.Fetch(t.Context(), "")
	require.ErrorContains(t, err, "that the token is current")
	require.NoError(t, os.WriteFile(options.TokenFile, []byte(token+"\n"), 0o600))
	snapshot, err := repository.Fetch(t.Context(), "")
	require.NoError(t, err)
	require.NoError(t, snapshot.Close())
}

func TestAnEchoedTokenStaysOutOfErrors(t *testing.T) {
	server := newFixture(t).intercept(gitserver.HTTPOptions{}, func(w http.ResponseWriter, r *http.Request) bool {
		w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		line := "ERR bad " + token + " in " + r.Header.Get("Authorization")
		fmt.Fprintf(w, "%04x%s", len(line)+4, line)
		return true
	})
	require.ErrorContains(t, fetchError(t, Options{URL: server.URL, Token: token}, ""), "bad [token] in Basic [token]")
}

func TestRedirects(t *testing.T) {
	f := newFixture(t)
	hash := f.commit(files{"a": "a"})
	var leaked atomic.Bool
	other := f.intercept(gitserver.HTTPOptions{}, func(_ http.ResponseWriter, r *http.Request) bool {
		leaked.CompareAndSwap(false, r.Header.Get("Authorization") != "")
		return false
	})
	redirect := func(w http.ResponseWriter, r *http.Request) bool {
		for prefix, to := range map[string]string{"/fleet.git/renamed": "/fleet.git", "/fleet.git/moved": other.URL} {
			if rest, ok := strings.CutPrefix(r.URL.RequestURI(), prefix); ok {
				http.Redirect(w, r, to+rest, http.StatusMovedPermanently)
				return true
			}
		}
		return false
	}
	plain := f.intercept(gitserver.HTTPOptions{Token: token}, redirect)
	secure := f.intercept(gitserver.HTTPOptions{Token: token, TLS: true}, redirect)

	assert.Equal(t, hash, fetch(t, Options{URL: plain.URL + "/renamed", Token: token}, "").Revision)
	assert.Equal(t, hash, fetch(t, Options{URL: plain.URL + "/moved", Token: token}, "").Revision)
	require.ErrorContains(t, fetchError(t, Options{URL: secure.URL + "/moved", Token: token, CAFile: secure.CAFile}, ""),
		`changes scheme from "https" to "http"`)
	assert.False(t, leaked.Load(), "another server got the token")
}

func TestALoginPageIsNoRepository(t *testing.T) {
	server := newFixture(t).intercept(gitserver.HTTPOptions{}, func(w http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(w, "<html>Sign in</html>")
		return true
	})
	require.ErrorContains(t, fetchError(t, Options{URL: server.URL}, ""), "use the URL that git clone takes")
}

// Azure DevOps and CodeCommit answer 400 to a client that does not ask for multi_ack.
func TestServerThatDemandsMultiAck(t *testing.T) {
	f := newFixture(t)
	server := f.intercept(gitserver.HTTPOptions{}, func(w http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		refuse := r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack"))
		if refuse {
			w.WriteHeader(http.StatusBadRequest)
		}
		return refuse
	})
	first := f.commit(files{"a": "1"})
	assert.Equal(t, "1", read(t, fetch(t, Options{URL: server.URL}, ""), "a"))
	f.commit(files{"a": "2"})
	assert.Equal(t, "2", read(t, fetch(t, Options{URL: server.URL}, first), "a"))
}
