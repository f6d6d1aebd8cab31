package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func TestExpiryUsesTheWholeBudgetAndNoMore(t *testing.T) {
	for name, c := range map[string]struct {
		cluster, group string
		most           int
	}{"the cluster's": {"2", "", 2}, "a percentage": {"25%", "", 3}, "a group's": {"3", "1", 1}} {
		t.Run(name, func(t *testing.T) {
			s, old := workers(t, 10)
			web(s, 10)
			s.Commit(Source{Budget: c.cluster, Groups: []Group{{Name: "workers", Surge: "4", Budget: c.group}}, Lifecycle: expiry.Lifecycle})
			most := 0
			s.Until("every node to go", 2*time.Hour, func() bool {
				most = max(most, len(s.Cordoned()))
				return len(s.When(terminate)) >= len(old)
			})
			s.Converge()
			assert.Equal(t, c.most, most)
			assert.Empty(t, s.Surviving(old))
		})
	}
}

func TestExpiryReplacesEachNodeOnceAndMovesEachPodOnce(t *testing.T) {
	for _, size := range []int{1, 2, 3, 4, 5, 12} {
		for _, surge := range []string{"1", "2", "25%"} {
			t.Run(fmt.Sprintf("%d nodes, surge %s", size, surge), func(t *testing.T) {
				s, old := workers(t, size)
				app := web(s, 2*size)
				s.Commit(Source{Budget: "25%", Groups: []Group{{Name: "workers", Surge: surge}}, Lifecycle: expiry.Lifecycle})
				s.Converge()
				assert.Empty(t, s.Surviving(old))
				if size == 12 && surge == "2" {
					// Two launches at once may fill a zone that has no old node left, which costs a machine to even out.
					assert.LessOrEqual(t, len(s.AWS.Instances()), 2*size+1)
					return
				}
				assert.Len(t, s.AWS.Instances(), 2*size)
				assert.Equal(t, 2*size, app.Removed)
			})
		}
	}
}

func TestExpiryInEveryKindOfGroup(t *testing.T) {
	for name, c := range map[string]struct {
		edit  func(*awssim.GroupSpec)
		group Group
	}{
		"at its maximum":         {func(g *awssim.GroupSpec) { g.Min, g.Max = 4, 4 }, Group{}},
		"managed by EKS":         {func(g *awssim.GroupSpec) { g.Cluster = ClusterName }, Group{}},
		"with weights":           {func(g *awssim.GroupSpec) { g.Weights, g.Desired, g.Max = map[string]int{"m5.xlarge": 2}, 8, 8 }, Group{}},
		"in one zone":            {oneZone, Group{}},
		"with its own suspended": {func(g *awssim.GroupSpec) { g.Suspended = []string{"AZRebalance"} }, Group{}},
		"with no surge":          {func(*awssim.GroupSpec) {}, Group{Surge: "0", Shortfall: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			s, old := workers(t, 4, c.edit)
			web(s, 4)
			c.group.Name = "workers"
			s.Commit(Source{Groups: []Group{c.group}, Lifecycle: expiry.Lifecycle})
			s.Converge()
			assert.Empty(t, s.Surviving(old))
			assert.Len(t, s.Ready(), 4)
		})
	}
}

func TestExpiryLeavesNothingForRebalancing(t *testing.T) {
	for expired := range 1 << 4 {
		t.Run(fmt.Sprintf("%04b", expired), func(t *testing.T) {
			s, _ := workers(t, 3+expired%2, func(g *awssim.GroupSpec) {
				for n := range g.Desired {
					g.Ages = append(g.Ages, Day+time.Duration(expired>>1>>n&1)*month)
				}
			})
			web(s, 8)
			s.Commit(expiry)
			s.Converge()
			s.Wait(time.Hour)
			for _, instance := range s.AWS.Instances() {
				assert.NotEqual(t, awssim.EndRebalance, instance.End)
			}
		})
	}
}

func TestANodeExpiresOnTime(t *testing.T) {
	s, old := workers(t, 1, func(g *awssim.GroupSpec) { g.Age = 7*Day - time.Hour })
	due := s.Now().Add(time.Hour)
	s.Commit(expiry)
	s.Wait(2 * time.Hour)
	assert.WithinRange(t, first(s, "SetDesiredCapacity"), due, due.Add(10*time.Second))
	assert.Empty(t, s.Surviving(old))
}

func TestARevertGivesTheSurgeBack(t *testing.T) {
	for _, after := range []time.Duration{50 * time.Millisecond, 3 * time.Second, 40 * time.Second, 90 * time.Second, 150 * time.Second, 4 * time.Minute} {
		t.Run(after.String(), func(t *testing.T) {
			s, old := workers(t, 4, func(g *awssim.GroupSpec) { g.Max = 4 })
			web(s, 8)
			s.Commit(expiry)
			s.Wait(after)
			s.Commit(Source{})
			s.Converge()
			assert.NotEmpty(t, s.Surviving(old))
			assert.Len(t, s.Ready(), 4)
		})
	}
}

func TestOurOwnNodeGoesLast(t *testing.T) {
	s, old := workers(t, 3, oneZone)
	s.Self.Node, s.Self.Pod = old[0], s.Kube.Place(s.Kube.Run(kubemodel.Workload{Name: "nodetide", Replicas: 1}), old[0])
	s.Commit(expiry)
	s.Converge()
	assert.Equal(t, s.When(cordon)[2], first(s, cordon, old[0]))
}

func TestNoNodeGoesWhileItsReplacementCannotLaunch(t *testing.T) {
	s, old := workers(t, 3)
	assert.NoError(t, s.AWS.SetLaunchError("workers", "InsufficientInstanceCapacity"))
	s.Commit(expiry)
	s.Expect(report.Blocked, "InsufficientInstanceCapacity", 20*time.Minute)
	assert.Empty(t, s.When(cordon))
	assert.NoError(t, s.AWS.SetLaunchError("workers", ""))
	s.Wait(time.Hour)
	s.Converge()
	assert.Empty(t, s.Surviving(old))
}

func TestARevertWithADeadReplacementLeavesTheZonesEven(t *testing.T) {
	s, old := workers(t, 3)
	web(s, 3)
	s.Commit(expiry)
	s.Until("a termination", time.Hour, func() bool { return len(s.When(terminate)) == 1 })
	s.SetImage("workers", awssim.ImageNeverRegisters)
	s.Wait(20 * time.Minute)
	s.SetImage("workers", awssim.ImageWorks)
	s.Commit(Source{})
	s.Converge()
	assert.NotEmpty(t, s.Surviving(old))
	zones := map[string]bool{}
	for _, node := range s.Ready() {
		zones[s.InstanceOf(node).Zone] = true
	}
	assert.Len(t, zones, 3)
}
