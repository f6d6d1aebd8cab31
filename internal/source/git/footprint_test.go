//go:build alltools

package git

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/source"
)

var commitEvery = flag.Int("commit-every", 50, "how many of the 100 fetches beside a large file there are to each new commit")

func diskUse(t *testing.T, dir string) (total int64) {
	require.NoError(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	}))
	return total
}

func openFiles(t *testing.T) int {
	entries, err := os.ReadDir("/dev/fd")
	require.NoError(t, err)
	return len(entries)
}

func TestAHundredFetchesBesideALargeFile(t *testing.T) {
	const size = 100 << 20
	f := newFixture(t)
	for _, dir := range []string{f.BareDir, ".git"} {
		// Git then packs the file once, as it is, and the test's time goes to the client.
		f.git("--git-dir", dir, "config", "core.compression", "0")
		f.git("--git-dir", dir, "config", "core.bigFileThreshold", "1m")
		f.git("--git-dir", dir, "config", "transfer.unpackLimit", "1")
	}
	f.commit(files{"image": noise(1, size)})
	f.git("update-index", "--assume-unchanged", "image")
	options, _ := f.serve("http")
	options.Path, options.Timeout, options.TrustedKeyFiles = "prod", 10*DefaultTimeout, []string{f.newSigner().PublicKeyFile}
	repository, err := New(options)
	require.NoError(t, err)
	requireNoClones := isolateTemp(t)

	var known string
	var mostDisk int64
	var mostAllocated uint64
	heap, descriptors := memory().HeapAlloc, openFiles(t)
	for i := range 100 {
		if i%*commitEvery != 0 {
			_, err := repository.Fetch(t.Context(), known)
			require.ErrorIs(t, err, source.ErrUnchanged)
			continue
		}
		f.commit(files{"prod/a.yaml": fmt.Sprint(i)})
		before := memory().TotalAlloc
		snapshot, err := repository.Fetch(t.Context(), known)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(i), read(t, snapshot, "prod/a.yaml"))
		known, mostAllocated = snapshot.Revision, max(mostAllocated, memory().TotalAlloc-before)
		mostDisk = max(mostDisk, diskUse(t, os.TempDir()))
		require.NoError(t, snapshot.Close())
	}
	requireNoClones()
	grown := int64(memory().HeapAlloc) - int64(heap)
	t.Logf("one fetch allocated at most %d KiB and used %d KiB of disk; the heap grew by %d KiB", mostAllocated>>10, mostDisk>>10, grown>>10)
	assert.Less(t, mostAllocated, uint64(8<<20))
	assert.InDelta(t, size, mostDisk, 1<<20)
	assert.Less(t, grown, int64(1<<20))
	assert.InDelta(t, descriptors, openFiles(t), 10, "the last connections may still be closing")
}
