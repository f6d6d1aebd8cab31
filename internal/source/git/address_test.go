package git

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAddresses(t *testing.T) {
	for _, c := range []struct{ url, display, hostPort, path string }{
		{"https://me:" + token + "@example.com/a.git", "https://example.com/a.git", "", "/a.git"},
		{"https://" + token + "@example.com/a.git", "https://example.com/a.git", "", "/a.git"},
		{"http://example.com/a", "http://example.com/a", "", "/a"},
		{"ssh://me:" + token + "@example.com:2222/a.git", "ssh://me@example.com:2222/a.git", "example.com:2222", "/a.git"},
		{"https://me:" + token + "@example.com:8443/@org/a", "https://example.com:8443/@org/a", "", "/@org/a"},
		{"https://example.com:8443/a%40b", "https://example.com:8443/a%40b", "", "/a@b"},
		{"ssh://example.com/~me/a", "ssh://example.com/~me/a", "example.com:22", "~me/a"},
		{"git@example.com:org/a.git", "git@example.com:org/a.git", "example.com:22", "org/a.git"},
		{"git@[::1]:a.git", "git@[::1]:a.git", "[::1]:22", "a.git"},
		{"file:///srv/a%20b.git", "file:///srv/a%20b.git", "", "/srv/a b.git"},
	} {
		assert.True(t, IsURL(c.url), c.url)
		repository, err := New(Options{URL: c.url, PlainHTTP: true})
		require.NoError(t, err)
		assert.Equal(t, c.display, repository.String())
		assert.Equal(t, c.hostPort, repository.address.hostPort)
		assert.Equal(t, c.path, repository.address.path)
	}
	for _, path := range []string{"", ".", "clusters/prod", "/srv/a.git", "./a:b", "a/b:c", `C:\fleet`} {
		assert.False(t, IsURL(path), path)
	}
}

// New reaches no server, so nothing here is dialled.
func TestNewRefuses(t *testing.T) {
	for _, c := range []struct {
		options Options
		want    string
	}{
		{Options{}, "is empty"},
		{Options{URL: "git://example.com/a"}, "git:// is not supported"},
		{Options{URL: "file://srv/a"}, "needs an absolute path"},
		{Options{URL: "https://me:" + token + "/x@example.com/a"}, "is malformed"},
		{Options{URL: "https://me:/" + token + "@example.com/a"}, "password in its path"},
		{Options{URL: "https://me:a@b/" + token + "@example.com/a"}, "password in its path"},
		{Options{URL: "me:" + token + "@example.com/a"}, "password in its path"},
		{Options{URL: "https://example.com/a?token=" + token}, "after ? or #"},
		{Options{URL: "http://example.com/a", Token: token}, "unencrypted"},
		{Options{URL: "http://localhost.example.com/a", TokenFile: "file"}, "unencrypted"},
		{Options{URL: "http://" + token + "@example.com/a"}, "unencrypted"},
		{Options{URL: "http://example.com/a"}, "--allow-plain-http"},
		{Options{URL: "a.git", Path: "a/../../b"}, "leads outside"},
		{Options{URL: "a.git", Timeout: -1}, "positive duration"},
	} {
		_, err := New(c.options)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), token)
	}
}
