package approval_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/approval"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan"
)

func formatOne(t *testing.T) *approval.File {
	text, err := os.ReadFile("testdata/format1.json")
	require.NoError(t, err)
	file, err := approval.Parse(text)
	require.NoError(t, err)
	return &file
}

// change returns a ready change. Its fields are pairs of a name and a target.
func change(id, group string, action report.Action, fields ...string) report.Change {
	parts := strings.Split(id, "/")
	c := report.Change{
		ID: id, Stage: report.Stage(parts[0]), Action: action, Object: report.Object{Kind: parts[2], Name: parts[3], Group: group},
		Why: "because", Outcome: report.Do("act"),
	}
	if parts[2] == "node" && action != report.Update {
		c.Impact.Nodes = 1
	}
	for i := 0; i < len(fields); i += 2 {
		c.Fields = append(c.Fields, report.Field{Name: fields[i], After: fields[i+1]})
	}
	return c
}

func planOf(changes ...report.Change) *plan.Plan {
	return &plan.Plan{Report: report.Report{Changes: changes}, Tasks: make([][]op.Task, len(changes))}
}

func TestAFileIsForOneClusterAndSource(t *testing.T) {
	const uid, digest = "5e0c1b52-7d0a-4f0e-9a57-3c1f6f2b8a10", "2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae"
	file := formatOne(t)
	assert.NoError(t, file.Matches(uid, digest))
	assert.ErrorContains(t, file.Matches("another", digest), `it is for cluster "dev"`)
	assert.ErrorContains(t, file.Matches(uid, "another"), "https://git.example/fleet at 9fceb02d0ae5")
}

func TestWhatIsNotASavedPlan(t *testing.T) {
	for text, want := range map[string]string{
		``:                              "not a saved plan",
		`{"version": 1, "changes": []}`: "not a saved plan",
		`{"kind": "SavedPlan"}`:         "not a saved plan",
		`{"kind": "SavedPlan", "format": 2, "changes": 7}`: "from a newer release",
		`{"kind": "SavedPlan", "format": 1, "changes": 7}`: "damaged",
	} {
		_, err := approval.Parse([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAFileHoldsNoOutcome(t *testing.T) {
	failed := change("loadBalancer/run/playbook/site", "", report.Update)
	failed.Outcome = report.Block("it printed hunter2")
	text, err := json.Marshal(approval.Save(planOf(failed), "uid", "digest"))
	require.NoError(t, err)
	assert.Contains(t, string(text), failed.ID)
	assert.NotContains(t, string(text), "hunter2")
}

func TestWhatAFileApproves(t *testing.T) {
	template := func(fields ...string) report.Change {
		return change("rollout/template/group/workers", "workers", report.Update, fields...)
	}
	stale := func(node, group string) report.Change {
		return change("rollout/stale/node/"+node, group, report.Replace)
	}
	shed := func(node string) report.Change { return change("rollout/resize/node/"+node, "spare", report.Remove) }
	requested, reading, failed := stale("b", "workers"), change("loadBalancer/dns/record/api", "", report.Create), change("rollout/failed/group/workers", "workers", report.Update)
	requested.Cause, reading.Outcome.State, failed.Outcome.State = report.ByRequest, report.Waiting, report.Blocked
	relaunched := planOf(stale("t", "theirs"))
	relaunched.Launches = map[string]string{"theirs": "theirs version 8"}

	for name, c := range map[string]struct {
		plan *plan.Plan
		// atStart and midway are parts of the refusals, and are empty for none.
		atStart, midway string
	}{
		"nothing":           {planOf(), "", ""},
		"what it showed":    {planOf(stale("a", "workers"), shed("s1"), template("template.image", "ami-2", "template.keyName", "ops")), "", ""},
		"another image":     {planOf(template("template.image", "ami-3", "template.keyName", "ops")), `becomes "ami-3", not "ami-2"`, `becomes "ami-3"`},
		"the old image":     {planOf(template("template.keyName", "ops")), `no longer becomes "ami-2"`, ""},
		"a rollback":        {planOf(failed, template("template.image", "ami-1")), `becomes "ami-1"`, ""},
		"one more behind":   {planOf(stale("a", "workers"), stale("b", "workers")), "replace node b", ""},
		"a roll by hand":    {planOf(requested), "replace node b", "replace node b"},
		"another group":     {planOf(stale("s2", "spare")), "replace node s2", "replace node s2"},
		"another to shed":   {planOf(shed("s2")), "", ""},
		"more to shed":      {planOf(shed("s1"), shed("s2")), "loses 2 nodes, not 1", "loses 2 nodes, not 1"},
		"a newer revision":  {relaunched, "launches theirs version 8", "launches theirs version 8"},
		"its surge":         {planOf(change("rollout/surge/group/workers", "workers", report.Update)), "", ""},
		"another's surge":   {planOf(change("rollout/surge/group/idle", "idle", report.Update)), "group idle", "group idle"},
		"an expiry":         {planOf(change("lifecycle/expired/node/b", "workers", report.Replace)), "node b", "node b"},
		"a night":           {planOf(change("turndown/sleep/Turndown/nights", "", report.Update)), "nights", "nights"},
		"drift in tags":     {planOf(change("rollout/tags/group/workers", "workers", report.Update)), "group workers", "group workers"},
		"targets following": {planOf(change("loadBalancer/configure/nginx/edge", "", report.Update)), "nginx edge", ""},
		"an endpoint move":  {planOf(change("loadBalancer/move/endpoint/api", "", report.Update)), "endpoint api", "endpoint api"},
		"a wait to be read": {planOf(reading), "record api", ""},
	} {
		t.Run(name, func(t *testing.T) {
			for _, check := range []struct {
				err  error
				want string
			}{{approval.NewGuard(formatOne(t)).Start(c.plan), c.atStart}, {approval.NewGuard(formatOne(t)).Continue(c.plan), c.midway}} {
				if check.want == "" {
					assert.NoError(t, check.err)
				} else {
					assert.ErrorContains(t, check.err, check.want)
				}
			}
		})
	}
}

func TestAProfileApprovesItsHopsInTemplatesAndNothingElseThere(t *testing.T) {
	file := approval.Save(planOf(change("latency/profile/latency/profile", "", report.Update)), "uid", "digest")
	hop := func(fields ...string) error {
		return approval.NewGuard(&file).Continue(planOf(
			change("rollout/stale/node/a", "workers", report.Replace), change("rollout/template/group/workers", "workers", report.Update, fields...)))
	}
	assert.NoError(t, hop("template.latency", "slow"))
	assert.ErrorContains(t, hop("template.latency", "slow", "template.image", "ami-3"), "ami-3")
	assert.ErrorContains(t, hop("launch", "version 3"), "replace node a")
}
