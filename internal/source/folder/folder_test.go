package folder

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/source"
	"github.com/nodetide/nodetide/internal/source/links"
)

type files = map[string]string

// put replaces files by renaming, as editors and the kubelet do. Content "-> target" makes a link.
func put(t *testing.T, dir string, content files) {
	t.Helper()
	for name, text := range content {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			require.NoError(t, os.Symlink(target, name+"~"))
		} else {
			require.NoError(t, os.WriteFile(name+"~", []byte(text), 0o644))
		}
		require.NoError(t, os.Rename(name+"~", name))
	}
}

func fetch(t *testing.T, path string) source.Snapshot {
	t.Helper()
	folder, err := New(path)
	require.NoError(t, err)
	snapshot, err := folder.Fetch(t.Context(), "")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, snapshot.Close()) })
	return snapshot
}

func TestRoots(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, files{
		"repo/.git/HEAD": "", "repo/clusters/prod/a.yaml": "a", "repo/live": "-> clusters/prod",
		"plain/a.yaml": "a", "shortcut": "-> repo/clusters/prod",
		"sync/.git/HEAD": "", "sync/.worktrees/1/.git": "gitdir", "sync/.worktrees/1/prod/a.yaml": "a",
		"sync/current": "-> .worktrees/1",
	})
	for _, c := range []struct{ workDir, given, path, displayRoot string }{
		{".", "plain", ".", "plain"},
		{".", "plain/a.yaml", "a.yaml", "plain"},
		{"plain", "a.yaml", "a.yaml", "."},
		{"plain", ".", ".", "."},
		{".", "repo/clusters/prod/", "clusters/prod", "repo"},
		{".", dir + "/repo/clusters/prod/a.yaml", "clusters/prod/a.yaml", dir + "/repo"},
		{"repo/clusters/prod", ".", "clusters/prod", "../.."},
		{"shortcut", "../prod", "clusters/prod", "../.."},
		{".", "shortcut", "clusters/prod", "repo"},
		{"repo", "live", "clusters/prod", "."},
		{".", "sync/current/prod", "prod", "sync/current"},
	} {
		t.Chdir(filepath.Join(dir, c.workDir))
		snapshot := fetch(t, c.given)
		assert.Equal(t, c.path, snapshot.Path, c)
		assert.Equal(t, c.displayRoot, snapshot.DisplayRoot, c)
		inside, err := fs.Stat(snapshot.FS, snapshot.Path)
		require.NoError(t, err)
		shown, err := os.Stat(filepath.Join(snapshot.DisplayRoot, snapshot.Path))
		require.NoError(t, err)
		assert.Equal(t, shown.Sys().(*syscall.Stat_t).Ino, inside.Sys().(*syscall.Stat_t).Ino, c)
	}
}

func TestLinksInside(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, files{
		"alias": "-> repo", "repo/.git/HEAD": "", "repo/base/a.yaml": "shared",
		"repo/prod/relative.yaml": "-> ../base/a.yaml", "repo/prod/base": "-> ../base",
		"repo/prod/absolute.yaml": "-> " + dir + "/repo/base/a.yaml",
		"repo/prod/aliased.yaml":  "-> " + dir + "/alias/base/a.yaml",
	})
	snapshot := fetch(t, filepath.Join(dir, "repo/prod"))
	require.NoError(t, fstest.TestFS(snapshot.FS, "base/a.yaml", "prod/relative.yaml"))
	for _, name := range []string{"relative.yaml", "absolute.yaml", "aliased.yaml", "base/a.yaml"} {
		content, err := fs.ReadFile(snapshot.FS, "prod/"+name)
		require.NoError(t, err)
		assert.Equal(t, "shared", string(content))
	}
}

func TestRefusedLinks(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, files{"repo/.git/config": "private", "repo-other/a.yaml": "private", "repo/up": "-> .."})
	for name, c := range map[string]struct {
		target string
		want   error
	}{
		"relative": {"../../repo-other/a.yaml", links.ErrOutside},
		"absolute": {dir + "/repo-other/a.yaml", links.ErrOutside},
		"climbing": {dir + "/repo/../repo-other", links.ErrOutside},
		"chained":  {"../up/repo-other", links.ErrOutside},
		"config":   {"../.git/config", links.ErrGitFolder},
		"git":      {dir + "/repo/.git", links.ErrGitFolder},
		"loop":     {"loop", links.ErrLoop},
		"dangling": {"nothing", fs.ErrNotExist},
	} {
		put(t, dir, files{"repo/prod/" + name: "-> " + c.target})
		snapshot := fetch(t, filepath.Join(dir, "repo/prod"))
		_, err := snapshot.FS.Open("prod/" + name)
		require.ErrorIs(t, err, c.want, name)
		_, err = fs.Stat(snapshot.FS, "prod/"+name)
		require.ErrorIs(t, err, c.want, name)
		_, err = New(filepath.Join(dir, "repo/prod", name))
		require.ErrorIs(t, err, c.want, name)
	}

	put(t, dir, files{"plain/a.yaml": "-> ../repo-other/a.yaml"})
	_, err := fetch(t, filepath.Join(dir, "plain")).FS.Open("a.yaml")
	require.ErrorContains(t, err, "open a.yaml: the link a.yaml -> ../repo-other/a.yaml leads outside the source")
}

func TestAPipeDoesNotBlock(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "a.yaml"), 0o600))
	_, err := fetch(t, dir).FS.Open("a.yaml")
	require.ErrorIs(t, err, errIrregular)
}

func TestARemovedFolderIsAnError(t *testing.T) {
	dir := t.TempDir()
	folder, err := New(dir)
	require.NoError(t, err)
	require.NoError(t, os.Remove(dir))
	_, err = folder.Fetch(t.Context(), "")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestAPathThroughAFileDoesNotExist(t *testing.T) {
	_, err := New("folder.go/clusters")
	require.EqualError(t, err, "reading folder.go/clusters: file does not exist; name a folder, a file or a Git URL")
}
