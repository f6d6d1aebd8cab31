package balancer

import (
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider/aws"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

const playbookManifests = `
apiVersion: nodetide.dev/v1alpha1
kind: Cluster
metadata: {name: dev}
spec: {platform: kubeadm}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: workers}
spec: {provider: static, nodeSelector: {matchLabels: {pool: workers}}}
---
apiVersion: nodetide.dev/v1alpha1
kind: LoadBalancer
metadata: {name: edge}
spec:
  provider: nginx
  nginx: {hosts: [192.0.2.1]}
  roles: [{name: web, port: 80, nodeGroups: [workers]}]
  playbooks:
  - {path: plays/first.yaml, retries: 1}
  - {path: plays/second.yaml}
  - {path: plays/moved.yaml, after: endpointMove}
`

// playhouse plans the playbooks of a balancer that its provider has nothing to say about.
type playhouse struct {
	*testing.T
	source *spec.Source
	world  world.World
	now    time.Time
	lacks  string
}

func newPlayhouse(t *testing.T) *playhouse {
	files := fstest.MapFS{"cluster.yaml": {Data: []byte(playbookManifests)}, "plays/first.yaml": {}, "plays/second.yaml": {}, "plays/moved.yaml": {}}
	source, err := spec.Load(files, "cluster.yaml")
	require.NoError(t, err)
	source.LoadBundles(files)
	return &playhouse{T: t, source: source, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), world: world.World{
		Cloud: world.Cloud{Read: world.NotThere()}, Operator: world.Operator{Playbooks: true}, Playbooks: map[string]world.PlaybookResult{},
	}}
}

func (h *playhouse) pass() []intent.Change {
	h.now = h.now.Add(time.Second)
	b := traffic.NewSet(snapshot.New(aws.Cloud{}, h.source, &h.world, h.now), intent.NewWants())
	b.Balancers[0].Lacks = h.lacks
	playbooks{b}.run()
	h.world.Record = b.Record
	return b.Wants.Changes
}

// runs requires that the playbook is the only one to start, and ends it so.
func (h *playhouse) runs(name, failure string) {
	h.Helper()
	var tasks []op.Task
	for _, change := range h.pass() {
		tasks = append(tasks, change.Tasks...)
	}
	require.Len(h, tasks, 1)
	run := tasks[0].Write().(op.RunPlaybook)
	require.Equal(h, "plays/"+name+".yaml", run.Playbook.Path)
	h.world.Playbooks[run.Key] = world.PlaybookResult{Occasion: run.Occasion, Revision: run.Revision, Ended: h.now, Failure: failure}
}

func (h *playhouse) holds(want report.State, detail string) {
	h.Helper()
	changes := h.pass()
	require.NotEmpty(h, changes)
	assert.Equal(h, want, changes[0].Outcome.State)
	assert.Contains(h, changes[0].Outcome.Detail, detail)
	for _, change := range changes {
		assert.Empty(h, change.Tasks)
	}
}

func TestPlaybooksFollowEachChangeOnce(t *testing.T) {
	h := newPlayhouse(t)
	h.world.Record.Endpoint, h.lacks = &state.Endpoint{Moved: h.now}, "nginx"
	h.holds(report.Waiting, "to be set up")
	h.lacks = ""
	h.runs("first", "")
	h.runs("second", "")
	require.Empty(t, h.pass(), "a move from before the playbook was named is not followed")

	manifest := &h.source.LoadBalancers[0].Spec
	h.source.Revision, manifest.Playbooks[0].Forks, manifest.Endpoint.Soak = "next", 1, 0
	require.Empty(t, h.pass())
	manifest.Playbooks[1].ExtraVars = map[string]string{"level": "2"}
	h.runs("second", "")
	manifest.Nginx.Hosts = append(manifest.Nginx.Hosts, "192.0.2.2")
	h.runs("first", "")
	h.runs("second", "")

	h.world.Record.Endpoint = &state.Endpoint{Moved: h.now, Move: &state.Move{}}
	require.Empty(t, h.pass(), "the endpoint is moving again")
	h.world.Record.Endpoint.Move = nil
	bundles := h.source.Bundles
	h.source.Bundles = nil
	h.holds(report.Blocked, "once the source can be read")
	h.source.Bundles = bundles
	h.runs("moved", "")
	require.Empty(t, h.pass())
	clear(h.world.Playbooks)
	require.Empty(t, h.pass(), "the next writer knows what has run")
}

func TestFailedPlaybookBlocksUntilSomethingChanges(t *testing.T) {
	for name, mend := range map[string]func(*playhouse){
		"revision": func(h *playhouse) { h.source.Revision += "+" },
		"resume":   func(h *playhouse) { h.world.Overrides.Resume("", h.now) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newPlayhouse(t)
			for range 2 {
				h.runs("first", "no route")
				h.holds(report.Waiting, "no route")
				h.now = h.now.Add(time.Minute)
				h.runs("first", "no space")
				h.now = h.now.Add(24 * time.Hour)
				h.holds(report.Blocked, "no space")
				mend(h)
			}
			h.runs("first", "")
			h.runs("second", "")
		})
	}
}

func TestPlaybookDoesNotStartWhenHeld(t *testing.T) {
	h := newPlayhouse(t)
	h.world.Operator.Playbooks = false
	h.holds(report.Refused, "--allow-playbooks")
	h.world.Operator.Playbooks, h.world.Overrides.Pauses = true, []state.Pause{{}}
	h.holds(report.Waiting, "paused")
	h.world.Overrides.Pauses, h.world.Unsettled = nil, map[string]bool{op.PlaybookTarget("edge"): true}
	h.holds(report.Waiting, "to end")
	h.world.Operator.Dismantle = true
	assert.Empty(t, h.pass())
}
