package provider_test

import (
	"slices"
	"testing"
	"time"

	clusterapiadapter "github.com/nodetide/nodetide/internal/provider/clusterapi"
	"github.com/nodetide/nodetide/internal/provider/controller"
	karpenteradapter "github.com/nodetide/nodetide/internal/provider/karpenter"
	"github.com/nodetide/nodetide/plan/internal/provider/clusterapi"
	"github.com/nodetide/nodetide/plan/internal/provider/karpenter"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	container "google.golang.org/api/container/v1"

	gkefacts "github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	adapter "github.com/nodetide/nodetide/internal/provider/aws"
	gkeadapter "github.com/nodetide/nodetide/internal/provider/gke"
	"github.com/nodetide/nodetide/plan/internal/provider/aws"
	"github.com/nodetide/nodetide/plan/internal/provider/gke"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/plan/internal/provider/static"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/simulation/controllermodel"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// subject is both halves of one provider, on a group of three machines whose size may be 1 to 9.
type subject struct {
	group.Planner
	// read returns the cloud once every write has shown. Its only group is the subject's.
	read func() world.Cloud
	do   func(op.Op) error
	// owner is the value of the group's OwnerTag.
	owner string
}

// subjects has a line for each provider.
var subjects = map[string]func(*testing.T) subject{
	"autoScaling":         func(t *testing.T) subject { return onAWS(t, aws.AutoScaling{}, "") },
	"eksManaged":          func(t *testing.T) subject { return onAWS(t, aws.EKSManaged{}, "dev") },
	"gkePool":             onGKE(nil, true),
	"gkePool, autoscaled": onGKE(&container.NodePoolAutoscaling{Enabled: true, TotalMinNodeCount: 1, TotalMaxNodeCount: 9}, true),
	"gkePool, autoscaled by zone, with no jobs": onGKE(&container.NodePoolAutoscaling{Enabled: true, MaxNodeCount: 3}, false),
	"clusterAPI":                           ofDeployment(controllermodel.Deployment{}),
	"clusterAPI, autoscaled":               ofDeployment(controllermodel.Deployment{Min: 1, Max: 9}),
	"clusterAPI, in a topology":            ofDeployment(controllermodel.Deployment{InTopology: true}),
	"clusterAPI, autoscaled in a topology": ofDeployment(controllermodel.Deployment{Min: 1, Max: 9, InTopology: true}),
	"clusterAPI, rolling by itself":        ofDeployment(controllermodel.Deployment{RollsItself: true}),
	"karpenter":                            ofPool(false),
	"karpenter, static":                    ofPool(true),
	"static":                               func(*testing.T) subject { return subject{Planner: static.Planner{}} },
}

func onAWS(t *testing.T, planner group.Planner, cluster string) subject {
	const owner = "v1:uid"
	now := time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)
	clock := func() time.Time { return now }
	sim := awssim.New(awssim.Config{Now: clock})
	made, err := sim.AddGroup(awssim.GroupSpec{Name: "workers", Cluster: cluster, Min: 1, Max: 9, Desired: 3, Tags: map[string]string{world.OwnerTag: owner}})
	require.NoError(t, err)
	cloud := adapter.New(adapter.Clients{AutoScaling: sim.AutoScaling(), EC2: sim.EC2(), ELB: sim.ELB(), EKS: sim.EKS(), STS: sim.STS()}, "us-east-1", clock)
	read := func() world.Cloud {
		for range 60 {
			now = now.Add(time.Minute)
			sim.Step()
		}
		require.NoError(t, cloud.Refresh(t.Context(), world.CloudQuery{Groups: []world.GroupRef{{ManagedBy: cluster, Name: "workers"}}, Scheduling: []string{made.Name}}))
		return cloud.Facts()
	}
	return subject{planner, read, func(o op.Op) error { return cloud.Do(t.Context(), o) }, owner}
}

func onGKE(autoscaling *container.NodePoolAutoscaling, scheduled bool) func(*testing.T) subject {
	return func(t *testing.T) subject {
		now := time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)
		clock := func() time.Time { return now }
		sim, site, notes := gkesim.New(gkesim.Config{Now: clock}), world.Site{Project: gkesim.Project, Region: gkesim.Region, GKE: gkesim.Cluster}, kubemodel.New(clock)
		sim.AddPool(gkesim.PoolSpec{Name: "workers", Sizes: []int{1, 1, 1}, Autoscaling: autoscaling})
		cloud, query := gkeadapter.New(sim.API(site.Project, site.Region, site.GKE), notes, site, clock), gkefacts.Query{}
		if scheduled {
			query.WakeAccount = gkesim.WakeAccount
		}
		read := func() world.Cloud {
			for range 60 {
				now = now.Add(time.Minute)
				sim.Step()
			}
			require.NoError(t, cloud.Refresh(t.Context(), world.CloudQuery{Details: query}))
			return cloud.Facts()
		}
		return subject{gke.Cloud{}.Provider(nil, read().Groups[0]), read, func(o op.Op) error { return cloud.Do(t.Context(), o) }, ""}
	}
}

func ofDeployment(d controllermodel.Deployment) func(*testing.T) subject {
	d.Name, d.Replicas = "workers", 3
	return func(t *testing.T) subject {
		return onController(t, clusterapi.Planner{}, clusterapiadapter.New, "clusterAPI:fleet/lab/workers", func(m *controllermodel.Model) { m.AddDeployment(d) })
	}
}

func ofPool(static bool) func(*testing.T) subject {
	return func(t *testing.T) subject {
		return onController(t, karpenter.Planner{}, karpenteradapter.New, "karpenter:workers", func(m *controllermodel.Model) {
			m.AddPool(controllermodel.Pool{Name: "workers", Nodes: 3, Static: static})
		})
	}
}

func onController(t *testing.T, planner group.Planner, connect func(controller.API, func() time.Time) *controller.Adapter, name string, add func(*controllermodel.Model)) subject {
	now := time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)
	clock := func() time.Time { return now }
	cluster := kubemodel.New(clock)
	model := controllermodel.New(cluster, clock)
	add(model)
	cloud := connect(model, clock)
	read := func() world.Cloud {
		for ; !model.NextEvent().IsZero() || len(cloud.Facts().Groups) == 0 || cloud.Facts().Groups[0].Finishing != ""; model.Step() {
			if groups := cloud.Facts().Groups; len(groups) > 0 && groups[0].Finishing != "" {
				_ = cloud.Do(t.Context(), op.FinishRemoval{Group: name}) // It may be stale.
			}
			now = now.Add(time.Second)
			query := world.CloudQuery{Groups: []world.GroupRef{{Name: name}}}
			for _, node := range cluster.Facts().Nodes {
				query.ProviderIDs = append(query.ProviderIDs, node.ProviderID)
			}
			slices.Sort(query.ProviderIDs)
			require.NoError(t, cloud.Refresh(t.Context(), query))
		}
		return cloud.Facts()
	}
	return subject{planner, read, func(o op.Op) error { return cloud.Do(t.Context(), o) }, ""}
}

func (s subject) group() *world.Group { return s.read().Groups[0] }

func (s subject) write(t *testing.T, write group.Write) *world.Group {
	t.Helper()
	require.NotNil(t, write.Op, write.Cannot)
	require.NoError(t, s.do(write.Op))
	return s.group()
}

func desiring(g *world.Group, desired int) world.Size {
	return world.Size{Min: g.Size.Min, Max: g.Size.Max, Desired: desired}
}

// contract is what the planner counts on, of a provider that can end machines.
var contract = map[string]func(*testing.T, subject, *world.Group){
	"a raise adds machines and ends none": func(t *testing.T, s subject, g *world.Group) {
		after := s.write(t, s.Resize(g, desiring(g, 4), ""))
		assert.Equal(t, desiring(g, 4), after.Size)
		assert.Len(t, after.Members, 4)
		assert.Subset(t, after.Members, g.Members)
	},
	"a raise leaves its own receipt, if any does": func(t *testing.T, s subject, g *world.Group) {
		keeps, raise := s.Capabilities().KeepsReceipts, s.Resize(g, desiring(g, 4), "ours")
		if g.Sizing == world.OnDemand {
			raise = s.Add(g, group.Addition{Capacity: 1, Replaces: g.Members[0], Token: "ours"})
		}
		assert.False(t, g.HasReceipt("ours"))
		g = s.write(t, raise)
		g = s.write(t, s.Resize(g, desiring(g, 5), ""))
		assert.Equal(t, keeps, g.HasReceipt("ours"))
		assert.False(t, g.HasReceipt("theirs"))
		if g.Tags[state.ReceiptAnnotation] != "" {
			g = s.write(t, s.Mark(g, state.ReceiptAnnotation, ""))
			assert.Empty(t, g.Tags)
			assert.False(t, g.HasReceipt("ours"))
		}
	},
	"a write that rests on an old size is stale": func(t *testing.T, s subject, g *world.Group) {
		s.write(t, s.Resize(g, desiring(g, 5), ""))
		assert.Equal(t, op.Outdated, op.Classify(s.do(s.Resize(g, desiring(g, 4), "").Op)))
		assert.Equal(t, op.Outdated, op.Classify(s.do(s.Remove(g, g.Members[0], true).Op)))
		assert.Len(t, s.group().Members, 5)
	},
	"a declared size lasts": func(t *testing.T, s subject, g *world.Group) {
		size := desiring(g, 4)
		if g.Sizing == world.Limited {
			size.Min, size.Max = 2, 5
		}
		assert.Equal(t, size, s.write(t, s.Declare(g, size, s.owner)).Size)
	},
	"a removal ends that machine alone, and once": func(t *testing.T, s subject, g *world.Group) {
		remove := s.Remove(g, g.Members[1], true)
		assert.Equal(t, []string{g.Members[0], g.Members[2]}, s.write(t, remove).Members)
		_ = s.do(remove.Op) // It may be done, or stale.
		assert.Equal(t, desiring(g, 2), s.group().Size)
	},
	"a machine is relaunched under an ID of its own, unless they come on demand": func(t *testing.T, s subject, g *world.Group) {
		after := s.write(t, s.Remove(g, g.Members[0], false))
		assert.Equal(t, g.Sizing != world.OnDemand, len(after.Members) == 3)
		assert.Len(t, after.Members, after.Size.Desired)
		assert.NotContains(t, after.Members, g.Members[0])
	},
	"a machine is added once, in its zone or for another, unless the group has no say in that": func(t *testing.T, s subject, g *world.Group) {
		if process := s.Capabilities().Processes.Rebalance; process != "" {
			g = s.write(t, s.Suspend(g, process, true))
		}
		addition := group.Addition{Capacity: 1, Replaces: g.Members[0], Token: "token"}
		if len(g.Zones) > 0 {
			addition.Zone = g.Zones[2]
		}
		add := s.Add(g, addition)
		if len(g.Zones) == 0 && g.Sizing != world.OnDemand {
			assert.NotEmpty(t, add.Cannot)
			return
		}
		s.write(t, add)
		_ = s.do(add.Op) // It may be done, or stale.
		cloud := s.read()
		added := slices.DeleteFunc(slices.Clone(cloud.Groups[0].Members), func(id string) bool { return slices.Contains(g.Members, id) })
		require.Len(t, added, 1)
		assert.Equal(t, addition.Zone, cloud.Instances[added[0]].Zone)
	},
	"it is held at zero, and wakes: without us, if it can resize at a set time": func(t *testing.T, s subject, g *world.Group) {
		evening, night := g.Size, world.Size{}
		g = s.write(t, s.Resize(g, world.Size{Max: evening.Max, Desired: 3}, ""))
		for _, id := range g.Members {
			g = s.write(t, s.Remove(g, id, true))
		}
		if g.Sizing == world.Fixed {
			night.Max = world.NoMax
		}
		g = s.write(t, s.Resize(g, night, ""))
		assert.Equal(t, night, g.Size)
		wake := s.Schedule(g, world.ScheduledResize{Name: world.ScheduledPrefix + "wake", At: s.read().ReadAt.Add(90 * time.Minute), Size: evening}, true)
		if s.Capabilities().Processes.Schedule != "" {
			assert.Empty(t, s.write(t, wake).Members)
		} else {
			assert.NotEmpty(t, wake.Cannot)
			if g.Sizing == world.OnDemand {
				evening.Desired = 0
			}
			s.write(t, s.Resize(g, evening, ""))
		}
		assert.Equal(t, evening, s.group().Size)
		assert.Len(t, s.group().Members, evening.Desired)
	},
	"its processes can be suspended and resumed": func(t *testing.T, s subject, g *world.Group) {
		all := s.Capabilities().Processes
		for _, process := range slices.DeleteFunc([]world.Process{all.Launch, all.Schedule, all.Rebalance, all.Replace}, func(p world.Process) bool { return p == "" }) {
			// The planner suspends only those that end machines. The others it merely reads.
			if s.Suspend(g, process, true).Cannot != "" && process != all.Rebalance && process != all.Replace {
				continue
			}
			assert.Equal(t, []world.Process{process}, s.write(t, s.Suspend(g, process, true)).Suspended)
			assert.Empty(t, s.write(t, s.Suspend(g, process, false)).Suspended)
		}
	},
	"it keeps a mark": func(t *testing.T, s subject, g *world.Group) {
		assert.Equal(t, "value", s.write(t, s.Mark(g, "nodetide.dev/test/uid", "value")).Tags["nodetide.dev/test/uid"])
		assert.NotContains(t, s.write(t, s.Mark(g, "nodetide.dev/test/uid", "")).Tags, "nodetide.dev/test/uid")
	},
}

func TestEveryProviderConforms(t *testing.T) {
	for name, newSubject := range subjects {
		if s := newSubject(t); !s.Capabilities().Terminates {
			t.Run(name+"/it says why it cannot", func(t *testing.T) { refusesAll(t, s) })
			continue
		}
		for rule, check := range contract {
			t.Run(name+"/"+rule, func(t *testing.T) {
				s := newSubject(t)
				check(t, s, s.group())
			})
		}
	}
}

func refusesAll(t *testing.T, s subject) {
	for _, write := range []group.Write{
		s.Resize(nil, world.Size{}, ""), s.Declare(nil, world.Size{}, ""), s.Add(nil, group.Addition{}), s.Remove(nil, "", false),
		s.Suspend(nil, "", true), s.Schedule(nil, world.ScheduledResize{}, true), s.Mark(nil, "", ""),
	} {
		assert.Nil(t, write.Op)
		assert.NotEmpty(t, write.Cannot)
	}
}
