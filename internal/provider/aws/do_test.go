package aws_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

func TestNothingIsWrittenPastAPrecondition(t *testing.T) {
	f := newFixture(t)
	members := f.addWorkers()
	floor := f.add(awssim.GroupSpec{Name: "floor", Min: 1, Max: 1, Desired: 1}).Members[0]
	f.fails(op.Outdated, resize(2, 4))
	f.fails(op.Outdated, op.Resize{Group: "gone", From: size(3), To: size(4)})
	f.fails(op.Outdated, shrink(members[0], 4))
	f.fails(op.Outdated, op.Terminate{Group: "workers", Instance: floor})
	f.fails(op.Rejected, resize(3, 10))
	f.fails(op.Rejected, op.Terminate{Group: "floor", Instance: floor, Shrink: true, Size: world.Size{Min: 1, Max: 1, Desired: 1}})
	f.fails(op.Rejected, op.DeleteNode{Name: "node"})
	f.do(resize(3, 3))
	assert.Empty(t, f.sim.Writes())
}

func TestAResizeSendsOnlyWhatChanges(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	f.do(op.Resize{Group: "workers", From: size(3), To: world.Size{Min: 1, Max: 10, Desired: 3}})
	assert.Equal(t, &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: new("workers"), MaxSize: new(int32(10))}, f.sim.Writes()[0].Input)
}

func TestShrinkingGoesByWeight(t *testing.T) {
	f := newFixture(t)
	id := f.add(awssim.GroupSpec{Name: "workers", Min: 1, Max: 9, Desired: 8, Weights: map[string]int{"m5.xlarge": 4}}).Members[0]
	assert.Equal(t, 4, f.read(workers()).Instances[id].Weight)
	f.do(shrink(id, 8))
	assert.Equal(t, size(4), f.cloud.Facts().Groups[0].Size)
	assert.Equal(t, 4, f.trueDesired())
}

func TestAFailedWriteIsClassifiedAndNeverRetried(t *testing.T) {
	for action, build := range map[string]func(id, arn string) op.Op{
		"autoscaling:SetDesiredCapacity":                  func(_, _ string) op.Op { return resize(3, 4) },
		"autoscaling:UpdateAutoScalingGroup":              func(_, _ string) op.Op { return op.Resize{Group: "workers", From: size(3)} },
		"autoscaling:TerminateInstanceInAutoScalingGroup": func(id, _ string) op.Op { return shrink(id, 3) },
		"autoscaling:SuspendProcesses": func(_, _ string) op.Op {
			return op.SetProcess{Group: "workers", Process: awsworld.ProcessLaunch, Suspended: true}
		},
		"autoscaling:ResumeProcesses":            func(_, _ string) op.Op { return op.SetProcess{Group: "workers", Process: awsworld.ProcessLaunch} },
		"elasticloadbalancing:DeregisterTargets": func(id, arn string) op.Op { return op.SetTarget{TargetGroup: arn, Instance: id, Port: 80} },
		"elasticloadbalancing:RegisterTargets": func(id, arn string) op.Op {
			return op.SetTarget{TargetGroup: arn, Instance: id, Port: 81, Registered: true}
		},
	} {
		_, operation, _ := strings.Cut(action, ":")
		for _, tc := range []struct {
			name  string
			fault awssim.FaultKind
			want  op.Failure
		}{
			{"throttled", awssim.Throttle, op.Deferred}, {"failed", awssim.Fail, op.Unknown},
			{"reply lost", awssim.LoseReply, op.Unknown}, {"denied", 0, op.Rejected},
		} {
			t.Run(operation+" "+tc.name, func(t *testing.T) {
				f := newFixture(t)
				arn := f.sim.AddTargetGroup(awssim.TargetGroupSpec{Name: "web"})
				id := f.addWorkers(arn)[0]
				before := f.read(workers(id))
				if tc.fault == 0 {
					f.sim.Deny(action)
				} else {
					f.sim.Inject(awssim.Fault{Operation: operation, Kind: tc.fault, Times: 1})
				}
				assert.Contains(t, f.fails(tc.want, build(id, arn)), action)
				assert.Len(t, f.sim.Writes(), 1)
				assert.Equal(t, before, f.cloud.Facts(), "only writes known to be done are laid over")
			})
		}
	}
}

func TestAFailedRereadWritesNothing(t *testing.T) {
	f := newFixture(t)
	id := f.addWorkers()[0]
	f.sim.Inject(awssim.Fault{Operation: "DescribeAutoScalingGroups", Kind: awssim.Fail})
	f.fails(op.Deferred, shrink(id, 3))
	f.sim.ClearFaults()
	f.sim.Deny("autoscaling:DescribeAutoScalingGroups")
	f.fails(op.Rejected, resize(3, 4))
	assert.Empty(t, f.sim.Writes())
}

func TestARefusalThatShowsALaggingRereadIsOutdated(t *testing.T) {
	f := newFixture(t)
	members := f.addWorkers()
	f.sim.SetFaults(awssim.Faults{Lag: time.Minute})
	require.NoError(t, f.sim.Kill(members[0]))
	f.wait(10 * time.Second)
	f.fails(op.Outdated, op.Terminate{Group: "workers", Instance: members[0]})
	f.setDesired(1)
	f.fails(op.Outdated, shrink(members[1], 3))
}

func TestALostReplyNeverShrinksAGroupTwice(t *testing.T) {
	f := newFixture(t)
	id := f.addWorkers()[0]
	f.sim.SetFaults(awssim.Faults{Lag: 20 * time.Second})
	f.sim.Inject(awssim.Fault{Operation: "TerminateInstanceInAutoScalingGroup", Kind: awssim.LoseReply, Times: 1})
	f.fails(op.Unknown, shrink(id, 3))
	f.fails(op.Deferred, shrink(id, 3))
	f.wait(20 * time.Second)
	f.fails(op.Outdated, shrink(id, 3))
	assert.Equal(t, 2, f.trueDesired())
	f.do(resize(2, 3))
}

func TestATerminationThatNeverShowsMayBeRepeatedAfterAMinute(t *testing.T) {
	f := newFixture(t)
	id := f.addWorkers()[0]
	f.sim.Inject(awssim.Fault{Operation: "TerminateInstanceInAutoScalingGroup", Kind: awssim.Fail, Times: 1})
	f.fails(op.Unknown, shrink(id, 3))
	f.wait(time.Minute)
	f.do(shrink(id, 3))
	assert.Equal(t, 2, f.trueDesired())
}

func TestReadsAndWritesMayOverlap(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	f.read(workers())
	var readers sync.WaitGroup
	defer readers.Wait()
	for range 3 {
		readers.Go(func() {
			for range 10 {
				assert.NoError(t, f.cloud.Refresh(t.Context(), workers()))
			}
		})
	}
	for desired := 3; desired < 9; desired++ {
		f.do(resize(desired, desired+1))
		assert.Equal(t, size(desired+1), f.cloud.Facts().Groups[0].Size)
	}
}

func TestALaunchInAZone(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	launch := op.LaunchInZone{Group: "workers", Zone: "us-east-1c", From: size(3), Capacity: 1, Token: "once"}
	require.NoError(t, f.sim.SetLaunchError("workers", "There is no capacity"))
	refused := launch
	refused.Token = "refused"
	require.ErrorContains(t, f.cloud.Do(t.Context(), refused), "us-east-1c: InsufficientInstanceCapacity: There is no capacity")
	require.NoError(t, f.sim.SetLaunchError("workers", ""))

	f.do(launch)
	f.fails(op.Outdated, launch)
	instances := f.sim.Instances()
	require.Len(t, instances, 4)
	assert.Equal(t, []any{"us-east-1c", 4}, []any{instances[3].Zone, f.trueDesired()})
}
