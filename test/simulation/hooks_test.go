package simulation

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const completeHook = "CompleteLifecycleAction"

func addHook(s *Sim, name string, timeout time.Duration) {
	accepted(s.AWS.AutoScaling().PutLifecycleHook(s.t.Context(), &autoscaling.PutLifecycleHookInput{
		AutoScalingGroupName: new("workers"), LifecycleHookName: &name, LifecycleTransition: new("autoscaling:EC2_INSTANCE_TERMINATING"),
		HeartbeatTimeout: new(int32(timeout.Seconds())), DefaultResult: new("CONTINUE"),
	}))
}

func terminateElsewhere(s *Sim, node string) {
	accepted(s.AWS.AutoScaling().TerminateInstanceInAutoScalingGroup(s.t.Context(), &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: new(s.InstanceOf(node).ID), ShouldDecrementDesiredCapacity: new(false),
	}))
}

func neverBlocked(s *Sim) {
	s.OnPass = func(result reconcile.Result) {
		for _, change := range result.Report.Changes {
			require.NotEqual(s.t, report.Blocked, change.Outcome.State, describe(change))
		}
	}
}

func TestSomeoneElsesHookGetsAllItsTime(t *testing.T) {
	s, nodes, _ := spotWorkers(t)
	neverBlocked(s)
	addHook(s, "ship-logs", time.Hour)
	addHook(s, "nodetide", time.Hour)
	s.Retire(nodes[0], false)
	untilTerminated(s, 1)
	s.Wait(55 * time.Minute)
	assert.Equal(t, awssim.Running, s.InstanceOf(nodes[0]).State)
	assert.Len(t, s.When(completeHook), 1)
	s.Converge()
}

func TestAHookOutlastsTheDrain(t *testing.T) {
	for name, completions := range map[string]int{"nodetide": 1, "ship-logs": 0} {
		t.Run(name, func(t *testing.T) {
			s, nodes, _ := spotWorkers(t)
			addHook(s, name, 30*time.Second)
			s.Run(kubemodel.Workload{Name: "slow", Replicas: 1, StopTime: 8 * time.Minute}, nodes[0])
			terminateElsewhere(s, nodes[0])
			s.Wait(8 * time.Minute)
			assert.Equal(t, awssim.Running, s.InstanceOf(nodes[0]).State)
			s.Wait(2 * time.Minute)
			assert.Equal(t, awssim.Terminated, s.InstanceOf(nodes[0]).State)
			assert.Len(t, s.When(completeHook), completions)
			s.Converge()
		})
	}
}

func TestADeclaredHookIsOursUnlessItTellsSomeoneElse(t *testing.T) {
	const role = "roleARN: '" + nodeRole + "'"
	for target, completions := range map[string]int{
		"": 1, "notificationARN: 'arn:aws:sqs:us-east-1:123456789012:notices', " + role: 1, "notificationARN: 'arn:aws:sns:us-east-1:123456789012:backup', " + role: 0,
	} {
		t.Run(target, func(t *testing.T) {
			g := pool(2)
			g.More = "lifecycleHooks: [{name: drain, transition: terminate, " + target + "}]"
			s, nodes := owning(t, g)
			s.AWS.AddQueue(listening.Queue)
			s.Commit(Source{Owned: []Owned{g}, Queue: listening.Queue})
			terminateElsewhere(s, nodes[0])
			s.Converge()
			assert.Len(t, s.When(completeHook), completions)
		})
	}
}

func TestARepairDoesNotWaitForEKSToDrainADeadNode(t *testing.T) {
	s, nodes := workers(t, 5, func(g *awssim.GroupSpec) { g.Cluster = ClusterName })
	neverBlocked(s)
	s.Commit(Source{Lifecycle: "repair: {notReadyFor: 2m}"})
	s.Wait(time.Minute)
	s.Kube.StopKubelet(nodes[0])
	s.AWS.Silence(s.InstanceOf(nodes[0]).ID)
	untilTerminated(s, 1)
	s.Until("its end", 2*time.Minute, func() bool { return s.InstanceOf(nodes[0]).State == awssim.Terminated })
	s.Converge()
}
