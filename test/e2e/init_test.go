package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
)

func TestInitAdoptsALiveClusterWithAnEmptyPlan(t *testing.T) {
	r := newRig(t)
	emptyPlan := func(folder string) {
		assert.Contains(t, r.nodetide("init", folder).exits(0).stdout.String(), "The plan is empty.")
		r.nodetide("validate", folder).exits(0)
		assert.Empty(t, r.plan(folder, "--detailed-exitcode").Changes)
	}
	require.NoError(t, r.AddNode(r.ctx, sandbox.Machine{Name: "metal"}))
	emptyPlan("bare")
	assert.Empty(t, r.AWS.Calls(), "a cluster with no part in AWS")

	owned := map[string]string{"kubernetes.io/cluster/Shop": "owned"}
	r.addGroup(awssim.GroupSpec{Name: "web", Cluster: "Shop", Min: 1, Max: 3, Desired: 1})
	r.addGroup(awssim.GroupSpec{Name: "Web", Min: 1, Max: 3, Desired: 1})
	r.addGroup(awssim.GroupSpec{Name: "idle", Max: 3, Tags: owned})
	r.addGroup(awssim.GroupSpec{Name: "unrelated", Max: 3})
	r.addGroup(awssim.GroupSpec{Name: "stale", Min: 1, Max: 3, Desired: 1, Tags: owned})
	require.NoError(t, r.AWS.SetGroupImage("stale", "ami-0fedcba9876543210"))
	emptyPlan("shop")

	var groups []string
	for line := range strings.Lines(r.nodetide("render", "shop").exits(0).stdout.String()) {
		if name, ok := strings.CutPrefix(strings.TrimRight(line, "\n"), "  name: "); ok {
			groups = append(groups, name)
		}
	}
	assert.ElementsMatch(t, []string{"shop", "web", "web-2", "idle", "static-workers"}, groups)
	cluster, err := os.ReadFile(filepath.Join(r.source, "shop", "cluster.yaml"))
	require.NoError(t, err)
	assert.Regexp(t, `(?s)platform: eks\n  id: "?`+r.uid+`.*region: us-east-1\n +accountID: "\d{12}"\n +clusterName: Shop\n`, string(cluster))
	assert.Contains(t, r.nodetide("init", "shop").exits(1).stderr.String(), "overwrites nothing")
	said := r.nodetide("init", "again").exits(0).stdout.String()
	assert.Contains(t, said, "NodeGroup stale is commented out, since naming it would replace 1 machine")
	assert.Contains(t, said, "ignore_changes = [scaling_config]")
	assert.Contains(t, said, `key_prefixes = ["nodetide.dev/"]`)

	// What is offered validates once uncommented, and does what its comment says.
	for _, name := range []string{"node-groups.yaml", "lifecycle.yaml", "turndown.yaml"} {
		path := filepath.Join(r.source, "shop", name)
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, regexp.MustCompile(`(?m)^# (apiVersion:|kind:|metadata:|spec:|  )`).ReplaceAll(text, []byte("$1")), 0o600))
	}
	assert.Regexp(t, `replace .*stale`, r.nodetide("plan", "shop", "--at", "2027-03-03T12:00:00Z").exits(0).stdout.String())

	// One placeholder is enough to hold back a source that is otherwise right for this cluster.
	unfilled := manifest("NodeGroup", "new", "provider: autoScaling", "size: {min: 1, max: 1}", "subnets: [subnet-fill-me-in]", "template: {image: ami-01, instanceTypes: [t3.small]}")
	require.NoError(t, os.WriteFile(filepath.Join(r.source, "again", "new.yaml"), []byte(unfilled), 0o600))
	assert.Contains(t, r.nodetide("apply", "again", "--yes", "--bind").exits(1).stderr.String(), "still has placeholders")

	clusterWrites, cloudWrites := r.writes()
	assert.Empty(t, clusterWrites)
	assert.Zero(t, cloudWrites)
}
