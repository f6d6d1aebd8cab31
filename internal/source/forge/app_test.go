package forge

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type fixedApp struct{ http.RoundTripper }

func (fixedApp) API() string                           { return "https://git.example/api/v3" }
func (fixedApp) Token(context.Context) (string, error) { return "the-app's", nil }

func TestAnAppsTokenGoesOnlyToItsAPI(t *testing.T) {
	options := Options{Kind: GitHub, Repository: "acme/fleet", App: fixedApp{}}
	client, err := New(options)
	require.NoError(t, err)
	assert.Equal(t, fixedApp{}.API(), client.root)

	options.URL = "https://other.example/api/v3"
	_, err = New(options)
	require.ErrorContains(t, err, "is for https://git.example/api/v3 alone")

	options.Token = testToken
	client, err = New(options)
	require.NoError(t, err)
	token, err := client.token(t.Context())
	require.NoError(t, err)
	assert.Equal(t, testToken, token)

	_, err = New(Options{Kind: GitLab, Repository: "acme/fleet", App: fixedApp{}})
	require.ErrorContains(t, err, "the forge needs a token")
}
