package forecast_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
)

func TestNodesAndPodsAreCounted(t *testing.T) {
	for size, want := range map[int][3]int{3: {3, 0, 0}, 1: {1, 2, 0}, 0: {0, 3, 0}, 5: {3, 0, 2}} {
		s := newSite(3)
		s.size = size
		s.run("web", cpu(1), "n0", "n1", "n1", s.addNode("other", "m5.large", "a", 2000).Name)
		s.run("agent", cpu(1), "n0").Owner.Kind = "DaemonSet"
		s.run("done", cpu(1), "n0").Finished = true
		f := s.forecast(t)
		assert.Equal(t, want, [3]int{f.Replaced, f.Removed, f.Added}, "to size %d", size)
		assert.Equal(t, []report.MovedWorkload{{WorkloadRef: report.WorkloadRef{Kind: "Deployment", Namespace: "shop", Name: "web"}, Pods: 3, Of: 4}}, f.Workloads)
		assert.Empty(t, f.Caveats)
	}
}

func TestWhatBlocksAndWhatHurts(t *testing.T) {
	onlyCopies := func(s *site) {
		s.run("shell", cpu(1), "n2").Owner = world.Owner{}
		s.run("files", world.Needs{HostPaths: []world.Mount{{Source: "/srv"}}}, "n2")
		s.Cluster.Extras.Volumes.Confined = []*world.Volume{
			{Name: "pv", Claim: world.ClaimRef{Namespace: "shop", Name: "data"}, Reach: selecting(map[string]string{"kubernetes.io/hostname": "n2"})},
		}
	}
	for name, c := range map[string]struct {
		arrange         func(*site)
		blocked         int
		blockers, risks []string
	}{
		"a budget with room": {arrange: func(s *site) { s.guard("web", "web", 1, 2) }},
		"a budget without": {
			arrange: func(s *site) { s.guard("web", "web", 2, 2) }, blocked: 2, blockers: []string{"budget PodDisruptionBudget shop/web 2"},
		},
		"which force gets past": {
			arrange: func(s *site) { s.guard("web", "web", 2, 2); s.disruption = "onDrainTimeout: force" }, risks: []string{"forced Deployment shop/web 2"},
		},
		"two budgets": {
			arrange: func(s *site) { s.guard("one", "web", 1, 2); s.guard("two", "web", 1, 2) },
			blocked: 2, blockers: []string{"several-budgets Deployment shop/web 2"},
		},
		"a pod and its node, both protected": {
			arrange: func(s *site) {
				s.Cluster.Pods["n1"][0].DoNotDisrupt, s.Cluster.Nodes[1].Annotations["nodetide.dev/do-not-disrupt"] = "karpenter.sh/do-not-disrupt=true", "true"
			},
			blocked: 1, blockers: []string{"do-not-disrupt-node node n1 1", "do-not-disrupt-pod Pod shop/web-1 1"},
		},
		"a protection that has lapsed": {arrange: func(s *site) {
			s.Cluster.Pods["n1"][0].DoNotDisrupt, s.Cluster.Pods["n1"][0].DoNotDisruptUntil = "karpenter.sh/do-not-disrupt=1h", tuesday
		}},
		"a group that launches nothing": {
			arrange: func(s *site) { s.Cloud.Groups[0].Suspended = []world.Process{awsworld.ProcessLaunch} }, blocked: 3, blockers: []string{"held group pool 2"},
		},
		"one replica with scratch space": {
			arrange: func(s *site) { s.run("db", world.Needs{EmptyDirs: []string{"cache"}}, "n2") },
			risks:   []string{"local-data Deployment shop/db 1", "single-replica Deployment shop/db 1"},
		},
		"one replica that can start beside itself, under a budget of one": {arrange: func(s *site) {
			ref := s.run("lone", cpu(1), "n2").WorkloadRef()
			s.Cluster.Extras.Workloads = []*world.Workload{{Ref: ref, Replicas: 1, Surges: true}}
			s.guard("lone", "lone", 1, 1)
		}},
		"only copies": {
			arrange: onlyCopies, blocked: 1,
			blockers: []string{"bare-pod Pod shop/shell-0 1", "local-data Deployment shop/files 1", "local-data PersistentVolumeClaim shop/data 1"},
		},
		"only copies that may go": {
			arrange: func(s *site) { onlyCopies(s); s.disruption = "discard: [localVolumes, barePods, hostPaths]" },
			risks:   []string{"bare-pod Pod shop/shell-0 1", "local-data Deployment shop/files 1", "single-replica Deployment shop/files 1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(3)
			s.run("web", cpu(1), "n0", "n1")
			c.arrange(s)
			f := s.forecast(t)
			assert.Equal(t, c.blockers, brief(f.Blockers))
			assert.Equal(t, c.risks, brief(f.Risks))
			assert.Equal(t, c.blocked, f.Blocked)
		})
	}
}

func TestWhatFitsNowhere(t *testing.T) {
	on := func(key, value string, tolerated ...string) world.Needs {
		return world.Needs{Placement: selecting(map[string]string{key: value}, tolerated...)}
	}
	zonal := func(s *site) {
		s.run("app", world.Needs{Claims: []world.Mount{{Source: "data"}}}, "n1")
		s.Cluster.Extras.Volumes.ByClaim[world.ClaimRef{Namespace: "shop", Name: "data"}] = &world.Volume{Name: "pv", Reach: selecting(map[string]string{zoneKey: "b"})}
	}
	const tainted = "labels: {disk: ssd}, taints: [{key: gpu, effect: NoSchedule}]"
	for name, c := range map[string]struct {
		arrange      func(*site)
		want, caveat string
	}{
		"full nodes, like for like": {arrange: func(s *site) {
			s.run("app", cpu(800), "n0", "n1")
			s.run("small", cpu(600), "n0", "n0", "n1", "n1")
		}},
		"a shrink with room":     {arrange: func(s *site) { s.size = 1; s.run("app", cpu(1000), "n0", "n1") }},
		"a shrink without":       {arrange: func(s *site) { s.size = 1; s.run("app", cpu(1001), "n0", "n1") }, want: "resources", caveat: "autoscaler"},
		"a shrink to nothing":    {arrange: func(s *site) { s.size = 0; s.run("app", cpu(1), "n0") }, want: "no-nodes"},
		"onto a node that stays": {arrange: func(s *site) { s.size = 0; s.run("app", cpu(1), "n0"); s.addNode("other", "m5.large", "a", 2000) }},
		"but not a cordoned one": {want: "no-nodes", arrange: func(s *site) {
			s.size, s.addNode("other", "m5.large", "a", 2000).Cordoned = 0, true
			s.run("app", cpu(1), "n0")
		}},
		"a smaller type, less its DaemonSets": {want: "resources", arrange: func(s *site) {
			s.instanceType, s.addNode("other", "m5.medium", "a", 1000).Cordoned = "m5.medium", true
			s.run("app", cpu(900), "n0")
			s.run("agent", cpu(200), "n0").Owner.Kind = "DaemonSet"
			s.run("agent-too", cpu(200), "n1").Owner.Kind = "DaemonSet"
		}},
		"a type that no node has": {arrange: func(s *site) { s.instanceType = "t3.nano"; s.run("app", cpu(2000), "n0") }, caveat: "no node is a t3.nano"},
		"a GPU that goes": {want: "resources", arrange: func(s *site) {
			gpu := world.Resources{Other: map[string]int64{"nvidia.com/gpu": 1}}
			s.addNode("other", "c5.large", "a", 2000)
			s.instanceType, s.Cluster.Nodes[0].Allocatable = "c5.large", gpu
			s.run("app", world.Needs{Requests: gpu}, "n0")
		}},
		"a label that stays":   {arrange: func(s *site) { s.run("app", on("disk", "ssd"), "n0") }},
		"a label that goes":    {arrange: func(s *site) { s.template = ""; s.run("app", on("disk", "ssd"), "n0") }, want: "selector"},
		"a label put by hand":  {arrange: func(s *site) { s.Cluster.Nodes[0].Labels["pet"] = "yes"; s.run("app", on("pet", "yes"), "n0") }, want: "selector"},
		"a node by name":       {arrange: func(s *site) { s.run("app", on("kubernetes.io/hostname", "n0"), "n0") }, want: "selector"},
		"a new taint":          {arrange: func(s *site) { s.template = tainted; s.run("app", on("disk", "ssd"), "n0") }, want: "taint"},
		"a tolerated taint":    {arrange: func(s *site) { s.template = tainted; s.run("app", on("disk", "ssd", "gpu"), "n0") }},
		"a volume's zone":      {arrange: zonal},
		"a zone that is left":  {arrange: func(s *site) { zonal(s); s.Cloud.Groups[0].Zones = []string{"a"} }, want: "volume"},
		"volumes unread":       {arrange: func(s *site) { zonal(s); s.Cluster.Extras.Volumes.Read = world.Failed(errors.New("forbidden")) }, caveat: "volumes are unknown: forbidden"},
		"a further constraint": {arrange: func(s *site) { s.run("app", world.Needs{Unmodelled: []string{"host ports"}}, "n0") }, caveat: "host ports, of Deployment shop/app"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(2)
			c.arrange(s)
			f := s.forecast(t)
			var want []string
			if c.want != "" {
				want = []string{c.want + " Deployment shop/app 1"}
			}
			assert.Equal(t, want, brief(f.Unplaced))
			if c.caveat != "" {
				assert.Contains(t, strings.Join(f.Caveats, "\n"), c.caveat)
			}
		})
	}
}

func TestWhenAndForHowLong(t *testing.T) {
	const nightly = "allow: [{cron: '0 22 * * *', duration: 2h}]"
	// A node boots in a minute, and is out for a minute and a half; the canary soaks for two.
	const oneByOne = 4*150 + 120
	pause := func(s *site, until time.Time) { s.Overrides.Pauses = []state.Pause{{Until: until}} }
	for name, c := range map[string]struct {
		arrange func(*site)
		start   time.Time
		seconds int
	}{
		"at once":                  {func(*site) {}, tuesday, oneByOne},
		"in a window":              {func(s *site) { s.disruption = nightly }, tuesday.Add(10 * time.Hour), oneByOne},
		"after a pause":            {func(s *site) { pause(s, tuesday.Add(time.Hour)) }, tuesday.Add(time.Hour), oneByOne},
		"a pause over a window":    {func(s *site) { s.disruption = nightly; pause(s, tuesday.Add(13*time.Hour)) }, tuesday.Add(34 * time.Hour), oneByOne},
		"a pause without end":      {func(s *site) { pause(s, time.Time{}) }, time.Time{}, oneByOne},
		"all blocked":              {func(s *site) { s.guard("web", "web", 4, 4) }, time.Time{}, oneByOne},
		"a surge under the budget": {func(s *site) { s.rollout, s.disruption = "maxSurge: 4, canary: 0", "maxUnavailable: 1" }, tuesday, 60 + 4*90},
		"all together":             {func(s *site) { s.rollout, s.disruption = "maxSurge: 4, canary: 0", "maxUnavailable: 4" }, tuesday, 150},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(4)
			s.run("web", world.Needs{Grace: time.Minute}, "n0", "n1", "n2", "n3")
			c.arrange(s)
			timing := s.forecast(t).Timing
			assert.Equal(t, c.start, timing.Start.UTC())
			assert.Equal(t, c.start.Equal(tuesday), timing.Wait == "")
			assert.Equal(t, c.seconds, timing.Seconds)
		})
	}
}

// BenchmarkAThousandNodes halves a full group of 30,000 pods, so that half of them try every node in vain.
func BenchmarkAThousandNodes(b *testing.B) {
	s := newSite(1000)
	s.size = 500
	for app := range 3000 {
		nodes := make([]string, 10)
		for i := range nodes {
			nodes[i] = fmt.Sprint("n", (10*app+i)%1000)
		}
		s.run(fmt.Sprint("app", app), cpu(66), nodes...)
	}
	source := s.source(b)
	b.Run("plan", func(b *testing.B) {
		for b.Loop() {
			plan.Build(source, &s.World, tuesday)
		}
	})
	b.Run("plan and forecast", func(b *testing.B) {
		for b.Loop() {
			require.Len(b, plan.Preview(source, &s.World, tuesday).Report.Forecast.Workloads, 3000)
		}
	})
}
