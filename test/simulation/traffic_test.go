package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

func behind(s *Sim, delay time.Duration) func(*awssim.GroupSpec) {
	arn := s.AWS.AddTargetGroup(awssim.TargetGroupSpec{Name: "ingress", DeregistrationDelay: delay})
	return func(g *awssim.GroupSpec) { g.TargetGroups = []string{arn} }
}

func TestPodsStayWhileABalancerMaySendConnections(t *testing.T) {
	for name, c := range map[string]struct {
		settings    string
		delay, want time.Duration
	}{
		"by default":               {"", 5 * time.Minute, 2 * time.Minute},
		"as set":                   {"deregistrationWait: 4m, drainTimeout: 1m", 5 * time.Minute, 4 * time.Minute},
		"until the target is gone": {"", 30 * time.Second, 30 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := New(t, Options{})
			addWorkers(s, 3, firstOld, oneZone, behind(s, c.delay))
			web(s, 3)
			s.Commit(Source{Lifecycle: expiry.Lifecycle, Disruption: c.settings})
			s.Converge()
			assert.WithinDuration(t, first(s, "DeregisterTargets").Add(c.want), first(s, "evict"), 2*cloudPoll)
		})
	}
}

func TestABalancersHealthCheckEndsNoNodeInMidDrain(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	old := addWorkers(s, 3, firstOld, oneZone, behind(s, 30*time.Second), func(g *awssim.GroupSpec) { g.HealthCheckType = "ELB" })
	s.Run(kubemodel.Workload{Name: "slow", Replicas: 1, StopTime: 5 * time.Minute}, old[0])
	s.Commit(expiry)
	s.Converge()
	assert.Equal(t, awssim.EndTerminateInGroup, s.InstanceOf(old[0]).End)
}

func TestADrainLeavesTheAccountItsShareOfReads(t *testing.T) {
	t.Parallel()
	s := New(t, Options{})
	for n := range 400 {
		s.AWS.AddTargetGroup(awssim.TargetGroupSpec{Name: fmt.Sprint("other-", n)})
	}
	old := addWorkers(s, 2, firstOld, oneZone, behind(s, 30*time.Second))
	s.AWS.LimitReads(awssim.ServiceELB, awssim.Bucket{Size: awssim.ELBDescribes.Size, PerSecond: 0.6 * awssim.ELBDescribes.PerSecond})
	s.OnPass = func(reconcile.Result) {
		for _, call := range s.AWS.Calls() {
			require.Empty(t, call.Error, call.Operation)
		}
	}
	s.Commit(expiry)
	s.Until("the node to end", 6*time.Minute, func() bool { return len(s.Surviving(old)) == 1 })
	s.Converge()
}

func TestManyManagedGroupsCostOneCallEach(t *testing.T) {
	t.Parallel()
	s, source := New(t, Options{}), expiry
	for n := range 30 {
		name := fmt.Sprint("team-", n)
		s.AddGroup(awssim.GroupSpec{Name: name, Cluster: ClusterName, Max: 2, Desired: 1, Age: Day})
		source.Groups = append(source.Groups, Group{Name: name})
	}
	addWorkers(s, 1)
	s.Commit(source)
	s.Wait(10 * time.Second)
	s.AWS.ResetCalls()
	s.Wait(2 * cloudPoll)
	counts := s.AWS.Counts()
	require.Positive(t, counts["DescribeNodegroup"])
	assert.Less(t, len(s.AWS.Calls()), counts["DescribeNodegroup"]*3/2, counts)
}
