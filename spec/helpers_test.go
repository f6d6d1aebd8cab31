package spec

import (
	"flag"
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the schemas, the field reference and the golden files")

// samples are valid sources that between them use every field.
var samples = []string{"examples/eks", "spec/testdata/kubeadm.yaml", "examples/lifecycle", "examples/rollout", "examples/cluster-api", "examples/gke", "examples/maintenance", "examples/upgrade", "examples/gates", "spec/testdata/uncommon.yaml"}

var repository = os.DirFS("..")

// doc returns a manifest of five lines, the last of which is "spec: {body}".
func doc(kind Kind, name, body string) string {
	return "---\napiVersion: " + APIVersion + "\nkind: " + string(kind) + "\nmetadata: {name: " + name + "}\nspec: {" + body + "}\n"
}

var (
	eksCluster = doc(KindCluster, "c", "platform: eks, aws: {region: eu-west-1}")
	gkeCluster = doc(KindCluster, "c", "platform: gke, gcp: {project: example-dev, location: europe-west1}")
	ownCluster = doc(KindCluster, "c", "platform: kubeadm")
)

func folder(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func oneFile(text string) fs.FS { return folder(map[string]string{"a.yaml": text}) }

func mustLoad(t require.TestingT, fsys fs.FS, path string) *Source {
	source, err := Load(fsys, path)
	require.NoError(t, err)
	return source
}

func mustRender(t require.TestingT, source *Source) string {
	text, err := Render(source)
	require.NoError(t, err)
	return string(text)
}

func faultsOf(t *testing.T, fsys fs.FS, path string) Diagnostics {
	t.Helper()
	source, err := Load(fsys, path)
	var faults Diagnostics
	require.ErrorAs(t, err, &faults)
	require.Nil(t, source)
	return faults
}

func onlyFault(t *testing.T, fsys fs.FS, path string) string {
	t.Helper()
	faults := faultsOf(t, fsys, path)
	require.Len(t, faults, 1, faults.Error())
	return faults.Error()
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	if *update {
		require.NoError(t, os.WriteFile(name, []byte(got), 0o644))
	}
	want, err := os.ReadFile(name)
	require.NoError(t, err)
	require.Equal(t, string(want), got, "%s is out of date; run go test ./spec -update", name)
}
