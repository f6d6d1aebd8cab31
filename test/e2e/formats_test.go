package e2e

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/test/awssim"
)

// newerFormat has nothing in common with today's but its version.
const newerFormat = `{"version":99,"data":"unheard of"}`

func TestStateOfAnEarlierReleaseOpensAndOfANewerOneIsLeftUntouched(t *testing.T) {
	r := newRig(t)
	r.openEarlierObjects("../formats/v1/mid-rollout")

	// The finalizer is work that every writer would start at once.
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 1, Desired: 1})
	r.await("the node", r.NodesReady("", 1))
	r.write(r.cluster(), lifecycle("onNodeDelete: terminate"))
	saved := filepath.Join(t.TempDir(), "plan.json")
	r.nodetide("plan", "--out", saved).exits(0)
	uninstall := []string{"uninstall", "--yes"}
	writers := [][]string{{"run"}, {"apply", "--yes", "--take-over"}, {"apply", "--plan", saved}, uninstall}

	plain, packed := "--from-literal=data.json="+newerFormat, "--from-file=data.json.gz="+r.packed(newerFormat)
	for _, part := range []struct {
		kind, name, content string
		// others are the further commands that read it.
		others [][]string
	}{
		{"configmap", "nodetide-state", plain, [][]string{{"pause"}, {"wake", "--for", "1h"}, {"plan"}}},
		{"configmap", "nodetide-overrides", plain, [][]string{{"pause"}, {"resume"}}},
		{"configmap", "nodetide-status", plain, [][]string{{"pause"}}},
		{"configmap", "nodetide-history", packed, [][]string{{"pause"}}},
		{"secret generic", "nodetide-source", packed, nil},
	} {
		kind := strings.Fields(part.kind)
		r.kubectl(append(append([]string{"create"}, kind...), part.name, "-n", "kube-system", part.content)...)
		r.refusesNewer(part.name, append(part.others, writers...)...)
		r.kubectl("delete", kind[0], part.name, "-n", "kube-system")
	}

	text, err := os.ReadFile(saved)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(saved, bytes.Replace(text, []byte(`"format": `), []byte(`"format": 9`), 1), 0o600))
	r.refusesNewer(saved, []string{"apply", "--plan", saved})

	node := r.nodes()[0].Name
	r.kubectl("annotate", "node", node, state.MarksAnnotation+"="+newerFormat)
	r.refusesNewer(node, uninstall)
	assert.Contains(t, r.nodetide("apply", "--yes").exits(0).stdout.String(), "newer release")
	assert.Equal(t, newerFormat, r.node(node).Annotations[state.MarksAnnotation]) //nolint:testifylint // Untouched means the very bytes.
	assert.Empty(t, r.node(node).Finalizers)
}

// refusesNewer runs commands that must each name what is newer, and write nothing.
func (r *rig) refusesNewer(what string, commands ...[]string) {
	r.t.Helper()
	for _, args := range commands {
		complaint := r.nodetide(args...).exits(1).stderr.String()
		assert.Contains(r.t, complaint, "newer release", args)
		assert.Contains(r.t, complaint, what, args)
	}
	writes, cloudWrites := r.writes()
	require.Empty(r.t, writes, what)
	require.Zero(r.t, cloudWrites, what)
}

func (r *rig) packed(text string) (file string) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write([]byte(text))
	require.NoError(r.t, err)
	require.NoError(r.t, writer.Close())
	file = filepath.Join(r.t.TempDir(), "packed")
	require.NoError(r.t, os.WriteFile(file, packed.Bytes(), 0o600))
	return file
}

// openEarlierObjects reads the ConfigMaps and the Secret in which a release stored a folder's fixtures, plain and packed.
func (r *rig) openEarlierObjects(folder string) {
	objects := filepath.Join(folder, "objects.json")
	require.FileExists(r.t, objects)
	r.kubectl("create", "--validate=false", "-f", objects)
	client, err := kube.Connect(r.ctx, kube.Options{Kubeconfig: r.kubeconfigs[maintainer], UserAgent: "test"})
	require.NoError(r.t, err)
	record, _, err := client.LoadRecord(r.ctx)
	require.NoError(r.t, err)
	for name, opened := range map[string][]byte{
		"record":    state.Encode(record),
		"overrides": encoded(client.LoadOverrides(r.ctx)),
		"status":    encoded(client.LoadStatus(r.ctx)),
		"history":   encoded(client.LoadHistory(r.ctx)),
		"source":    encoded(client.LoadSource(r.ctx)),
	} {
		want, err := os.ReadFile(filepath.Join(folder, name+".json"))
		require.NoError(r.t, err)
		// A later release writes its own version back.
		version := regexp.MustCompile(`\A\{\s*"version":\s*\d+,`)
		assert.JSONEq(r.t, version.ReplaceAllString(string(want), "{"), version.ReplaceAllString(string(opened), "{"), name)
	}
	assert.Contains(r.t, r.nodetide("status", "--history").exits(0).stdout.String(), "launch template")
	r.kubectl("delete", "-f", objects)
}

func encoded[T state.Stored](value T, err error) []byte {
	if err != nil {
		return []byte(err.Error())
	}
	return state.Encode(value)
}
