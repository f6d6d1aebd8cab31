package git

import (
	"io/fs"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/source/links"
)

func TestTreeIsAFileSystem(t *testing.T) {
	f := newFixture(t)
	f.link("prod/shared.yaml", "../base/a.yaml")
	f.link("prod/base", "../base")
	// Git orders the folder "a" after "a.yaml"; fs.FS does not.
	f.commit(files{"base/a.yaml": "shared", "base/a/b": "", "base/größe 1": noise(1, 20<<10)})
	options, _ := f.serve("http")
	snapshot := fetch(t, options, "")

	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			assert.NoError(t, fstest.TestFS(snapshot.FS, "base/a.yaml", "base/a/b", "base/größe 1", "prod/shared.yaml"))
		})
	}
	readers.Wait()
	assert.Equal(t, "shared", read(t, snapshot, "prod/shared.yaml"))
	assert.Equal(t, "shared", read(t, snapshot, "prod/base/a.yaml"))
	target, err := fs.ReadLink(snapshot.FS, "prod/base")
	require.NoError(t, err)
	assert.Equal(t, "../base", target)
}

func TestLinksStayInTheRepository(t *testing.T) {
	f := newFixture(t)
	cases := map[string]struct {
		target string
		want   error
	}{
		"absolute": {writeFile(t, "private"), links.ErrOutside},
		"up":       {"../work/a", links.ErrOutside},
		"indirect": {"deep/root/../a", links.ErrOutside},
		"config":   {".git/config", links.ErrGitFolder},
		"loop":     {"loop", links.ErrLoop},
		"dangling": {"nothing", fs.ErrNotExist},
	}
	for name, c := range cases {
		f.link(name, c.target)
	}
	f.link("deep/root", "..")
	f.commit(files{"a": "a"})
	snapshot := fetch(t, Options{URL: f.WorkDir}, "")
	for name, c := range cases {
		_, err := fs.ReadFile(snapshot.FS, name)
		require.ErrorIs(t, err, c.want, name)
	}
}

func TestALostCloneIsNotAnAbsentFile(t *testing.T) {
	f := newFixture(t)
	f.commit(files{"a": "a"})
	options, _ := f.serve("http")
	snapshot := fetch(t, options, "")
	require.NoError(t, snapshot.Close())
	_, err := fs.ReadFile(snapshot.FS, "a")
	require.Error(t, err)
	require.NotErrorIs(t, err, fs.ErrNotExist)
}
