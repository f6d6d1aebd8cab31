package aws

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/spec"
)

// The golden file has no flag to rewrite it: a line that changes there replaces users' nodes when they upgrade.
func TestFingerprintsNeverChange(t *testing.T) {
	source, err := spec.Load(os.DirFS("testdata"), "source")
	require.NoError(t, err)
	var got string
	for _, group := range source.NodeGroups {
		build := buildOf(&group.Spec.Template, group.Spec.Provider == spec.ProviderEKSManaged)
		got += group.Metadata.Name + " " + build.Fingerprint + "\n"
		for _, field := range differences("  ", nil, build.Fields) {
			got += field.Name + ": " + field.After + "\n"
		}
	}
	want, err := os.ReadFile("testdata/builds.txt")
	require.NoError(t, err)
	assert.Equal(t, string(want), got)
}
