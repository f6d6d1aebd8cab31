package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

func TestTheDaemonTellsOnceAndKeepsSecrets(t *testing.T) {
	const hookSecret, joinSecret, awsSecret = "hook-secret", "join-secret", "aws-secret"
	r, git := newEKSRig(t), newRemote(t)
	var slack, generic stream
	var refused atomic.Bool
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		switch {
		case strings.HasPrefix(request.URL.Path, "/generic"):
			_, _ = generic.Write(append(body, '\n'))
		case refused.CompareAndSwap(false, true):
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = slack.Write(append(body, '\n'))
		}
	}))
	t.Cleanup(chat.Close)
	hook := func(name string) string {
		file := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(file, []byte(chat.URL+"/"+name+"/"+hookSecret), 0o600))
		return file
	}
	start := func() *process {
		cmd := r.command("run", git.URL, "--path", "clusters/dev", "--git-ca-file", git.CAFile, "--interval", "500ms", "-o", "json", "--log-level", "debug",
			"--notify-slack-file", hook("slack"), "--notify-webhook-file", hook("generic"))
		cmd.Env = append(cmd.Env, "AWS_SECRET_ACCESS_KEY="+awsSecret)
		return launch(t, cmd)
	}
	// The cluster's copy of the outbox is empty only once each delivery's receipt is stored.
	told := func(count int) {
		r.until("the notifications", func() bool {
			return strings.Count(slack.String(), "\n") == count && strings.Count(generic.String(), "\n") == count && len(r.storedHistory().Outbox) == 0
		})
	}

	good := git.push("Add <!here> workers", r.cluster(), r.workers(1, "bootstrap: al2023, image: "+firstImage+", userData: 'join --token "+joinSecret+"'"))
	first := start()
	told(2)
	broken := git.push("Mistype a field", r.cluster(), lifecycle("expireAftr: 1s"))
	told(3)
	require.Zero(t, first.stop(syscall.SIGTERM))
	second := start()
	r.until("the next daemon to see the broken commit", func() bool { return strings.Contains(second.stderr.String(), broken[:12]+" is rejected") })
	git.push("Mistype another", r.cluster(), lifecycle("emptyAftr: 1s"))
	told(4)

	var events []string
	for line := range strings.Lines(generic.String()) {
		var n report.Notification
		require.NoError(t, json.Unmarshal([]byte(line), &n))
		assert.Equal(t, []string{"dev", good}, []string{n.Cluster, n.Revision})
		events = append(events, n.Event)
	}
	assert.Equal(t, []string{"RevisionApplying", "RevisionApplied", "SourceRejected", "SourceRejected"}, events)
	assert.NotContains(t, slack.String(), "u003c!here")
	assert.Contains(t, first.stderr.String(), "a notification was not delivered")

	text := r.nodetide("status", "--history").exits(0).stdout.String()
	assert.Regexp(t, `(?s)`+good[:12]+`  [^\n]*create [^\n]*dev-workers.*is applied.*SourceRejected revision `+broken[:12], text)
	var history report.History
	asJSON := r.nodetide("status", "--history", "-o", "json").exits(0).stdout.String()
	require.NoError(t, json.Unmarshal([]byte(asJSON), &history))
	assert.Equal(t, r.storedHistory().Entries, history.Entries)
	t.Log(text)

	logs := first.stderr.String() + second.stderr.String()
	for line := range strings.Lines(logs) {
		assert.True(t, json.Valid([]byte(line)), line)
	}
	shown := logs + asJSON + slack.String() + generic.String() + r.kubectl("get", "configmaps,events", "-A", "-o", "json")
	for _, secret := range []string{hookSecret, joinSecret, awsSecret, gitToken, base64.StdEncoding.EncodeToString([]byte("git:" + gitToken))} {
		assert.NotContains(t, shown, secret)
	}
}

func (r *rig) storedHistory() state.History {
	stored, err := r.Client.CoreV1().ConfigMaps("kube-system").Get(r.ctx, "nodetide-history", metav1.GetOptions{})
	require.NoError(r.t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(stored.BinaryData["data.json.gz"]))
	require.NoError(r.t, err)
	plain, err := io.ReadAll(unpacked)
	require.NoError(r.t, err)
	history, err := state.Decode[state.History](plain)
	require.NoError(r.t, err)
	return history
}
