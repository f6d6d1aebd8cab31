package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/stretchr/testify/require"
)

// FuzzAddress holds that the password of a URL is never shown.
func FuzzAddress(f *testing.F) {
	f.Add("https://ci", "example.com/fleet.git")
	f.Add("https://ci:42/", "example.com/fleet.git")
	f.Add("ssh://git", "[::1]:2222/~/fleet")
	f.Fuzz(func(t *testing.T, before, after string) {
		const password = "s3cr3t"
		scheme, user, _ := strings.Cut(before, "://")
		if strings.Contains(before+after, password) || !withScheme.MatchString(before) {
			return
		}
		a, err := parseAddress(scheme + "://" + user + ":" + password + "@" + after)
		require.False(t, a.scheme != "file" && strings.Contains(fmt.Sprint(a.display, err), password))
	})
}

// packOf returns a pack of a blob and a delta against it.
func packOf(base, delta []byte) []byte {
	pack := bytes.NewBufferString("PACK\x00\x00\x00\x02\x00\x00\x00\x02")
	add := func(kind plumbing.ObjectType, reference, content []byte) {
		pack.Write(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(len(content)&15)}, uint64(len(content)>>4)))
		pack.Write(reference)
		deflater, _ := zlib.NewWriterLevel(pack, zlib.NoCompression)
		_, _ = deflater.Write(content)
		_ = deflater.Close()
	}
	hash := plumbing.ComputeHash(plumbing.BlobObject, base)
	add(plumbing.BlobObject, nil, base)
	add(plumbing.REFDeltaObject, hash[:], delta)
	sum := sha1.Sum(pack.Bytes())
	return append(pack.Bytes(), sum[:]...)
}

// FuzzPack holds that a delta gives the object that it gives in memory, and that no part of a pack passes for the whole.
func FuzzPack(f *testing.F) {
	base := []byte(noise(0, 200))
	f.Add(base, packfile.DiffDelta(base, append(bytes.Clone(base[120:]), base...)), uint16(0))
	f.Add(base, []byte{200, 1, 7, 0x91, 100, 3, 0x91, 9, 2, 2, 'a', 'b'}, uint16(250))
	f.Fuzz(func(t *testing.T, base, delta []byte, cut uint16) {
		pack, dir := packOf(base, delta), t.TempDir()
		require.Error(t, storePack(t.Context(), bytes.NewReader(pack[:int(cut)%len(pack)]), dir))
		err := storePack(t.Context(), bytes.NewReader(pack), dir)
		want, patchErr := packfile.PatchDelta(base, delta)
		if patchErr != nil {
			return
		}
		require.NoError(t, err)
		index, err := os.ReadFile(filepath.Join(dir, fmt.Sprintf("pack-%x.idx", pack[len(pack)-sha1.Size:])))
		require.NoError(t, err)
		hash := plumbing.ComputeHash(plumbing.BlobObject, want)
		require.True(t, bytes.Contains(index, hash[:]), "the index lacks %q", want)
	})
}
