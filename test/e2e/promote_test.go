//go:build alltools

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
)

const (
	imageParameter = "/images/latest"
	// There are what firstImage, secondImage and badImage are called in production's region.
	firstThere, secondThere, badThere = "ami-0e111111111111111", "ami-0e222222222222222", "ami-0ebadbadbadbadbad"
)

// waves is a repository on Gitea, with a cluster staging and a cluster production in another region.
type waves struct {
	*checkout
	staging, production *rig
	// cloud routes by the region that a request is signed for, and kubeconfig has the context staging.
	cloud, kubeconfig, page string
}

func newWaves(t *testing.T) *waves {
	w := &waves{staging: newRig(t), page: freeAddress(t), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	box := sandbox.New(t, sandbox.Options{AWS: awssim.Config{Region: "eu-central-1"}, NodeGracePeriod: 40 * time.Second})
	w.production = &rig{Sandbox: box, t: t, ctx: t.Context(), source: t.TempDir()}
	w.production.confine()
	w.checkout = newCheckout(w.staging)
	for i, id := range [][2]string{{firstImage, firstThere}, {secondImage, secondThere}, {badImage, badThere}} {
		name, made := fmt.Sprint("node-1.34-v", i+1), time.Now().Add(time.Duration(i-10)*day)
		w.staging.AWS.RegisterImage(awssim.Image{ID: id[0], Name: name, Created: made})
		w.production.AWS.RegisterImage(awssim.Image{ID: id[1], Name: name, Created: made})
	}
	east, central := w.staging.AWS.Handler(), w.production.AWS.Handler()
	cloud := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		map[bool]http.Handler{false: east, true: central}[strings.Contains(r.Header.Get("Authorization"), "/eu-central-1/")].ServeHTTP(reply, r)
	}))
	t.Cleanup(cloud.Close)
	config, err := clientcmd.LoadFromFile(w.reader)
	require.NoError(t, err)
	w.cloud, config.Contexts["staging"] = cloud.URL, config.Contexts[config.CurrentContext]
	require.NoError(t, clientcmd.WriteToFile(*config, w.kubeconfig))
	return w
}

func (w *waves) declare(r *rig, name, image, follows string, more ...string) {
	r.AWS.AddCluster(name)
	r.AWS.AddInstanceProfile("nodes", nodeRole)
	text := manifest("Cluster", name, "platform: eks", "aws: {region: "+r.AWS.Region()+"}") + "# Kept as it is.\n" +
		r.workers(2, "image: "+image, "rollout: {soak: 5s}", "follows: "+follows) + strings.Join(more, "")
	require.NoError(w.t, os.Mkdir(filepath.Join(w.r.source, name), 0o700))
	require.NoError(w.t, os.WriteFile(filepath.Join(w.r.source, name, "cluster.yaml"), []byte(text), 0o600))
}

func (w *waves) run(r *rig, args ...string) *process {
	cmd := r.command(append([]string{args[0], w.url + "/ada/fleet.git"}, args[1:]...)...)
	cmd.Env = append(cmd.Env, "NODETIDE_GIT_TOKEN="+w.token, "NODETIDE_INTERVAL=1s")
	if args[0] != "run" {
		cmd.Env = append(cmd.Env, "NODETIDE_FORGE_TOKEN="+w.token, "AWS_ENDPOINT_URL="+w.cloud, "KUBECONFIG="+w.kubeconfig)
	}
	return launch(w.t, cmd)
}

// promote returns production's promotion, and staging's.
func (w *waves) promote() (production, staging report.Promotion) {
	w.t.Helper()
	var result report.Promotions
	out := w.run(w.r, "promote", "--pull-request", "--forge=gitea", "--forge-url="+w.url+"/api/v1", "--forge-repo=ada/fleet", "-o", "json").exits(0).stdout.String()
	require.NoError(w.t, json.Unmarshal([]byte(out), &result))
	return result.Promotions[0], result.Promotions[1]
}

type pull struct {
	Number      int
	Title, Body string
	State       string
	Mergeable   bool
	Head        struct{ Sha string }
	Updated     string `json:"updated_at"`
}

// pulls are newest first.
func (w *waves) pulls() []pull {
	return ask[[]pull](w.gitea, http.MethodGet, "/repos/ada/fleet/pulls?state=all", nil)
}

func (w *waves) merge() {
	w.r.await("the merge", func(context.Context) error {
		_, err := w.try(http.MethodPost, fmt.Sprintf("/repos/ada/fleet/pulls/%d/merge", w.pulls()[0].Number), fields{"Do": "merge"})
		return err
	})
}

func (w *waves) awaitSoak(r *rig, image string, span time.Duration) {
	r.awaitStatus(image+" to soak", func(plan report.Report) bool {
		release := cmp.Or(plan.Group("workers"), &report.Group{}).Release
		return release != nil && release.Image == image && release.Paused == "" && release.InService(time.Now()) >= span
	})
}

func TestAnImageGoesThroughStagingToProduction(t *testing.T) {
	const after = 10 * time.Second
	w := newWaves(t)
	w.staging.AWS.SetParameter(imageParameter, firstImage)
	w.declare(w.staging, "staging", firstImage, "{image: 'ssm:"+imageParameter+"', after: 3d}", errorGate)
	w.declare(w.production, "production", firstThere, "{groups: [{cluster: staging, name: workers}], after: "+after.String()+"}")
	w.git("add", ".")
	w.git("commit", "--message", "Two clusters")
	w.git("push", "origin", "main")
	w.run(w.staging, "run", "--path=staging", "--bind", "--prometheus-url", w.staging.prometheus().URL)
	w.run(w.production, "run", "--path=production", "--bind", "--page-address", w.page)
	w.staging.await("staging's nodes", w.staging.NodesReady("pool=workers", 2))
	w.staging.guarded("web", 4, 2)
	w.awaitSoak(w.production, firstThere, 0)
	w.awaitSoak(w.staging, firstImage, after)
	production, staging := w.promote()
	require.Equal(t, []report.PromotionState{report.PromotionCurrent, report.PromotionCurrent}, []report.PromotionState{production.State, staging.State})

	w.staging.AWS.SetParameter(imageParameter, secondImage)
	w.promote()
	first := w.pulls()
	require.Len(t, first, 1)
	w.promote()
	assert.Equal(t, first[0].Head, w.pulls()[0].Head, "a second run pushes nothing")
	w.git("commit", "--allow-empty", "--message", "The base moves")
	w.git("push", "origin", "main")
	w.promote()
	w.r.until("the branch to be rebuilt", func() bool { return w.pulls()[0].Head != first[0].Head })
	w.merge()
	production, _ = w.promote()
	assert.Equal(t, report.PromotionWaiting, production.State, production.Detail)

	w.awaitSoak(w.staging, secondImage, after)
	production, _ = w.promote()
	require.Equal(t, secondThere, production.To, production.Detail)
	assert.Regexp(t, `staging/workers has run node-1.34-v2 since .*, now on 2 nodes: .* of the 10s needed; gates: checkout-errors`, w.pulls()[0].Body)
	w.merge()
	w.awaitSoak(w.production, secondThere, 0)
	w.git("pull", "origin", "main")
	assert.Equal(t, "1\t1\tproduction/cluster.yaml\n1\t1\tstaging/cluster.yaml", w.git("diff", "--numstat", w.git("rev-list", "--max-parents=0", "HEAD")))

	w.staging.AWS.SetParameter(imageParameter, badImage)
	w.promote()
	w.merge()
	w.staging.awaitStatus("the bad image to be rolled back", func(plan report.Report) bool {
		w.promote()
		return rolledBack(plan)
	})
	table := w.run(w.r, "fleet", "--cluster", "production=http://"+w.page).exits(0).stdout.String()
	t.Log(table)
	assert.Regexp(t, `production +[0-9a-f]{12} +1.34.\d +settled +workers: node-1.34-v2 +workers: waiting; the rollout of staging/workers failed`, table)
	assert.Regexp(t, `staging +[0-9a-f]{12} +1.34.\d +blocked`, table)
	assert.Regexp(t, `production +\? +\? +unknown`, w.run(w.r, "fleet").exits(0).stdout.String())
	assert.Len(t, w.pulls(), 3, "none for production")

	// A request that is closed stays so, and one whose image is recalled is withdrawn.
	w.staging.AWS.SetParameter(imageParameter, secondImage)
	w.promote()
	ask[fields](w.gitea, http.MethodPatch, "/repos/ada/fleet/pulls/4", fields{"state": "closed"})
	_, staging = w.promote()
	assert.Equal(t, report.PromotionDeclined, staging.State)
	w.staging.AWS.SetParameter(imageParameter, firstImage)
	w.promote()
	w.staging.AWS.SetParameter(imageParameter, badImage)
	_, staging = w.promote()
	assert.Contains(t, staging.Withdrawn, "/pulls/5")
	assert.Equal(t, "closed", w.pulls()[0].State)
}
