package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gitserver"
)

func TestAPlanIsPricedComparedSavedAndApplied(t *testing.T) {
	const parameter, secret = "/images/current", "hunter2"
	r := newEKSRig(t)
	r.AWS.SetParameter(parameter, firstImage)
	manifests := func(size int) string {
		return r.cluster() + r.workers(size, "image: 'ssm:"+parameter+"', imageUpdates: follow, userData: \"#!/bin/sh\\necho "+secret+"\"", "rollout: {soak: 1s}")
	}
	repo, err := gitserver.New(t.TempDir())
	require.NoError(t, err)
	commit := func(path, text string) string {
		hash, err := repo.Commit(map[string]string{path: text}, "Edit "+path)
		require.NoError(t, err)
		return hash
	}
	before, broken := commit("README", "fleet"), commit("dev/cluster.yaml", "kind: Nonsense")
	commit("dev/cluster.yaml", manifests(1))
	server, err := repo.StartHTTP(gitserver.HTTPOptions{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	checkout, file := t.TempDir(), filepath.Join(t.TempDir(), "plan.json")
	_, err = repo.Git("clone", "--depth=1", server.URL, checkout)
	require.NoError(t, err)
	r.source = filepath.Join(checkout, "dev")
	refused := func(why string) {
		t.Helper()
		cluster, cloud := r.writes()
		assert.Contains(t, r.nodetide("apply", "--plan", file).exits(1).stderr.String(), why)
		clusterNow, cloudNow := r.writes()
		assert.Len(t, clusterNow, len(cluster))
		assert.Equal(t, cloud, cloudNow)
	}

	assert.Contains(t, r.nodetide("plan", "--out", file).exits(0).stdout.String(), "Monthly cost: +$73.58")
	saved, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.NotContains(t, string(saved), secret)
	r.AWS.SetParameter(parameter, secondImage)
	refused(`template.image becomes "` + secondImage)
	r.AWS.SetParameter(parameter, firstImage)
	r.nodetide("apply", "--plan", file).exits(0)
	r.await("the node", r.NodesReady("", 1))

	r.write(manifests(2))
	refused("the source differs")
	r.AWS.SetParameter(parameter, secondImage)
	request := r.plan("--base", "HEAD")
	assert.False(t, change(t, request, "rollout/size/group/workers").Preexisting)
	assert.True(t, change(t, request, "rollout/template/group/workers").Preexisting)
	assert.InDelta(t, 73.59, *request.Forecast.Cost.Change, 0.011)
	assert.Equal(t, 1, r.AWS.Counts()["GetProducts"], "the price is cached")
	caused, already, _ := strings.Cut(r.nodetide("plan", "--base", "main", "--out", file).exits(0).stdout.String(), "Already needed at main")
	assert.Contains(t, caused, "max: 1 -> 2")
	assert.Contains(t, already, "template.image")

	assert.Contains(t, r.nodetide("plan", "--base", "HEAD~1").exits(1).stderr.String(), "merge base")

	_, err = repo.Git("push", "origin", broken+":refs/heads/old")
	require.NoError(t, err)
	const refspec = "old:refs/remotes/origin/old"
	assert.Contains(t, r.nodetide("plan", "--base", "old").exits(1).stderr.String(), "run `git fetch origin "+refspec+"`")
	_, err = repo.Git("-C", checkout, "fetch", "origin", refspec)
	require.NoError(t, err)
	assert.Contains(t, r.plan("--base", "old").Base.Problem, "it does not validate")
	assert.Equal(t, "it does not have dev", r.plan(server.URL, "--path", "dev", "--base", before).Base.Problem)

	// The parameter moves again as soon as the run has made its first write.
	r.AWS.OnWrite(func(awssim.Call) { r.AWS.SetParameter(parameter, badImage) })
	assert.Contains(t, r.nodetide("apply", "--plan", file).exits(1).stderr.String(), "None of that was started")
	assert.Empty(t, r.instances(func(i awssim.Instance) bool { return i.Image == badImage || ended(i) }))
}
