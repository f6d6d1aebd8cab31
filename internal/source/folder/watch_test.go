package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// observer reads one file whenever Watch calls, and at no other time.
type observer struct {
	t     *testing.T
	seen  atomic.Value
	calls atomic.Int32
}

const unreadable = "unreadable"

func observe(t *testing.T, source, file string) *observer {
	folder, err := New(source)
	require.NoError(t, err)
	o := &observer{t: t}
	done := make(chan error)
	go func() {
		done <- folder.Watch(t.Context(), func() {
			o.calls.Add(1)
			o.seen.Store(readThrough(t.Context(), folder, file))
		})
	}()
	t.Cleanup(func() { require.NoError(t, <-done) })
	return o
}

func readThrough(ctx context.Context, folder *Folder, file string) string {
	snapshot, err := folder.Fetch(ctx, "")
	if err != nil {
		return unreadable
	}
	content, err := fs.ReadFile(snapshot.FS, path.Join(snapshot.Path, file))
	if errors.Join(err, snapshot.Close()) != nil {
		return unreadable
	}
	return string(content)
}

func (o *observer) await(content string) {
	o.t.Helper()
	require.Eventually(o.t, func() bool { return o.seen.Load() == content }, 10*time.Second, 5*time.Millisecond, content)
}

// Each case changes the source twice, since a watch that survives one change often misses the next.
func TestWatchSeesReplacements(t *testing.T) {
	renameOnSave := func(v string) []files { return []files{{"src/a.yaml": v}} }
	configMap := func(v string) []files {
		return []files{{"src/.." + v + "/a.yaml": v}, {"src/..data": "-> .." + v}}
	}
	gitSync := func(v string) []files {
		return []files{{".worktrees/" + v + "/.git": "", ".worktrees/" + v + "/prod/a.yaml": v}, {"current": "-> .worktrees/" + v}}
	}
	for name, c := range map[string]struct {
		source, file string
		start        files
		version      func(string) []files
	}{
		"folder":           {"src", "a.yaml", nil, renameOnSave},
		"file":             {"src/a.yaml", "", nil, renameOnSave},
		"ConfigMap":        {"src", "a.yaml", files{"src/a.yaml": "-> ..data/a.yaml"}, configMap},
		"ConfigMap's file": {"src/a.yaml", "", files{"src/a.yaml": "-> ..data/a.yaml"}, configMap},
		"git-sync":         {"current", "prod/a.yaml", files{".git/HEAD": ""}, gitSync},
		"within git-sync":  {"current/prod", "a.yaml", files{".git/HEAD": ""}, gitSync},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			put(t, dir, c.start)
			var o *observer
			for _, version := range []string{"1", "2", "3"} {
				for _, step := range c.version(version) {
					put(t, dir, step)
				}
				if o == nil {
					o = observe(t, filepath.Join(dir, c.source), c.file)
				}
				o.await(version)
			}
		})
	}
}

func TestWatchFollowsFoldersThatComeAndGo(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const file = "top/src/new/deep/a.yaml"
	put(t, dir, files{"top/src/b.yaml": ""})
	o := observe(t, filepath.Join(dir, "top/src"), "new/deep/a.yaml")
	o.await(unreadable)
	for _, removed := range []string{"top/src", "top", "top/src/new"} {
		put(t, dir, files{file: "made"})
		o.await("made")
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte("edited in place"), 0o644))
		o.await("edited in place")
		require.NoError(t, os.RemoveAll(filepath.Join(dir, removed)))
		o.await(unreadable)
	}
}

func TestWatchIgnoresNoiseAndJoinsBursts(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	put(t, dir, files{"repo/.git/HEAD": "", "repo/a.yaml": "first"})
	o := observe(t, filepath.Join(dir, "repo"), "a.yaml")
	o.await("first")

	put(t, dir, files{"repo/.git/index": "", "neighbour": ""})
	assert.Never(t, func() bool { return o.calls.Load() > 1 }, 3*quietPeriod, 10*time.Millisecond)

	for i := range 50 {
		put(t, dir, files{"repo/a.yaml": fmt.Sprint(i)})
	}
	o.await("49")
	assert.Less(t, o.calls.Load(), int32(6))
}

func TestWatchesAreFew(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, files{".git/HEAD": "", "prod/a.yaml": ""})
	for i := range maxWatchedFolders + 10 {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, "vendor", fmt.Sprint(i)), 0o755))
	}
	for source, want := range map[string]int{"prod": 2, ".": maxWatchedFolders + 1} {
		w, err := startWatch(filepath.Join(dir, source))
		require.NoError(t, err)
		assert.Len(t, w.events.WatchList(), want)
		require.NoError(t, w.events.Close())
	}
}
