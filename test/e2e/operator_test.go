package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/tools"
)

func parsed[T any](p *process) (document T) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.stdout.String()), &document), p.stdout.String())
	return document
}

type failure struct {
	Error      string
	ExitStatus int
}

func (r *rig) groupLine(name string) report.GroupLine {
	r.t.Helper()
	lines := parsed[report.GroupList](r.nodetide("groups", "-o", "json").exits(0)).Groups
	at := slices.IndexFunc(lines, func(g report.GroupLine) bool { return g.Name == name })
	require.GreaterOrEqual(r.t, at, 0)
	return lines[at]
}

func TestAnOperatorSeesARolloutAndAbortsItWhilePausedAndOutsideTheWindows(t *testing.T) {
	r := newEKSRig(t)
	group := func(image string) string {
		return r.workers(2, "image: "+image, "rollout: {soak: 1h, onFailure: halt}")
	}
	assert.Contains(t, parsed[failure](r.nodetide("nodes", "-o", "json").exits(1)).Error, "no source has been in force")
	r.nodetide("status", "--detailed-exitcode").exits(3)
	r.write(r.cluster(), group(firstImage))
	r.nodetide("run")
	assert.Equal(t, report.Settled, parsed[report.Verdict](r.nodetide("wait", "-o", "json").exits(0)).Standing)
	r.nodetide("status", "--detailed-exitcode").exits(0)
	assert.Contains(t, r.nodetide("abort", "workers").exits(1).stderr.String(), "no rollout of group workers is under way")
	r.guarded("web", 2, 1)
	old := r.instances(alive)

	r.write(r.cluster(), group(secondImage))
	r.awaitStatus("the soak", says(report.Waiting, "the canary to stay healthy"))
	line := r.groupLine("workers")
	assert.Equal(t, []string{"rolling", "0 of 2"}, []string{line.State, line.Progress})
	assert.Equal(t, map[string]int{awssim.ImageName(firstImage): 2, awssim.ImageName(secondImage): 1}, line.Images)
	nodes := parsed[report.NodeList](r.nodetide("nodes", "-o", "json").exits(0)).Nodes
	canary := nodes[slices.IndexFunc(nodes, func(n report.Node) bool { return n.Image == secondImage })]
	assert.Equal(t, "v"+tools.ControlPlaneVersion(), canary.Kubelet)
	assert.Contains(t, canary.Why, "current template")
	stale := parsed[report.Answer](r.nodetide("why", old[0].ID, "-o", "json").exits(0)).Node
	assert.Equal(t, report.ByCommit, stale.Cause)
	r.nodetide("status", "--detailed-exitcode").exits(2)
	assert.Equal(t, 4, parsed[failure](r.nodetide("wait", "--timeout", "1s", "-o", "json").exits(4)).ExitStatus)

	r.write(r.cluster("disruption: {allow: [{start: 2020-01-01, end: 2020-01-02}]}"), group(secondImage))
	r.nodetide("pause", "--reason", "looking").exits(0)
	assert.Contains(t, r.nodetide("abort", "workers", "--reason", "errors rose", "-o", "json").exits(0).stdout.String(), "A pause still holds")
	r.awaitStatus("the group to launch the old image again", func(p report.Report) bool {
		rollout := p.Group("workers").Rollout
		return rollout != nil && rollout.Returning && !slices.ContainsFunc(p.Changes, func(c report.Change) bool { return c.Outcome.UnderWay() })
	})
	assert.Empty(t, r.instances(ended), "the pause holds")
	r.nodetide("resume").exits(0)
	assert.Contains(t, r.nodetide("wait").exits(3).stderr.String(), "errors rose")
	assert.Equal(t, old, r.instances(alive))
	assert.False(t, r.cordoned())

	gone := parsed[report.Answer](r.nodetide("why", canary.Name, "-o", "json").exits(0))
	assert.True(t, gone.Gone)
	assert.Contains(t, gone.Node.Why, "template that failed")
	var interventions []string
	for _, entry := range parsed[report.History](r.nodetide("status", "--history", "--since", "1h", "-o", "json").exits(0)).Entries {
		if entry.By != "" {
			interventions = append(interventions, strings.Fields(entry.What)[0])
		}
	}
	assert.Equal(t, []string{"pause", "abort", "resume"}, interventions)
	assert.Empty(t, parsed[report.History](r.nodetide("status", "--history", "--until", "1h", "-o", "json").exits(0)).Entries)
	assert.NotContains(t, r.nodetide("status", "--history", "--node", canary.Name).exits(0).stdout.String(), stale.Name)

	r.write(r.cluster(), lifecycle("expireAftr: 1d"))
	r.awaitStatus("the rejection", func(p report.Report) bool { return p.SourceProblem != nil })
	assert.Contains(t, r.nodetide("wait", "--revision", r.status().Plan.SourceProblem.Revision.ID).exits(3).stderr.String(), "expireAftr")
}

func TestRetirePromisesOnlyWhatWillHappen(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 2, Max: 4, Desired: 2})
	nodes := r.nodes()
	r.addGroup(awssim.GroupSpec{Name: "theirs", Min: 1, Max: 1, Desired: 1, Labels: map[string]string{"karpenter.sh/nodepool": "default"}})
	foreign := slices.DeleteFunc(r.nodes(), func(n corev1.Node) bool { return n.Labels["karpenter.sh/nodepool"] == "" })[0]
	r.kubectl("cordon", nodes[1].Name, nodes[0].Name)
	r.write(r.cluster("disruption: {maxUnavailable: 1, deny: [{start: 2020-01-01, end: 2099-01-01}]}"))
	r.nodetide("apply", "--yes").exits(0)

	assert.Contains(t, r.nodetide("retire", foreign.Name).exits(1).stderr.String(), "belongs to Karpenter")
	answer := parsed[report.Answer](r.nodetide("retire", nodes[1].Name, "--dry-run", "-o", "json").exits(0))
	assert.Contains(t, answer.Retirement, "2 Jan 2099")
	assert.Empty(t, r.status().Overrides)
	assert.Contains(t, r.nodetide("retire", nodes[1].Name, "--ignore-windows").exits(0).stdout.String(), "It is drained once a new node is Ready")
	assert.Contains(t, r.nodetide("status", "--history").exits(0).stdout.String(), "retire", "before any writer has seen it")
	r.nodetide("apply", "--yes").exits(0)
	assert.Nil(t, r.node(nodes[1].Name), "though two cordoned nodes are more than the budget")
}

func TestAPlanShowsWhatChangesLater(t *testing.T) {
	r := newRig(t)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 4, Max: 4, Desired: 4, Age: 10 * day})
	r.guarded("web", 2, 1)
	r.write(r.cluster(), lifecycle("expireAfter: 90d"))
	r.nodetide("apply", "--yes").exits(0)
	assert.Nil(t, r.plan().Later)

	soon := time.Now().UTC().Add(2 * day).Format(time.DateOnly)
	r.write(r.cluster("disruption: {maxUnavailable: 50%, allow: [{days: [Mon]}]}"), lifecycle("expireAfter: 20d"),
		manifest("Turndown", "nights", "nodeGroups: all", "sleep: [{start: "+soon+", end: "+soon+", repeat: weekly}]"))
	p := r.plan()
	require.Empty(t, p.Changes)
	assert.Equal(t, &report.BeforeAfter[int]{Before: 1, After: 2}, p.Later.Budget)
	assert.Equal(t, []report.Object{{Kind: "group", Name: "workers", Group: "workers"}, {Kind: "Deployment", Name: "shop/web"}}, p.Later.Sleeps)
	require.Len(t, p.Later.Expiries, 4)
	assert.WithinDuration(t, time.Now().Add(10*day), p.Later.Expiries[0].After, time.Hour)
	assert.Len(t, p.Later.Weeks, 2)
	assert.InDelta(t, 4*0.096*730/7, *p.Later.Saving.After, 1)
	comment := r.nodetide("plan", "-o", "markdown").exits(0).stdout.String()
	for _, text := range []string{"**Nothing changes now. Later: ", "expireAfter: 90d -> 20d", "not at all -> 00:00-24:00", "168 hours -> 24 hours"} {
		assert.Contains(t, comment, text)
	}
}
