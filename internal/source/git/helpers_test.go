package git

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/source"
	"github.com/nodetide/nodetide/test/gitserver"
)

type files = map[string]string

// fixture is a repository whose steps fail the test.
type fixture struct {
	*gitserver.Repo
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	repo, err := gitserver.New(t.TempDir())
	require.NoError(t, err)
	return fixture{repo, t}
}

func (f fixture) commit(content files) string {
	f.t.Helper()
	hash, err := f.Commit(content, "Change the fleet\n\nFor a reason.")
	require.NoError(f.t, err)
	return hash
}

func (f fixture) git(args ...string) string {
	f.t.Helper()
	output, err := f.Git(args...)
	require.NoError(f.t, err)
	return output
}

func (f fixture) link(name, target string) {
	f.t.Helper()
	name = filepath.Join(f.WorkDir, name)
	require.NoError(f.t, os.MkdirAll(filepath.Dir(name), 0o755))
	require.NoError(f.t, os.Symlink(target, name))
}

func (f fixture) http(options gitserver.HTTPOptions) *gitserver.HTTPServer {
	f.t.Helper()
	server, err := f.StartHTTP(options)
	require.NoError(f.t, err)
	f.t.Cleanup(server.Close)
	return server
}

func (f fixture) ssh() (*gitserver.SSHServer, Options) {
	f.t.Helper()
	server, err := f.StartSSH()
	require.NoError(f.t, err)
	f.t.Cleanup(server.Close)
	return server, Options{URL: server.URL, SSHKeyFile: server.KeyFile, KnownHostsFile: server.KnownHostsFile}
}

// serve offers the repository over a transport. A local one has no switch.
func (f fixture) serve(transport string) (Options, *gitserver.Switch) {
	switch transport {
	case "local":
		return Options{URL: f.BareDir}, nil
	case "ssh":
		server, options := f.ssh()
		return options, &server.Switch
	}
	server := f.http(gitserver.HTTPOptions{TLS: transport == "https", Token: token})
	return Options{URL: server.URL, CAFile: server.CAFile, Token: token}, &server.Switch
}

const token = "s3cret-t0ken"

func eachTransport(t *testing.T, test func(*testing.T, fixture, Options)) {
	for _, transport := range []string{"https", "ssh", "local"} {
		t.Run(transport, func(t *testing.T) {
			f := newFixture(t)
			options, _ := f.serve(transport)
			test(t, f, options)
		})
	}
}

func tryFetch(t *testing.T, options Options, known string) (source.Snapshot, error) {
	t.Helper()
	repository, err := New(options)
	require.NoError(t, err)
	snapshot, err := repository.Fetch(t.Context(), known)
	if err == nil {
		t.Cleanup(func() { require.NoError(t, snapshot.Close()) })
	}
	return snapshot, err
}

func fetch(t *testing.T, options Options, known string) source.Snapshot {
	t.Helper()
	snapshot, err := tryFetch(t, options, known)
	require.NoError(t, err)
	return snapshot
}

func fetchError(t *testing.T, options Options, known string) error {
	t.Helper()
	_, err := tryFetch(t, options, known)
	require.Error(t, err)
	return err
}

func read(t *testing.T, snapshot source.Snapshot, name string) string {
	t.Helper()
	content, err := fs.ReadFile(snapshot.FS, name)
	require.NoError(t, err)
	return string(content)
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

// noise does not compress.
func noise(seed byte, size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return string(content)
}

// isolateTemp gives clones a folder of their own, and returns a check that none is left.
func isolateTemp(t *testing.T) (requireEmpty func()) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	return func() {
		t.Helper()
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Empty(t, left)
	}
}
