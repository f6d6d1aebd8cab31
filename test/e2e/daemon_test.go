package e2e

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

const gitToken = "a-token-for-tests"

// remote is a Git repository behind HTTPS.
type remote struct {
	*gitserver.HTTPServer
	t    *testing.T
	repo *gitserver.Repo
}

func newRemote(t *testing.T) *remote {
	repo, err := gitserver.New(t.TempDir())
	require.NoError(t, err)
	server, err := repo.StartHTTP(gitserver.HTTPOptions{TLS: true, Token: gitToken})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return &remote{server, t, repo}
}

func (g *remote) push(message string, manifests ...string) string {
	commit, err := g.repo.Commit(map[string]string{"clusters/dev/cluster.yaml": strings.Join(manifests, "")}, message)
	require.NoError(g.t, err)
	return commit
}

func (g *remote) daemon(r *rig) *process {
	return r.nodetide("run", g.URL, "--path", "clusters/dev", "--git-ca-file", g.CAFile, "--interval", "500ms", "--git-timeout", "5s")
}

// pageDaemon follows the repository, and returns the URL of its page.
func pageDaemon(r *rig, g *remote, more ...string) (*process, string) {
	daemon := r.nodetide(append([]string{"run", g.URL, "--path", "clusters/dev", "--git-ca-file", g.CAFile, "--interval", "500ms", "--page-address", "127.0.0.1:0"}, more...)...)
	listening := regexp.MustCompile(`server=page address=(\S+)\n`)
	r.until("the page to listen", func() bool { return listening.MatchString(daemon.stderr.String()) })
	return daemon, "http://" + listening.FindStringSubmatch(daemon.stderr.String())[1] + "/"
}

func settledAt(commit string) func(report.Report) bool {
	return func(r report.Report) bool { return r.Revision.ID == commit && settled(r) }
}

func TestACommitRetiresNodes(t *testing.T) {
	r, git := newRig(t), newRemote(t)
	targets := r.AWS.AddTargetGroup(awssim.TargetGroupSpec{Name: "web", DeregistrationDelay: 2 * time.Second})
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 3, Desired: 3, Age: 20 * day, TargetGroups: []string{targets}})
	r.guarded("web", 6, 5)
	old := r.instances(alive)
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})

	first := git.push("Expire nodes after a month", r.cluster(), lifecycle("expireAfter: 30d"))
	daemon := git.daemon(r)
	r.awaitStatus("the first commit", settledAt(first))
	require.Empty(t, r.AWS.Writes(), "nothing is due yet")

	second := git.push("Expire nodes after a week", r.cluster(), lifecycle("expireAfter: 7d"))
	r.until("the second drain", func() bool {
		return len(r.instances(ended)) == 1 && len(r.nodes()) == 4 && watcher.Evictions("shop", "web") > 2
	})
	daemon.stop(syscall.SIGKILL)
	require.Less(t, len(r.instances(ended)), 3, "the kill must come midway")

	daemon = git.daemon(r)
	r.awaitStatus("the second commit", settledAt(second))
	r.await("three nodes", r.NodesReady("", 3))
	r.await("the Deployment", r.DeploymentReady("shop", "web"))
	for _, instance := range old {
		assert.Nil(t, r.node(sandbox.NodeName(instance)))
	}
	assert.Len(t, r.instances(ended), 3, "no machine is replaced twice")
	assert.Equal(t, [3]int{1, 3, 3}, r.size("workers"))
	assert.Empty(t, watcher.Leftovers())
	assert.Subset(t, r.eventReasons(), []string{"GroupResized", "Cordoned", "Deregistered", "Evicted", "Terminating"})

	broken := git.push("Mistype a field", r.cluster(), lifecycle("expireAftr: 1s"))
	rejected := func(s report.Report) bool {
		return s.SourceProblem != nil && s.SourceProblem.Revision != nil && s.SourceProblem.Revision.ID == broken
	}
	r.awaitStatus("the broken commit to be reported", rejected)
	text := r.nodetide("status").exits(0).stdout.String()
	assert.Regexp(t, "In force .* at "+second[:12], text)
	assert.Regexp(t, "Rejected .* at "+broken[:12], text)
	assert.Regexp(t, `clusters/dev/cluster.yaml:14:3: .*"expireAftr".*"expireAfter"`, text)
	assert.Contains(t, r.eventReasons(), "SourceRejected")

	// With Git silent, a new daemon has only the stored source, and still enforces it.
	assert.Zero(t, daemon.stop(syscall.SIGTERM))
	git.SetMode(gitserver.Silent)
	watcher.AsOthers(func() {
		r.addGroup(awssim.GroupSpec{Name: "late", Min: 1, Max: 1, Desired: 1, Age: 10 * day, Zones: r.AWS.Zones()[:1]})
	})
	daemon = git.daemon(r)
	r.until("the stored source to retire a node", func() bool { return len(r.instances(ended)) == 4 })
	r.awaitStatus("the outage to be reported", func(s report.Report) bool {
		return settledAt(second)(s) && s.SourceProblem != nil && s.SourceProblem.Revision == nil
	})
	assert.NotContains(t, daemon.stderr.String(), gitToken)
}

func TestSettledDaemonAndPlanWriteNothing(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 5, Desired: 2, Age: 20 * day})
	r.write(r.cluster(), lifecycle("expireAfter: 7d", "onNodeDelete: terminate"))

	r.nodetide("plan", "--detailed-exitcode").exits(2)
	dry := r.nodetide("run", "--dry-run")
	r.until("the dry run's report", func() bool { return strings.Contains(dry.stderr.String(), "lifecycle/expired/node/") })
	assert.Zero(t, dry.stop(syscall.SIGTERM))
	all, err := r.Writes("nodetide")
	require.NoError(t, err)
	assert.Empty(t, all)
	assert.Empty(t, r.AWS.Writes())

	r.write(r.cluster(), lifecycle("expireAfter: 30d", "onNodeDelete: terminate"))
	daemon := r.nodetide("run", "--interval", "1h")
	r.awaitStatus("the daemon to settle", settled)
	r.nodetide("plan", "--detailed-exitcode").exits(0)
	assert.Equal(t, 2, r.plan("--at", time.Now().Add(11*day).Format(time.RFC3339)).Summary.Waiting, "both nodes have expired by then")

	before, _ := r.writes()
	reads := r.AWS.Counts()["DescribeAutoScalingGroups"]
	r.guarded("web", 3, 2)
	r.until("two idle reads of the cloud", func() bool { return r.AWS.Counts()["DescribeAutoScalingGroups"] >= reads+2 })
	after, cloudWrites := r.writes()
	assert.Equal(t, before, after)
	assert.Zero(t, cloudWrites)

	// The poll is an hour away, so only the watch on the folder can bring this.
	r.write(r.cluster())
	r.until("the finalizers to go with their policy", func() bool { return len(r.nodes()[0].Finalizers)+len(r.nodes()[1].Finalizers) == 0 })
	assert.Zero(t, daemon.stop(syscall.SIGTERM))
	assert.Empty(t, r.status().Writer, "a daemon that stops releases the Lease")
}

func TestInterventions(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Cluster: "dev", Min: 2, Max: 4, Desired: 2, Zones: r.AWS.Zones()[:1]})
	r.guarded("web", 2, 1)
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1)})
	victim := r.nodes()[0].Name
	r.write(r.cluster(`disruption: {allow: [{start: 2099-01-01, end: 2099-01-02}]}`))
	daemon := r.nodetide("run")
	r.awaitStatus("the daemon to settle", settled)

	assert.Contains(t, r.nodetide("retire", "nope").exits(1).stderr.String(), `no node "nope"`)
	assert.Contains(t, r.nodetide("pause", "--group", "wrokers").exits(1).stderr.String(), "the groups are workers")
	r.nodetide("retire", victim, "--reason", "bad disk").exits(0)
	r.awaitStatus("the window to be awaited", says(report.Waiting, "a disruption window"))

	r.nodetide("pause", "--group", "workers", "--reason", "incident").exits(0)
	r.nodetide("retire", victim, "--ignore-windows", "--reason", "bad disk").exits(0)
	r.awaitStatus("the pause", says(report.Waiting, "paused"))
	assert.Regexp(t, `(?s)pause of group workers.*incident.*retirement of node.*bad disk`, r.nodetide("plan").exits(0).stdout.String())
	assert.Empty(t, r.AWS.Writes())

	assert.Regexp(t, "daemon/.* holds the Lease", r.nodetide("apply", "--yes").exits(1).stderr.String())
	assert.Regexp(t, "daemon/.* holds the Lease", r.nodetide("uninstall", "--yes").exits(1).stderr.String())
	r.nodetide("apply", "--yes", "--take-over", "--detailed-exitcode").exits(2)
	assert.Contains(t, daemon.stderr.String(), "standing by")
	assert.Empty(t, r.status().Writer)

	r.nodetide("resume").exits(0)
	r.until("the node to go", func() bool { return r.node(victim) == nil })
	r.awaitStatus("the daemon to settle", settled)
	assert.Equal(t, [3]int{2, 4, 2}, r.size("workers"))
	assert.Empty(t, watcher.Leftovers())
	assert.Empty(t, r.status().Overrides)
}

func TestANewLeaderNeverGoesBackToTheCommitThatItLastRead(t *testing.T) {
	r, git := newRig(t), newRemote(t)
	older := git.push("Expire nodes after a day", r.cluster(), lifecycle("expireAfter: 1d"))
	leader := git.daemon(r)
	r.awaitStatus("the first commit", settledAt(older))
	follower := startReplica(t, r.command("run", git.URL, "--path", "clusters/dev", "--git-ca-file", git.CAFile, "--interval", "1h"))
	r.until("the follower to read it", func() bool { return follower.samples()["nodetide_source_last_read_timestamp_seconds"] > 0 })
	revert := git.push("Expire no node after all", r.cluster())
	r.awaitStatus("the revert", settledAt(revert))

	require.Zero(t, leader.stop(syscall.SIGTERM))
	r.until("the follower to put a source in force", func() bool { return strings.Contains(follower.stderr.String(), "source in force") })
	assert.Contains(t, follower.stderr.String(), "revision="+revert[:12])
	assert.NotContains(t, follower.stderr.String(), older[:12])
}

func TestASourceTooLargeToStoreIsRejected(t *testing.T) {
	r := newRig(t)
	r.write(r.cluster())
	r.nodetide("apply", "--yes").exits(0)
	good, manifests := r.status().Plan.Revision, []string{r.cluster()}
	for i := range 40 {
		noise := make([]byte, 32<<10)
		_, _ = rand.Read(noise)
		metadata := fmt.Sprintf("n%d, annotations: {noise: x%x}", i, noise)
		manifests = append(manifests, manifest("NodeGroup", metadata, "provider: static", fmt.Sprintf("nodeSelector: {matchLabels: {pool: n%d}}", i)))
	}
	r.write(manifests...)
	assert.Contains(t, r.nodetide("apply", "--yes").exits(1).stderr.String(), "too large to store")
	r.nodetide("run")
	r.awaitStatus("the rejection", func(s report.Report) bool {
		return s.Revision == good && s.SourceProblem != nil && strings.Contains(s.SourceProblem.Faults[0], "a Secret holds 1024")
	})
}
