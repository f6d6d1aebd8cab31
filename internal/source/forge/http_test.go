package forge

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRateLimitsAreWaitedOutWithinBounds(t *testing.T) {
	// The forge's clock is years from ours.
	now := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	in := func(seconds int64) string { return strconv.FormatInt(now.Unix()+seconds, 10) }
	type headers = map[string]string
	for name, c := range map[string]struct {
		kind           Kind
		status, times  int
		headers        headers
		message, fault string
		pauses         []time.Duration
	}{
		"GitHub's primary":   {GitHub, 403, 1, headers{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": in(42)}, "", "", []time.Duration{42 * time.Second}},
		"GitHub's secondary": {GitHub, 403, 1, headers{"Retry-After": "7", "X-RateLimit-Remaining": "9", "X-RateLimit-Reset": in(900)}, "", "", []time.Duration{7 * time.Second}},
		"with no header":     {GitHub, 403, 1, nil, "You have exceeded a secondary rate limit.", "", []time.Duration{time.Minute}},
		"GitLab's reset":     {GitLab, 429, 1, headers{"RateLimit-Remaining": "0", "RateLimit-Reset": in(20)}, "", "", []time.Duration{20 * time.Second}},
		"a date":             {GitLab, 429, 1, headers{"Retry-After": now.Add(time.Minute).Format(http.TimeFormat)}, "", "", []time.Duration{time.Minute}},
		"too long":           {GitHub, 403, 1, headers{"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": in(1800)}, "", "lasts another 30m", nil},
		"too often":          {GitLab, 429, 99, headers{"Retry-After": "0"}, "", "429", slices.Repeat([]time.Duration{time.Second}, 4)},
		"a passing fault":    {GitHub, 502, 2, nil, "", "", []time.Duration{time.Second, 2 * time.Second}},
		"a status being set": {GitLab, 409, 1, nil, "", "", []time.Duration{time.Second}},
		"no permission":      {GitHub, 403, 1, headers{"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": in(5)}, "", "may write comments and statuses", nil},
		"a redirect":         {GitHub, 301, 1, headers{"Location": "/elsewhere"}, "", "redirects are not followed", nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, c.kind)
			s.interfere = func(w http.ResponseWriter, _ *http.Request) bool {
				if len(s.calls) > c.times {
					return false
				}
				w.Header().Set("Date", now.Format(http.TimeFormat))
				for name, value := range c.headers {
					w.Header().Set(name, value)
				}
				refuse(w, c.status, c.message)
				return true
			}
			if err := s.client(t).SetStatus(t.Context(), Status{Commit: firstPush, State: Success}); c.fault == "" {
				require.NoError(t, err)
				assert.Len(t, s.marks, 1)
			} else {
				require.ErrorContains(t, err, c.fault)
			}
			assert.Equal(t, c.pauses, s.pauses)
		})
	}
}

func TestEveryCallOfAPublishOutlastsALimit(t *testing.T) {
	onBoth(t, func(t *testing.T, s *server) {
		s.interfere = func(w http.ResponseWriter, _ *http.Request) bool {
			limited := len(s.calls)%2 == 1
			if limited {
				refuse(w, http.StatusTooManyRequests, "")
			}
			return limited
		}
		publish(t, s, passing(dev, "first"))
		publish(t, s, passing(dev, "second"))
		require.Len(t, s.notes, 1)
		assert.Contains(t, s.notes[0].body, "second")
	})
}

func TestTheTokenIsReadAfreshAndNeverShown(t *testing.T) {
	s, file := newServer(t, GitLab), filepath.Join(t.TempDir(), "token")
	c, running := s.client(t), Status{Commit: firstPush, State: Pending}
	c.options.TokenFile = file
	require.NoError(t, os.WriteFile(file, []byte("an-expired-one\n"), 0o600))
	assert.ErrorContains(t, c.SetStatus(t.Context(), running), "Bad credentials: Bearer [token]")
	require.NoError(t, os.WriteFile(file, []byte(testToken+"\n"), 0o600))
	assert.NoError(t, c.SetStatus(t.Context(), running))
	assert.NoError(t, c.SetStatus(t.Context(), running), "a restarted daemon says it again")
}

func TestOptionsAreChecked(t *testing.T) {
	for fault, options := range map[string]Options{
		"give --forge":               {},
		"root of the API":            {Kind: Gitea},
		"no login in it":             {Kind: Gitea, URL: "https://" + testToken + "@git.example"},
		"must begin with https":      {Kind: Gitea, URL: "http://git.example"},
		"--forge-repo":               {Kind: GitHub, Repository: "fleet"},
		"NODETIDE_FORGE_TOKEN":       {Kind: GitLab, Repository: "12"},
		"reading --forge-token-file": {Kind: GitLab, Repository: "12", TokenFile: testToken},
	} {
		_, err := New(options)
		require.ErrorContains(t, err, fault)
		assert.NotContains(t, err.Error(), testToken)
	}
}
