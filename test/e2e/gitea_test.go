//go:build alltools

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/tools"
)

const giteaSettings = `
RUN_USER = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = %s/
LOCAL_ROOT_URL = %[3]s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_TIMEOUT = 60000
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// gitea is a real Gitea on loopback, with the one user ada.
type gitea struct {
	t          *testing.T
	url, token string
}

func startGitea(r *rig) *gitea {
	t, home := r.t, r.t.TempDir()
	program, err := tools.Path(r.ctx, tools.Gitea)
	require.NoError(t, err)
	self, err := user.Current()
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	g, settings := &gitea{t: t, url: "http://" + listener.Addr().String()}, filepath.Join(home, "app.ini")
	require.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, self.Username, listener.Addr().(*net.TCPAddr).Port, g.url), 0o600))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--work-path", home, "--config", settings}, args...)...)
		cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "USER=" + self.Username, "PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH")}
		return cmd
	}

	require.NoError(t, listener.Close())
	server := launch(t, command("web"))
	r.await("Gitea", func(context.Context) error {
		select {
		case <-server.ended:
			require.Fail(t, "Gitea ended")
		default:
		}
		_, err := g.try(http.MethodGet, "/version", nil)
		return err
	})
	words := strings.Fields(launch(t, command("admin", "user", "create", "--username", "ada", "--email", "ada@example.com", "--random-password",
		"--must-change-password=false", "--access-token", "--access-token-scopes", "all")).exits(0).stdout.String())
	for _, word := range words {
		if len(word) == 40 {
			g.token = word
		}
	}
	require.NotEmpty(t, g.token)
	return g
}

type fields map[string]any

func (g *gitea) try(method, path string, body fields) ([]byte, error) {
	content, err := json.Marshal(body)
	require.NoError(g.t, err)
	request, err := http.NewRequestWithContext(g.t.Context(), method, g.url+"/api/v1"+path, bytes.NewReader(content))
	require.NoError(g.t, err)
	request.Header.Set("Content-Type", "application/json")
	if g.token != "" {
		request.Header.Set("Authorization", "token "+g.token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return reply, err
}

func ask[T any](g *gitea, method, path string, body fields) (document T) {
	g.t.Helper()
	reply, err := g.try(method, path, body)
	require.NoError(g.t, err)
	require.NoError(g.t, json.Unmarshal(reply, &document))
	return document
}
