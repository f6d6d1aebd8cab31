package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
)

const secretPath = "/services/T0/B0/hush"

var sample = report.Notification{Version: 1, ID: "f00d", Cluster: "dev", Entry: report.Entry{
	At: time.Date(2027, 3, 1, 8, 0, 0, 0, time.UTC), Revision: "abc", Event: "SourceRejected", Warning: true, What: "<!channel> & co", Writer: "daemon/a/b",
}}

func hookTo(t *testing.T, address string) Hook {
	file := filepath.Join(t.TempDir(), "url")
	require.NoError(t, os.WriteFile(file, []byte(address+"\n"), 0o600))
	return Hook{File: file}
}

func TestBodiesAndRotation(t *testing.T) {
	got := make(chan [3]string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- [3]string{r.URL.Path, r.Header.Get("Idempotency-Key"), string(body)}
	}))
	defer server.Close()
	hook := hookTo(t, server.URL+"/first")

	require.NoError(t, hook.Slack(t.Context(), sample))
	request := <-got
	assert.Equal(t, "/first", request[0])
	assert.JSONEq(t, `{"mrkdwn": false, "text": "⚠️ nodetide dev: &lt;!channel&gt; &amp; co"}`, request[2])

	require.NoError(t, os.WriteFile(hook.File, []byte(server.URL+"/second"), 0o600))
	require.NoError(t, hook.JSON(t.Context(), sample))
	request = <-got
	assert.Equal(t, []string{"/second", "f00d"}, request[:2])
	assert.JSONEq(t, `{"version": 1, "id": "f00d", "cluster": "dev", "at": "2027-03-01T08:00:00Z", "revision": "abc",
		"event": "SourceRejected", "warning": true, "what": "<!channel> & co", "writer": "daemon/a/b"}`, request[2])
}

func TestFailuresAreClassedAndKeepTheURLSecret(t *testing.T) {
	for code, dropped := range map[int]bool{302: false, 400: true, 403: false, 404: false, 413: true, 429: false, 503: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == secretPath {
				w.Header().Set("Location", "/elsewhere")
				http.Error(w, r.URL.Path, code)
			}
		}))
		hook := hookTo(t, server.URL+secretPath)
		err := hook.JSON(t.Context(), sample)
		require.Error(t, err, code)
		assert.Equal(t, dropped, op.Classify(err) == op.Rejected, code)
		assert.NotContains(t, err.Error(), "hush")

		server.Close()
		err = hook.Slack(t.Context(), sample)
		require.Error(t, err)
		assert.NotEqual(t, op.Rejected, op.Classify(err))
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestCheck(t *testing.T) {
	assert.NoError(t, hookTo(t, "https://chat.example"+secretPath).Check())
	assert.NoError(t, Hook{File: hookTo(t, "http://chat.example").File, PlainHTTP: true}.Check())
	for _, hook := range []Hook{hookTo(t, ""), hookTo(t, "chat.example"+secretPath), hookTo(t, "https://a b"+secretPath), hookTo(t, "http://chat.example"+secretPath), {File: "https://chat.example" + secretPath}, {File: "absent"}} {
		err := hook.Check()
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hush")
	}
}
