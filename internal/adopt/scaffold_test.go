package adopt_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/adopt"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

var errAsked = errors.New("AWS was asked")

func TestTheRegionComesFromTheCluster(t *testing.T) {
	on := func(id string) world.Cluster { return world.Cluster{Nodes: []*world.Node{{ProviderID: id}}} }
	for want, site := range map[string]adopt.Site{
		"eu-west-1":     {Cluster: on("aws:///eu-west-1b/i-0a")},
		"us-west-2":     {Cluster: on("aws:///us-west-2-lax-1a/i-0a")},
		"us-gov-east-1": {Cluster: on("aws:///us-gov-east-1a/i-0a")},
		"ap-south-1":    {KubeconfigName: "arn:aws:eks:ap-south-1:111122223333:cluster/shop"},
		"sa-east-1":     {KubeconfigName: "shop.sa-east-1.eksctl.io"},
		"eu-north-1":    {Cluster: on("aws:///eu-west-1b/i-0a"), Region: "eu-north-1"},
		"":              {Platform: spec.PlatformEKS},
	} {
		_, err := adopt.Look(t.Context(), site, func(_ context.Context, place world.Site) (adopt.Cloud, error) {
			assert.Equal(t, want, place.Region)
			return nil, errAsked
		})
		assert.ErrorIs(t, err, errAsked)
	}
}

func TestAClusterWithNoAWS(t *testing.T) {
	control := &world.Node{Name: "c", Labels: map[string]string{"node-role.kubernetes.io/control-plane": ""}}
	worker := &world.Node{Name: "w", ProviderID: "metal://w"}
	site := adopt.Site{Platform: spec.PlatformKubeadm, KubeconfigName: "Factory #2", Cluster: world.Cluster{UID: "1234", Nodes: []*world.Node{control, worker}}}
	survey, err := adopt.Look(t.Context(), site, func(context.Context, world.Site) (adopt.Cloud, error) { return nil, errAsked })
	require.NoError(t, err)
	scaffold, folder := survey.Scaffold(), t.TempDir()
	assert.Empty(t, scaffold.Terraform)

	taken := filepath.Join(folder, "turndown.yaml")
	require.NoError(t, os.WriteFile(taken, nil, 0o600))
	_, err = scaffold.Write(folder)
	require.ErrorContains(t, err, "overwrites nothing")
	assert.NoFileExists(t, filepath.Join(folder, "cluster.yaml"))
	require.NoError(t, os.Remove(taken))

	paths, err := scaffold.Write(folder)
	require.NoError(t, err)
	source, err := spec.Load(os.DirFS(folder), ".")
	require.NoError(t, err)
	assert.Equal(t, "factory-2", source.Cluster.Metadata.Name)
	assert.Equal(t, "1234", source.Cluster.Spec.ID)
	assert.Nil(t, source.Cluster.Spec.AWS)
	require.Len(t, source.Documents(), 3)
	for i, node := range []*world.Node{control, worker} {
		assert.True(t, source.NodeGroups[i].Spec.NodeSelector.Matches(node.Labels))
		assert.False(t, source.NodeGroups[1-i].Spec.NodeSelector.Matches(node.Labels))
	}

	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.FileExists(t, filepath.Join(folder, string(regexp.MustCompile(`\$schema=(.*)`).FindSubmatch(text)[1])))
		require.NoError(t, os.WriteFile(path, regexp.MustCompile(`(?m)^( *)# (apiVersion:|kind:|metadata:|spec:|allow:|  )`).ReplaceAll(text, []byte("$1$2")), 0o600))
	}
	source, err = spec.Load(os.DirFS(folder), ".")
	require.NoError(t, err)
	assert.Len(t, source.Documents(), 5)
	assert.Len(t, source.Cluster.Spec.Disruption.Allow, 1)
}
