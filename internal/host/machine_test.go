package host

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

var (
	somewhere = world.HostRef{Name: "node-1", Address: "127.0.0.1"}
	there     = op.OnHost{Host: somewhere}
)

// machine is a temporary folder, and a Transport that runs scripts on it with the real shell.
type machine struct {
	*Hosts
	t *testing.T

	mu sync.Mutex
	// traffic is all that went in either direction.
	traffic strings.Builder
}

func defaultAccess() spec.Hosts { return new(spec.ClusterSpec).HostAccess() }

func newMachine(t *testing.T) *machine {
	t.Parallel()
	m := &machine{t: t}
	m.Hosts = New(m, defaultAccess())
	m.root = t.TempDir()
	// Nothing may reach the programs that change the real machine.
	for _, name := range []string{"systemctl", "reboot", "apt-get", "dnf", "yum"} {
		m.program(name, "echo "+name+" is not here >&2; exit 1")
	}
	return m
}

// Run ends the script's whole process group with the context, as a server does with a lost connection.
func (m *machine) Run(ctx context.Context, _ world.HostRef, script string) (string, string, int, error) {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, "sh", "-c", script)
	command.Env = []string{"PATH=" + m.path("bin") + ":" + os.Getenv("PATH")}
	command.Stdout, command.Stderr, command.SysProcAttr = &stdout, &stderr, &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	err := command.Run()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.traffic.WriteString(script + stdout.String() + stderr.String())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return stdout.String(), stderr.String(), exit.ExitCode(), nil
	}
	return stdout.String(), stderr.String(), 0, err
}

func (m *machine) path(name string) string { return filepath.Join(m.root, name) }

func (m *machine) write(name, content string) {
	require.NoError(m.t, os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	require.NoError(m.t, os.WriteFile(m.path(name), []byte(content), 0o600))
}

// program has a shell write the file: one that this process held open could not be run by a child forked meanwhile.
func (m *machine) program(name, body string) {
	require.NoError(m.t, os.MkdirAll(m.path("bin"), 0o755))
	text := "#!/bin/sh\nroot=" + quote(m.root) + "\n" + body + "\n"
	require.NoError(m.t, exec.Command("sh", "-c", `printf %s "$1" >"$2" && chmod +x "$2"`, "sh", text, m.path("bin/"+name)).Run())
}

func (m *machine) content(name string) string {
	content, err := os.ReadFile(m.path(name))
	require.NoError(m.t, err)
	return string(content)
}

func (m *machine) exists(name string) bool {
	_, err := os.Stat(m.path(name))
	return err == nil
}

func (m *machine) read(want world.HostWant) world.Host {
	facts, err := m.Read(m.t.Context(), somewhere, want)
	require.NoError(m.t, err)
	return facts
}

func (m *machine) await(what string, condition func() bool) {
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		require.True(m.t, time.Now().Before(deadline), "waiting for %s", what)
	}
}

func (m *machine) awaitIdle() {
	m.await("the edit to end", func() bool { return !m.read(world.HostWant{}).Busy })
}

func requireClass(t *testing.T, class op.Failure, words string, err error) {
	t.Helper()
	require.ErrorContains(t, err, words)
	require.Equal(t, class, op.Classify(err), "the class of: %v", err)
}
