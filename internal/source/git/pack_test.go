package git

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIndexEqualsGits(t *testing.T) {
	f := newFixture(t)
	content := noise(0, 200<<10)
	for i := range 8 {
		cut := (i + 1) * 20011
		content = content[cut:] + noise(byte(i+1), 300) + content[:cut]
		f.commit(files{"rotated": content, fmt.Sprint("copy", i): content[:cut]})
	}
	for _, byOffset := range []string{"true", "false"} {
		f.git("-c", "repack.useDeltaBaseOffset="+byOffset, "repack", "-adf")
		packs, err := filepath.Glob(filepath.Join(f.WorkDir, ".git/objects/pack/*.pack"))
		require.NoError(t, err)
		require.Len(t, packs, 1)
		require.Contains(t, f.git("verify-pack", "-s", packs[0]), "chain length = 2")
		pack, err := os.ReadFile(packs[0])
		require.NoError(t, err)
		index := strings.TrimSuffix(packs[0], "pack") + "idx"
		want, err := os.ReadFile(index)
		require.NoError(t, err)

		dir := t.TempDir()
		require.NoError(t, storePack(t.Context(), bytes.NewReader(pack), dir))
		got, err := os.ReadFile(filepath.Join(dir, filepath.Base(index)))
		require.NoError(t, err)
		assert.Equal(t, want, got)

		for _, length := range []int{0, 12, len(pack) / 2, len(pack) - 1} {
			require.ErrorContains(t, storePack(t.Context(), bytes.NewReader(pack[:length]), t.TempDir()), "cut short", length)
		}
	}
}

func TestALargeFileIsNeverInMemory(t *testing.T) {
	const size = 100 << 20
	f := newFixture(t)
	f.git("config", "core.compression", "1")
	f.git("--git-dir", f.BareDir, "config", "core.compression", "1")
	require.NoError(t, os.WriteFile(filepath.Join(f.WorkDir, "image"), nil, 0o644))
	require.NoError(t, os.Truncate(filepath.Join(f.WorkDir, "image"), size))
	f.commit(files{"prod/a.yaml": "a"})

	for _, transport := range []string{"http", "local"} {
		options, _ := f.serve(transport)
		options.Path = "prod"
		before := memory().TotalAlloc
		snapshot := fetch(t, options, "")
		assert.Equal(t, "a", read(t, snapshot, "prod/a.yaml"))
		info, err := fs.Stat(snapshot.FS, "image")
		require.NoError(t, err)
		assert.EqualValues(t, size, info.Size())
		file, err := snapshot.FS.Open("image")
		require.NoError(t, err)
		_, err = file.Read(make([]byte, 1))
		require.ErrorContains(t, err, "over the limit of 32 MiB")

		allocated := memory().TotalAlloc - before
		t.Logf("%s: allocated %d KiB", transport, allocated>>10)
		assert.Less(t, allocated, uint64(8<<20))
	}
}

func TestManyFetchesLeaveNothingBehind(t *testing.T) {
	f := newFixture(t)
	f.commit(files{"a": noise(1, 64<<10)})
	options, _ := f.serve("http")
	requireNoClones := isolateTemp(t)
	repository, err := New(options)
	require.NoError(t, err)

	before := memory().HeapAlloc
	for range 100 {
		snapshot, err := repository.Fetch(t.Context(), "")
		require.NoError(t, err)
		read(t, snapshot, "a")
		require.NoError(t, snapshot.Close())
	}
	assert.Less(t, memory().HeapAlloc, before+1<<20)
	requireNoClones()
}

func memory() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}
