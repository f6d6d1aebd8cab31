//go:build alltools

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodetide/nodetide/test/iam"
	"github.com/nodetide/nodetide/test/invariant"
)

const fleet = "/repos/ada/fleet"

// checkout is a clone of ada/fleet, in which a person commits and CI plans.
type checkout struct {
	*gitea
	r *rig
	// reader is a kubeconfig with no rights but those of deploy/ci/rbac.yaml.
	reader string
}

func newCheckout(r *rig) *checkout {
	c := &checkout{gitea: startGitea(r), r: r, reader: filepath.Join(r.t.TempDir(), "kubeconfig")}
	ask[fields](c.gitea, http.MethodPost, "/user/repos", fields{"name": "fleet", "private": true, "default_branch": "main"})
	c.git("init", "--initial-branch", "main")
	c.git("remote", "add", "origin", c.url+"/ada/fleet.git")

	r.kubectl("apply", "-f", "../../deploy/ci/rbac.yaml")
	config, err := clientcmd.Load([]byte(r.kubectl("config", "view", "--raw", "--flatten")))
	require.NoError(r.t, err)
	for _, login := range config.AuthInfos {
		login.Impersonate, login.ImpersonateGroups = "ci", []string{"nodetide-plan"}
	}
	require.NoError(r.t, clientcmd.WriteToFile(*config, c.reader))
	return c
}

func (c *checkout) git(args ...string) string {
	c.t.Helper()
	settings := []string{"-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "http.extraHeader=Authorization: token " + c.token}
	cmd := exec.Command("git", append(settings, args...)...)
	cmd.Dir, cmd.Env = c.r.source, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	require.NoError(c.t, err, "git %v: %s", args, out)
	return strings.TrimSpace(string(out))
}

func (c *checkout) push(branch string, manifests ...string) string {
	c.r.write(manifests...)
	c.git("add", ".")
	c.git("commit", "--message", "Change the workers")
	c.git("push", "origin", "HEAD:refs/heads/"+branch)
	c.r.until("Gitea to take in the first push", func() bool { return !ask[struct{ Empty bool }](c.gitea, http.MethodGet, fleet, nil).Empty })
	return c.git("rev-parse", "HEAD")
}

type comment struct {
	ID   int
	Body string
}

// job plans as Gitea Actions would for request 1, and returns the request's only comment.
func (c *checkout) job(head string, status int, args ...string) comment {
	c.t.Helper()
	event := filepath.Join(c.t.TempDir(), "event.json")
	require.NoError(c.t, os.WriteFile(event, fmt.Appendf(nil, `{"pull_request": {"number": 1, "head": {"sha": %q}}}`, head), 0o600))
	cmd := c.r.command(append([]string{"plan", "--comment", "--kubeconfig", c.reader}, args...)...)
	cmd.Env = append(cmd.Env, "GITEA_ACTIONS=true", "GITHUB_SERVER_URL="+c.url, "GITHUB_REPOSITORY=ada/fleet", "GITHUB_EVENT_PATH="+event, "GITEA_TOKEN="+c.token)
	p := launch(c.t, cmd).exits(status)
	assert.NotContains(c.t, p.stdout.String()+p.stderr.String(), c.token)
	assert.NotContains(c.t, p.stdout.String()+p.stderr.String(), "forbidden")
	comments := ask[[]comment](c.gitea, http.MethodGet, fleet+"/issues/1/comments", nil)
	require.Len(c.t, comments, 1)
	assert.Contains(c.t, comments[0].Body, "For commit `"+head[:12])
	return comments[0]
}

// marks lists a commit's statuses in the order in which they were set.
func (c *checkout) marks(commit string) (marks []string) {
	type status struct {
		ID              int
		Context, Status string
	}
	statuses := ask[[]status](c.gitea, http.MethodGet, fleet+"/statuses/"+commit, nil)
	slices.SortFunc(statuses, func(a, b status) int { return a.ID - b.ID })
	for _, s := range statuses {
		marks = append(marks, s.Context+" "+s.Status)
	}
	return marks
}

func TestAPullRequestShowsWhatItsMergeDoes(t *testing.T) {
	const secret = "join-secret-1234"
	r := newEKSRig(t)
	c := newCheckout(r)
	source := func(template string) []string {
		return []string{r.cluster("disruption: {maxUnavailable: 1}"), r.workers(2, template, "rollout: {maxSurge: 2, soak: 1s}")}
	}
	c.push("main", source("image: "+firstImage)...)
	r.nodetide("apply", "--yes").exits(0)
	r.await("two nodes", r.NodesReady("pool=workers", 2))
	r.guarded("web", 4, 2)
	r.guarded("cart", 1, 0)
	watcher, writes, calls := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)}), len(r.AWS.Writes()), len(r.AWS.Calls())

	head := c.push("image", source("image: "+badImage+", userData: 'echo "+secret+"'")...)
	ask[fields](c.gitea, http.MethodPost, fleet+"/pulls", fields{"title": "Take the new image", "head": "image", "base": "main"})
	first := c.job(head, 0)
	assert.Contains(t, first.Body, firstImage+" -> "+badImage)
	assert.Contains(t, first.Body, "Deployment shop/web")
	assert.Contains(t, first.Body, "template.userData")
	assert.NotContains(t, first.Body, secret)
	assert.Equal(t, []string{"nodetide/plan/dev success"}, c.marks(head))

	head = c.push("image", source(`"<b>#1</b>": 1`)...)
	broken := c.job(head, 1)
	page, err := c.try(http.MethodPost, fleet+"/markdown", fields{"Text": broken.Body, "Mode": "comment"})
	require.NoError(t, err)
	assert.Contains(t, string(page), "&lt;b&gt;#1&lt;/b&gt;", "Gitea draws neither a tag nor a link")
	assert.Equal(t, []string{"nodetide/plan/dev failure"}, c.marks(head))

	head = c.push("image", source("image: "+secondImage)...)
	last := c.job(head, 0, "--base", "origin/main")
	t.Log("\n" + last.Body)
	assert.Equal(t, []int{first.ID, first.ID}, []int{broken.ID, last.ID})
	assert.Contains(t, last.Body, firstImage+" -> "+secondImage)
	assert.Len(t, r.AWS.Writes(), writes)
	for _, call := range r.AWS.Calls()[calls:] {
		assert.Contains(t, iam.Actions(t, iam.Plan), string(call.Service)+":"+call.Operation)
	}

	// The merge is refused until Gitea has checked for conflicts.
	r.await("the merge", func(context.Context) error {
		_, err := c.try(http.MethodPost, fleet+"/pulls/1/merge", fields{"Do": "merge"})
		return err
	})
	merged := strings.Fields(c.git("ls-remote", "origin", "refs/heads/main"))[0]
	cmd := r.command("run", c.url+"/ada/fleet.git", "--forge", "gitea", "--forge-url", c.url+"/api/v1", "--forge-repo", "ada/fleet")
	cmd.Args = append(cmd.Args, r.hookFlags()...)
	cmd.Env = append(cmd.Env, "NODETIDE_GIT_TOKEN="+c.token, "NODETIDE_FORGE_TOKEN="+c.token)
	daemon := launch(t, cmd)
	r.until("the daemon to mark the commit", func() bool { return strings.Contains(daemon.stderr.String(), "state=success") })
	assert.Equal(t, []string{"nodetide/apply pending", "nodetide/apply success"}, c.marks(merged))
	assert.NotContains(t, daemon.stderr.String(), c.token)

	assert.Len(t, r.instances(running(secondImage)), 2)
	web, cart := watcher.Evictions("shop", "web"), watcher.Evictions("shop", "cart")
	assert.Contains(t, last.Body, fmt.Sprintf("%d nodes replaced; %d pods moved", len(r.instances(ended)), web+cart))
	assert.Contains(t, last.Body, fmt.Sprintf("Deployment shop/web: %d of 4", web))

	hook := fields{"url": r.hookURL(daemon), "content_type": "json", "secret": hookSecret}
	ask[fields](c.gitea, http.MethodPost, fleet+"/hooks", fields{"type": "gitea", "active": true, "events": []string{"push"}, "config": hook})
	c.git("pull", "--ff-only", "origin", "main")
	r.awaitInForce(daemon, c.push("main", append(source("image: "+secondImage), "# Heard of by webhook.\n")...))
}
