package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/source"
	"github.com/nodetide/nodetide/test/gitserver"
)

func TestFollowsABranchThroughRewrites(t *testing.T) {
	eachTransport(t, func(t *testing.T, f fixture, options Options) {
		known := ""
		expect := func(hash, content string) {
			t.Helper()
			snapshot := fetch(t, options, known)
			assert.Equal(t, hash, snapshot.Revision)
			assert.Equal(t, "Change the fleet", snapshot.Subject)
			assert.Equal(t, content, read(t, snapshot, "a.yaml"))
			known = hash
			require.ErrorIs(t, fetchError(t, options, known), source.ErrUnchanged)
		}
		require.ErrorContains(t, fetchError(t, options, ""), "the repository is empty")

		first := f.commit(files{"a.yaml": "A"})
		expect(first, "A")
		f.commit(files{"a.yaml": "B"})
		f.commit(files{"a.yaml": "C"})
		expect(f.commit(files{"a.yaml": "D"}), "D")

		require.NoError(t, f.ForcePush(first))
		expect(first, "A")

		f.git("checkout", "--orphan", "other")
		unrelated := f.commit(files{"a.yaml": "unrelated"})
		f.git("checkout", "main")
		require.NoError(t, f.ForcePush(unrelated))
		expect(unrelated, "unrelated")

		require.NoError(t, f.DeleteBranch("main"))
		require.ErrorContains(t, fetchError(t, options, known), "the default branch does not exist")
		options.Ref = "main"
		require.ErrorContains(t, fetchError(t, options, known),
			`no branch or tag is named "main"; restore it or correct --ref (branches: other)`)
		expect(f.commit(files{"a.yaml": "restored"}), "restored")
	})
}

func TestRefs(t *testing.T) {
	eachTransport(t, func(t *testing.T, f fixture, options Options) {
		old := f.commit(files{"a": "old"})
		tagged := f.commit(files{"a": "tagged"})
		tip := f.commit(files{"a": "tip"})
		f.git("tag", "light", tagged)
		f.git("tag", "-am", "Release", "v1", tagged)
		f.git("tag", "-am", "Nested", "nested", "v1")
		f.git("tag", "tree", tip+"^{tree}")
		f.git("push", "--tags", "origin", tagged+":refs/pull/7/head", tagged+":refs/heads/cafe",
			tagged+":refs/heads/both", tip+":refs/tags/both")

		for ref, want := range map[string]string{
			"": tip, "HEAD": tip, "main": tip, "refs/heads/main": tip, tip: tip,
			"light": tagged, "v1": tagged, "refs/tags/v1": tagged, "nested": tagged,
			"refs/pull/7/head": tagged, "cafe": tagged, "refs/heads/both": tagged,
			old: old, old[:7]: old, strings.ToUpper(old[:10]): old,
		} {
			options.Ref = ref
			assert.Equal(t, want, fetch(t, options, strings.Repeat("1", 40)).Revision, ref)
			require.ErrorIs(t, fetchError(t, options, want), source.ErrUnchanged, ref)
		}
		for ref, want := range map[string]string{
			"both":                  "give --ref as refs/heads/both or refs/tags/both",
			"tree":                  "is a tree; --ref must lead to a commit",
			"0123456":               `no branch, tag or commit is named "0123456"`,
			strings.Repeat("a", 40): "no branch, tag or commit is named",
		} {
			options.Ref = ref
			require.ErrorContains(t, fetchError(t, options, ""), want)
		}
	})
}

func TestDownloadsNoMoreThanItNeeds(t *testing.T) {
	f := newFixture(t)
	f.commit(files{"history": noise(1, 1<<20)})
	require.NoError(t, f.Remove("history"))
	pinned := f.commit(files{"present": noise(2, 64<<10)})
	tip := f.commit(files{"a": "a"})
	f.git("--git-dir", f.BareDir, "config", "uploadpack.allowReachableSHA1InWant", "true")
	server := f.http(gitserver.HTTPOptions{})

	require.ErrorIs(t, fetchError(t, Options{URL: server.URL}, tip), source.ErrUnchanged)
	assert.Less(t, server.BytesSent(), int64(4<<10))
	fetch(t, Options{URL: server.URL}, "")
	assert.Equal(t, pinned, fetch(t, Options{URL: server.URL, Ref: pinned}, "").Revision)
	assert.Less(t, server.BytesSent(), int64(200<<10))
}

func TestPath(t *testing.T) {
	requireNoClones := isolateTemp(t)
	f := newFixture(t)
	options, _ := f.serve("http")
	first := f.commit(nil)
	require.ErrorContains(t, fetchError(t, options, ""), "there are no files")

	require.NoError(t, os.MkdirAll(filepath.Join(f.WorkDir, "vendor/deep/module"), 0o755))
	f.git("update-index", "--add", "--cacheinfo", "160000,"+first+",vendor/deep/module")
	f.link("out", "../elsewhere")
	f.link("alias", "vendor")
	f.commit(files{"prod/a.yaml": "a"})

	for path, want := range map[string]string{
		"prd":                    "prd does not exist; give --path",
		"prod/a.yaml/b":          "does not exist",
		"out":                    "the link out -> ../elsewhere leads outside the source",
		"":                       "vendor/deep/module is a submodule",
		"alias":                  "alias/deep/module is a submodule",
		"vendor/deep/module":     "vendor/deep/module is a submodule",
		"vendor/deep/module/sub": "vendor/deep/module is a submodule",
	} {
		options.Path = path
		require.ErrorContains(t, fetchError(t, options, ""), want)
	}
	requireNoClones()

	for path, want := range map[string]string{"prod": "prod", "./prod/": "prod", "/prod/a.yaml": "prod/a.yaml"} {
		options.Path = path
		snapshot := fetch(t, options, "")
		assert.Equal(t, want, snapshot.Path)
		_, err := snapshot.FS.Open("vendor/deep/module")
		require.ErrorContains(t, err, "is a submodule", "an included folder may hold one too")
	}
}

func TestLocalRepositoriesNeedNoGitBinary(t *testing.T) {
	f := newFixture(t)
	hash := f.commit(files{"prod/a": "committed"})
	linked, borrowing, sparse := filepath.Join(t.TempDir(), "l"), filepath.Join(t.TempDir(), "b"), filepath.Join(t.TempDir(), "s")
	f.git("worktree", "add", linked)
	f.git("--git-dir", f.BareDir, "gc")
	f.git("clone", "--shared", f.BareDir, borrowing)
	f.git("clone", "--sparse", f.BareDir, sparse)
	require.NoError(t, os.WriteFile(filepath.Join(f.WorkDir, "prod/a"), []byte("edited"), 0o644))
	sha256 := t.TempDir()
	f.git("init", "--object-format=sha256", sha256)
	t.Setenv("PATH", "")
	require.ErrorContains(t, fetchError(t, Options{URL: sha256}, ""), "SHA-256 and reftable repositories are not supported")

	for _, url := range []string{f.BareDir, "file://" + f.BareDir, f.WorkDir, linked, borrowing, sparse} {
		for _, ref := range []string{"", "main", hash[:9]} {
			assert.Equal(t, "committed", read(t, fetch(t, Options{URL: url, Ref: ref}, ""), "prod/a"), url)
		}
		assert.Equal(t, url == f.BareDir, IsBare(url), url)
	}
	assert.Equal(t, hash, fetch(t, Options{URL: f.WorkDir, Ref: "origin/main"}, "").Revision)
	require.ErrorContains(t, fetchError(t, Options{URL: filepath.Join(f.WorkDir, "prod")}, ""), "name a repository's root")
}

func TestSubjectIsSafeToPrint(t *testing.T) {
	assert.Equal(t, "Red [31m text", firstLine("\nRed\x1b[31m text\r\nbody"))
}
