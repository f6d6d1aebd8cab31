//go:build alltools

package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/gitserver"
)

const hookSecret = "a-webhook-secret-for-tests"

// hookFlags make a daemon that hears of commits by webhook alone.
func (r *rig) hookFlags() []string {
	file := filepath.Join(r.t.TempDir(), "secret")
	require.NoError(r.t, os.WriteFile(file, []byte(hookSecret), 0o600))
	return []string{"--interval", "1h", "--webhook-address", "127.0.0.1:0", "--webhook-secret-file", file}
}

func (r *rig) hookURL(daemon *process) string {
	listening := regexp.MustCompile(`server=webhook address=(\S+)`)
	r.until("the webhook's port", func() bool { return listening.MatchString(daemon.stderr.String()) })
	return "http://" + listening.FindStringSubmatch(daemon.stderr.String())[1] + "/hooks"
}

// deliver posts as GitHub does, and returns the status.
func (r *rig) deliver(daemon *process, secret string) int {
	const body = `{"ref": "refs/heads/main"}`
	request, err := http.NewRequestWithContext(r.ctx, http.MethodPost, r.hookURL(daemon), strings.NewReader(body))
	require.NoError(r.t, err)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	require.NoError(r.t, err)
	require.NoError(r.t, response.Body.Close())
	return response.StatusCode
}

// awaitInForce returns the time of the log line.
func (r *rig) awaitInForce(daemon *process, commit string) time.Time {
	r.t.Helper()
	line := regexp.MustCompile(`time=(\S+) .*msg="source in force" revision=` + commit[:12])
	r.until("commit "+commit, func() bool { return line.MatchString(daemon.stderr.String()) })
	at, err := time.Parse(time.RFC3339, line.FindStringSubmatch(daemon.stderr.String())[1])
	require.NoError(r.t, err)
	return at
}

func TestSignedCommitsArriveByWebhookAtEitherReplica(t *testing.T) {
	r := newRig(t)
	repo, err := gitserver.New(t.TempDir())
	require.NoError(t, err)
	github, err := repo.StartGitHub()
	require.NoError(t, err)
	t.Cleanup(github.Close)
	ada, errAda := repo.NewSigningKey()
	bob, errBob := repo.NewSigningKey()
	require.NoError(t, errAda)
	require.NoError(t, errBob)
	push := func(key *gitserver.SigningKey) string {
		require.NoError(t, repo.SignWith(key))
		commit, err := repo.Commit(map[string]string{"cluster.yaml": r.cluster()}, "Change nothing")
		require.NoError(t, err)
		return commit
	}
	start := func(more ...string) *process {
		cmd := r.command(append(append([]string{
			"run", github.URL, "--git-ca-file", github.CAFile, "--git-trusted-keys", ada.PublicKeyFile, "--forge", "github", "--forge-repo", "acme/fleet",
			"--github-app-id", gitserver.AppID, "--github-app-installation-id", gitserver.InstallationID, "--github-app-key-file", github.KeyFile,
		}, r.hookFlags()...), more...)...)
		cmd.Env = append(cmd.Env, "NODETIDE_GIT_TOKEN=", "NODETIDE_LOG_LEVEL=debug")
		return launch(t, cmd)
	}

	first := push(ada)
	dry := start("--dry-run")
	r.awaitInForce(dry, first)
	good := push(ada)
	require.Equal(t, http.StatusAccepted, r.deliver(dry, hookSecret))
	r.awaitInForce(dry, good)
	assert.Zero(t, dry.stop(syscall.SIGTERM))
	writes, _ := r.writes()
	assert.Empty(t, writes)

	leader := start()
	r.awaitStatus("the leader to settle", settledAt(good))
	follower := start()
	assert.Equal(t, http.StatusUnauthorized, r.deliver(follower, "a guess"))
	for name, replica := range map[string]*process{"leader": leader, "follower": follower} {
		good = push(ada)
		sent := time.Now()
		require.Equal(t, http.StatusAccepted, r.deliver(replica, hookSecret))
		t.Logf("in force %s after a webhook to the %s", r.awaitInForce(leader, good).Sub(sent).Round(time.Millisecond), name)
	}
	r.until("the App to mark the commit", func() bool { return strings.Contains(strings.Join(github.Marked(), " "), good) })

	var refused string
	for _, key := range []*gitserver.SigningKey{nil, bob} {
		refused = push(key)
		r.deliver(follower, hookSecret)
		r.awaitStatus("the commit to be rejected", func(s report.Report) bool {
			return s.Revision.ID == good && s.SourceProblem != nil && s.SourceProblem.Revision != nil && s.SourceProblem.Revision.ID == refused
		})
		r.until("the rejection to be logged", func() bool { return strings.Contains(leader.stderr.String(), refused[:12]+" is not trusted") })
	}
	assert.Regexp(t, "(?s)Rejected .* at "+refused[:12]+".*not among --git-trusted-keys", r.nodetide("status").exits(0).stdout.String())
	r.until("the Event", func() bool { return strings.Contains(strings.Join(r.eventReasons(), " "), "SourceRejected") })

	// The follower heard the leader's webhook, so it takes over with what is new.
	require.NoError(t, os.WriteFile(ada.PublicKeyFile, []byte(ada.PublicKey+bob.PublicKey), 0o600))
	overrides := func() string {
		return r.kubectl("-n", "kube-system", "get", "configmap", "nodetide-overrides", "-o", "yaml")
	}
	before := overrides()
	r.deliver(leader, hookSecret)
	r.awaitInForce(leader, refused)
	r.until("the leader to pass the webhook on", func() bool { return overrides() != before })
	assert.Zero(t, leader.stop(syscall.SIGTERM))
	r.awaitInForce(follower, refused)

	assert.Len(t, github.Issued(), 3, "one token for each daemon")
	for _, secret := range append(github.Issued(), hookSecret) {
		assert.NotContains(t, dry.stderr.String()+leader.stderr.String()+follower.stderr.String(), secret)
	}
}
