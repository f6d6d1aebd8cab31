package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func policy(name, expiry string) string {
	return doc(KindNodeLifecycle, name, "nodeSelector: {matchLabels: {pool: "+name+"}}, expireAfter: "+expiry)
}

func policies(source *Source) (found []string) {
	for _, each := range source.NodeLifecycles {
		found = append(found, each.Metadata.Name+" "+each.Spec.ExpireAfter.String())
	}
	return found
}

func TestWhichFilesCount(t *testing.T) {
	const broken = "a: ["
	fsys := folder(map[string]string{
		".nodetideignore":          "clusters/\n*.tmpl.yaml\n",
		"outside.yaml":             broken,
		"clusters/.nodetideignore": byteOrderMark + "# charts\r\ncharts/\r\n/a/draft-*\r\n!/a/draft-kept.yaml\r\n",

		"clusters/a/cluster.yaml": eksCluster, "clusters/a/deep/er/b.yml": policy("b", "1d"),
		"clusters/a/.c.yaml": policy("c", "1d"), "clusters/a/draft-kept.yaml": policy("a", "1d"),

		"clusters/a/draft-1.yaml": broken, "clusters/a/x.tmpl.yaml": broken, "clusters/a/charts/x.yaml": broken,
		"clusters/a/.git/x.yaml": broken, "clusters/a/._cluster.yaml": broken, "clusters/a/README.md": broken,
		"clusters/a/deep/.nodetideignore": "x.json", "clusters/a/deep/er/x.json": broken,
	})
	assert.Equal(t, []string{"a 1d", "b 1d", "c 1d"}, policies(mustLoad(t, fsys, "./clusters/a/")))
	assert.Empty(t, policies(mustLoad(t, fsys, "clusters/a/cluster.yaml")))
	assert.Contains(t, onlyFault(t, fsys, "clusters/b"), "clusters/b:1:1: cannot read the source: file does not exist")
}

func TestInclude(t *testing.T) {
	including := func(list string) fs.FS {
		return folder(map[string]string{
			"clusters/a/cluster.yaml":  doc(KindCluster, "c", "platform: eks, include: ["+list+"]") + policy("a", "1d"),
			"clusters/a/sub/x.yaml":    policy("x", "1d"),
			"shared/policies.yaml":     policy("a", "2d") + policy("b", "2d"),
			"rival/policies.yaml":      policy("b", "3d"),
			"other/cluster.yaml":       doc(KindCluster, "other", "platform: eks"),
			"nothing/kustomize.readme": "",
		})
	}
	for _, list := range []string{"../../shared", "/shared", "/shared/policies.yaml", "../../shared/, /shared, sub"} {
		source := mustLoad(t, including(list), "clusters/a")
		assert.Equal(t, []string{"a 1d", "b 2d", "x 1d"}, policies(source), list)
		requireRoundTrip(t, source)
	}
	assert.Contains(t, mustLoad(t, including("/nothing"), "clusters/a").Warnings.Error(), "adds no manifest")
	for list, want := range map[string]string{
		"../../..":        `cluster.yaml:5:33: Cluster c: spec.include[0] "../../.." leads outside the repository`,
		"/../shared":      "leads outside the repository",
		"missing":         `"missing" cannot be read: file does not exist`,
		"/shared, /rival": "rival/policies.yaml:4:18: NodeLifecycle b: metadata.name is already used at shared/policies.yaml:7",
		"/other":          "a source has only one Cluster",
	} {
		assert.Contains(t, onlyFault(t, including(list), "clusters/a"), want)
	}
}

// onDisk writes files and links into a real folder, and confines reading to it.
func onDisk(t *testing.T, files, links map[string]string) fs.FS {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, folder(files)))
	for name, target := range links {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	root, err := os.OpenRoot(dir)
	require.NoError(t, err)
	t.Cleanup(func() { root.Close() })
	return root.FS()
}

func TestAConfigMapVolumeLoadsOnce(t *testing.T) {
	fsys := onDisk(t,
		map[string]string{"..2027_01/c.yaml": eksCluster, "..2027_01/sub/p.yaml": policy("a", "1d"), "..2027_01/.nodetideignore": "result/"},
		map[string]string{"..data": "..2027_01", "c.yaml": "..data/c.yaml", "sub": "..data/sub", ".nodetideignore": "..data/.nodetideignore", "result": "gone", ".#c.yaml": "lock"})
	assert.Equal(t, []string{"a 1d"}, policies(mustLoad(t, fsys, ".")))
}

func TestBadLinksAreFaults(t *testing.T) {
	for want, links := range map[string]map[string]string{
		"x.yaml:1:1: cannot follow the link":   {"x.yaml": "missing.yaml"},
		"y.yaml:1:1: cannot follow the link":   {"y.yaml": "y.yaml"},
		"up:1:1: cannot follow the link":       {"up": ".."},
		"a/a/a/a/a:1:1: the path passes more ": {"a": ".", "b": "."},
	} {
		assert.Contains(t, onlyFault(t, onDisk(t, map[string]string{"c.yaml": eksCluster}, links), "."), want)
	}
}

// failing refuses to open one name.
type failing struct {
	files fstest.MapFS
	name  string
}

func (f failing) Stat(name string) (fs.FileInfo, error) { return f.files.Stat(name) }

func (f failing) Open(name string) (fs.File, error) {
	if name == f.name {
		return nil, errors.New("disk on fire")
	}
	return f.files.Open(name)
}

func TestAFailedReadIsAFault(t *testing.T) {
	files := folder(map[string]string{"c.yaml": eksCluster, "sub/p.yaml": policy("a", "1d"), ".nodetideignore": ""})
	for _, name := range []string{".", "c.yaml", "sub", "sub/p.yaml", ".nodetideignore"} {
		assert.Regexp(t, "^"+name+":1:1: cannot .*disk on fire", onlyFault(t, failing{files, name}, "."))
	}
	files["pipe.yaml"] = &fstest.MapFile{Mode: fs.ModeNamedPipe}
	assert.Contains(t, onlyFault(t, failing{files, "pipe.yaml"}, "."), "pipe.yaml:1:1: this is not a regular file")
}

// copies is a folder with the same file under many names.
func copies(count int, text string) fs.FS {
	fsys, shared := fstest.MapFS{}, &fstest.MapFile{Data: []byte(text)}
	for i := range count {
		fsys[fmt.Sprintf("%d.yaml", i)] = shared
	}
	return fsys
}

func TestLimits(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 60 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	for _, c := range []struct {
		want string
		fsys fs.FS
	}{
		{"larger than the limit of 16 MiB", oneFile(strings.Repeat("#", maxFileBytes+1))},
		{"more than the limit of 64 MiB", copies(5, strings.Repeat("#", maxFileBytes))},
		{"limit of 20000 manifest files", copies(maxFiles+1, "#")},
		{"limit of 50000 documents", oneFile(strings.Repeat("---\n", 1_000_000))},
		{"limit of 250000 commas", oneFile("a: [" + strings.Repeat("b,", maxPunctuation) + "]")},
		{"limit of 250000 commas", oneFile(strings.Repeat("---\na: &a ["+strings.Repeat("b,", 1000)+"]\n", 300))},
		{"limit of 600000 values", copies(7, doc(KindCluster, "c", "a: ["+strings.Repeat("b,", 100_000)+"]"))},
		{"limit of 20000 faults", copies(300, doc(KindTurndown, "t", "sleep: ["+strings.Repeat("{},", 100)+"]"))},
		{"limit of 10000 parts", folder(map[string]string{ignoreFile: strings.Repeat("a/b\n", 5001)})},
		{"folders nest deeper", folder(map[string]string{strings.Repeat("a/", 40) + "a.yaml": ""})},
		{"values nest deeper", oneFile(nested(maxNesting+2, ""))},
		{"values nest deeper", oneFile(nested(100_000, ""))},
		{"values nest deeper", oneFile("a: &a " + nested(60, "") + "\nb: " + nested(60, "*a"))},
		{"1 MiB in one document", oneFile(laughs)},
		{"32 MiB in this source", copies(100, "a: &a "+strings.Repeat("x", 1000)+"\nb: ["+strings.Repeat("*a,", 900)+"]")},
	} {
		t.Run(c.want, func(t *testing.T) { assert.Contains(t, onlyFault(t, c.fsys, "."), c.want) })
	}
}

func BenchmarkLoad10000Groups(b *testing.B) {
	_, sample, _ := strings.Cut(mustRender(b, mustLoad(b, repository, "examples/eks")), "---\n")
	sample, _, _ = strings.Cut(sample, "---\n")
	files := map[string]string{"cluster.yaml": eksCluster}
	for i := range 10_000 {
		files[fmt.Sprintf("%d.yaml", i)] = strings.Replace(sample, "name: apps", fmt.Sprintf("name: g%d", i), 1)
	}
	fsys := folder(files)
	for b.Loop() {
		require.Len(b, mustLoad(b, fsys, ".").NodeGroups, 10_000)
	}
}
