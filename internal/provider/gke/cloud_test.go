package gke_test

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	container "google.golang.org/api/container/v1"
	"sigs.k8s.io/yaml"

	model "github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/gke"
	"github.com/nodetide/nodetide/test/gkesim"
)

const workers = "default-pool"

var (
	evening = time.Date(2027, 3, 1, 19, 0, 0, 0, time.UTC)
	site    = world.Site{Project: gkesim.Project, Region: gkesim.Region, GKE: gkesim.Cluster}
)

type notes struct{ stored []byte }

func (n *notes) LoadPools(context.Context) (state.Pools, string, error) {
	pools, err := state.Decode[state.Pools](n.stored)
	return pools, "", err
}

func (n *notes) SavePools(_ context.Context, pools state.Pools, _ string) (string, error) {
	n.stored = state.Encode(pools)
	return "", nil
}

// rig is the adapter, Google's own clients and the simulator, which has an autoscaled pool of 2, 1 and 0 and answers with one item a page.
type rig struct {
	*gke.Cloud
	t       *testing.T
	sim     *gkesim.Sim
	wire    *inspector
	url     string
	elapsed atomic.Int64
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	now := func() time.Time { return evening.Add(time.Duration(r.elapsed.Load())) }
	r.sim = gkesim.New(gkesim.Config{Now: now})
	r.sim.AddPool(gkesim.PoolSpec{Name: workers, Sizes: []int{2, 1, 0}, Autoscaling: &container.NodePoolAutoscaling{Enabled: true, MaxNodeCount: 2}})
	r.sim.AddPool(gkesim.PoolSpec{Name: "spot", Sizes: []int{1}, Spot: true})
	r.sim.SetFaults(gkesim.Faults{PageSize: 1})
	r.wire = &inspector{t: t, next: r.sim.Handler(), seen: map[string]bool{}}
	server := httptest.NewServer(r.wire)
	t.Cleanup(server.Close)
	r.url = server.URL
	credentials := filepath.Join(t.TempDir(), "credentials.json")
	require.NoError(t, os.WriteFile(credentials, gkesim.Credentials(r.url), 0o600))
	for _, variable := range gkesim.Env(r.url, credentials) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	api, err := gke.Dial(t.Context(), site, "test")
	require.NoError(t, err)
	r.Cloud = gke.New(api, &notes{state.Encode(state.Pools{})}, site, now)
	return r
}

// settle lets everything that is under way end, and returns the pool of that name as it is then read.
func (r *rig) settle(name string) *world.Group {
	for range 30 {
		r.elapsed.Add(int64(20 * time.Second))
		r.sim.Step()
	}
	require.NoError(r.t, r.Refresh(r.t.Context(), world.CloudQuery{Details: model.Query{WakeAccount: gkesim.WakeAccount}}))
	groups := r.Facts().Groups
	if at := slices.IndexFunc(groups, func(g *world.Group) bool { return g.Name == name }); at >= 0 {
		return groups[at]
	}
	return nil
}

func (r *rig) do(o op.Op) *world.Group {
	r.t.Helper()
	require.NoError(r.t, r.Do(r.t.Context(), o), o)
	return r.settle(workers)
}

func (r *rig) empty(name string) {
	for _, id := range r.settle(name).Members {
		r.do(op.Terminate{Group: name, Instance: id, Shrink: true, Size: r.settle(name).Size})
	}
}

func role(t *testing.T, name string) []string {
	text, err := os.ReadFile("../../../deploy/gcp/" + name + ".yaml")
	require.NoError(t, err)
	var described struct{ IncludedPermissions []string }
	require.NoError(t, yaml.Unmarshal(text, &described))
	return described.IncludedPermissions
}

func TestAReadingIsWholeAndNeedsOnlyThePlanRole(t *testing.T) {
	r := newRig(t)
	r.sim.AddPool(gkesim.PoolSpec{Name: "old", Sizes: []int{1}, Ages: []time.Duration{48 * time.Hour}})
	g := r.settle(workers)
	assert.Equal(t, world.Size{Max: 6, Desired: 3}, g.Size)
	assert.Equal(t, map[string]int{"europe-west1-b": 2, "europe-west1-c": 1, "europe-west1-d": 0}, g.ZoneSizes)
	assert.Empty(t, g.RolledBy, "the upgrade is of another cluster")
	require.Len(t, r.Facts().Instances, 5)
	for _, vm := range r.sim.VMs() {
		read := r.Facts().Instances[vm.Machine()]
		assert.Equal(t, []any{vm.Pool, vm.CreatedAt, vm.Pool == "spot"}, []any{read.Group, read.LaunchedAt, read.Spot})
		assert.NotEmpty(t, read.PrivateIP)
	}
	assert.Equal(t, role(t, "plan"), r.sim.Needed())
}

func TestEveryCallIsAsDocumentedAndTheApplyRoleHasNoMore(t *testing.T) {
	r := newRig(t)
	g := r.settle(workers)
	before, awake := r.sim.Pool(workers), g.Size

	g = r.do(op.LaunchInZone{Group: workers, Zone: gkesim.Zones[1], Capacity: 1, From: g.Size, Token: "surge"})
	assert.Equal(t, []int{2, 2, 0}, r.sim.Pool(workers).Sizes)
	g = r.do(op.Terminate{Group: workers, Instance: g.Members[2], Shrink: true, Size: g.Size})
	old := g.Members[0]
	assert.NotContains(t, r.do(op.Terminate{Group: workers, Instance: old}).Members, old)
	assert.Equal(t, op.Outdated, op.Classify(r.Do(t.Context(), op.Terminate{Group: workers, Instance: old})), "its successor has its name")

	morning := op.ScheduleResize{Group: workers, Present: true, Resize: world.ScheduledResize{Name: "wake", At: evening.Add(12 * time.Hour), Size: awake}}
	r.do(model.MarkPool{MarkGroup: op.MarkGroup{Group: workers, Key: "night", Value: "1"}, ZoneSizes: g.ZoneSizes})
	r.do(morning)
	assert.Equal(t, []world.ScheduledResize{morning.Resize}, r.Facts().Scheduled[workers])
	r.do(model.CreatePool{Name: "host", Like: workers, MachineType: "e2-small", Owner: "dev", Taints: []world.Taint{{Key: "night", Effect: "NoSchedule"}}})
	r.do(op.Resize{Group: workers, From: awake, To: world.Size{Max: 3, Desired: 3}})
	r.empty(workers)
	assert.Nil(t, r.sim.Pool(workers).Autoscaling)

	r.do(op.Resize{Group: workers, From: r.settle(workers).Size, To: awake})
	morning.Present = false
	r.do(morning)
	r.do(model.MarkPool{MarkGroup: op.MarkGroup{Group: workers, Key: "night"}})
	assert.Equal(t, op.Outdated, op.Classify(r.Do(t.Context(), model.DeletePool{Name: "host", Owner: "dev"})), "it has a machine")
	r.empty("host")
	assert.Equal(t, op.Outdated, op.Classify(r.Do(t.Context(), model.DeletePool{Name: "host", Owner: "other"})))
	r.do(model.DeletePool{Name: "host", Owner: "dev"})

	assert.Equal(t, before, r.sim.Pool(workers))
	assert.Nil(t, r.settle("host"))
	assert.Empty(t, r.sim.Jobs())
	assert.Len(t, r.wire.methods(), reflect.TypeFor[gke.API]().NumMethod(), "a call was not made: %v", r.wire.methods())
	// That one is granted on two service accounts, and not on the project.
	assert.Equal(t, append(role(t, "apply"), "iam.serviceAccounts.actAs"), r.sim.Needed())
}

func TestTheJobsMakeDocumentedCallsAndTheWakeRoleHasNoMore(t *testing.T) {
	twin, r := newRig(t), newRig(t)
	r.do(op.ScheduleResize{Group: workers, Present: true, Resize: world.ScheduledResize{Name: "wake", At: evening.Add(time.Hour), Size: r.settle(workers).Size}})
	jobs, err := r.sim.API(site.Project, site.Region, site.GKE).ListJobs(t.Context())
	require.NoError(t, err)
	require.Len(t, jobs[1:], 3)
	for _, job := range jobs[1:] {
		body, err := base64.StdEncoding.DecodeString(job.HttpTarget.Body)
		require.NoError(t, err)
		path := regexp.MustCompile(`^https://(\w+)\.googleapis\.com(/compute)?/`).ReplaceAllString(job.HttpTarget.Uri, "/$1/")
		request, err := http.NewRequestWithContext(t.Context(), job.HttpTarget.HttpMethod, twin.url+path, strings.NewReader(string(body)))
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer gkesim")
		answer, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		answer.Body.Close()
		assert.Equal(t, http.StatusOK, answer.StatusCode, path)
	}
	assert.Equal(t, role(t, "wake"), twin.sim.Needed())
}

func TestAFailedWriteSaysWhetherItMayHaveHappened(t *testing.T) {
	for name, c := range map[string]struct {
		trouble func(*gkesim.Sim)
		failure op.Failure
		says    string
		size    int
	}{
		"throttled":  {func(s *gkesim.Sim) { s.SetFaults(gkesim.Faults{Throttle: 1}) }, op.Deferred, "429 Quota exceeded", 3},
		"forbidden":  {func(s *gkesim.Sim) { s.Deny("compute.instanceGroupManagers.update") }, op.Rejected, `403 Required "compute.instanceGroupManagers.update"`, 3},
		"lost reply": {func(s *gkesim.Sim) { s.SetFaults(gkesim.Faults{LostReply: 1}) }, op.Unknown, "createInstances", 4},
		"lost wait":  {func(s *gkesim.Sim) { s.Deny("compute.zoneOperations.get") }, op.Unknown, "zoneOperations.wait", 4},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			launch := op.LaunchInZone{Group: workers, Zone: gkesim.Zones[2], Capacity: 1, From: r.settle(workers).Size, Token: "surge"}
			c.trouble(r.sim)
			err := r.Do(t.Context(), launch)
			assert.ErrorContains(t, err, c.says)
			assert.Equal(t, c.failure, op.Classify(err))
			assert.Equal(t, c.size, r.sim.Pool(workers).Size())

			r.sim.SetFaults(gkesim.Faults{})
			r.sim.Deny()
			_ = r.Do(t.Context(), launch)
			assert.Equal(t, 4, r.sim.Pool(workers).Size(), "once, however often it is asked for")
		})
	}
}

func TestWhatPassesIsToldFromWhatDoesNot(t *testing.T) {
	r := newRig(t)
	size := r.settle(workers).Size
	// Another operation starts between the reading and the write.
	next := r.wire.next
	r.wire.next = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, ":setAutoscaling") {
			assert.NoError(t, r.sim.API(site.Project, site.Region, site.GKE).DeleteNodePool(request.Context(), "spot"))
		} else if strings.HasSuffix(request.URL.Path, "/createInstances") {
			r.sim.SetFaults(gkesim.Faults{Throttle: 1})
		}
		next.ServeHTTP(w, request)
	})
	busy := r.Do(t.Context(), op.Resize{Group: workers, From: size, To: world.Size{Max: 3, Desired: 3}})
	assert.ErrorContains(t, busy, ": 400 ")
	assert.Equal(t, op.Deferred, op.Classify(busy))

	throttled := r.Do(t.Context(), op.LaunchInZone{Group: workers, Zone: gkesim.Zones[2], Capacity: 1, From: r.settle(workers).Size})
	assert.ErrorContains(t, throttled, "403 Rate Limit Exceeded")
	assert.Equal(t, op.Deferred, op.Classify(throttled))
}
