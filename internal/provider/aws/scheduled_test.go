package aws_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

func scheduling(groups ...string) world.CloudQuery {
	query := workers()
	query.Scheduling = groups
	return query
}

func checkScheduled(a *account) {
	morning := a.now().UTC().Truncate(time.Second).Add(12 * time.Hour)
	_, err := a.clients.AutoScaling.PutScheduledUpdateGroupAction(a.Context(), &autoscaling.PutScheduledUpdateGroupActionInput{
		AutoScalingGroupName: &a.group, ScheduledActionName: new("theirs"), StartTime: new(morning.Add(-time.Hour)), MinSize: new(int32(1)),
	})
	require.NoError(a, err)
	wake := world.ScheduledResize{Name: "nodetide-wake", At: morning, Size: size(4)}
	first := world.ScheduledResize{Name: "nodetide-first", At: morning.Add(-time.Minute), Size: world.Size{Max: 1, Desired: 1}}
	shown := func() []world.ScheduledResize { return a.read(scheduling(a.group, "nobody")).Scheduled[a.group] }
	a.do(op.ScheduleResize{Group: a.group, Resize: wake, Present: true})
	a.do(op.ScheduleResize{Group: a.group, Resize: first, Present: true})
	assert.Equal(a, []world.ScheduledResize{first, wake}, shown())

	wake.At, wake.Size = morning.Add(time.Hour), size(5)
	a.do(op.ScheduleResize{Group: a.group, Resize: wake, Present: true})
	for range 2 {
		a.do(op.ScheduleResize{Group: a.group, Resize: world.ScheduledResize{Name: first.Name}})
		assert.Equal(a, []world.ScheduledResize{wake}, shown())
	}
}

func TestAScheduledActionShowsOnceReadBackAndGoesOnceRun(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	wake := world.ScheduledResize{Name: "nodetide-wake", At: epoch.Add(time.Hour), Size: world.Size{Min: 2, Max: 10, Desired: 4}}
	f.read(scheduling("workers"))
	f.do(op.ScheduleResize{Group: "workers", Resize: wake, Present: true})
	assert.Empty(t, f.cloud.Facts().Scheduled)
	assert.Contains(t, f.cloud.Facts().ScheduledWritten, "workers")
	assert.Equal(t, map[string][]world.ScheduledResize{"workers": {wake}}, f.read(scheduling("workers")).Scheduled)

	clash := world.ScheduledResize{Name: "nodetide-first", At: wake.At, Size: size(1)}
	assert.Contains(t, f.fails(op.Rejected, op.ScheduleResize{Group: "workers", Resize: clash, Present: true}), "start time already exists")
	f.fails(op.Outdated, op.ScheduleResize{Group: "nobody", Resize: wake, Present: true})
	f.do(op.ScheduleResize{Group: "nobody", Resize: wake})

	f.wait(time.Hour)
	facts := f.read(scheduling("workers"))
	assert.Empty(t, facts.Scheduled)
	assert.Equal(t, wake.Size, facts.Groups[0].Size)
	assert.Contains(t, f.fails(op.Rejected, op.ScheduleResize{Group: "workers", Resize: wake, Present: true}), "in the past")
}

func TestScheduledActionsAreReadOnlyWhenAskedForAndSpoilNothingElse(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	f.sim.Deny("autoscaling:DescribeScheduledActions")
	assert.True(t, f.read(workers()).ScheduledRead.Known())
	assert.Zero(t, f.sim.Counts()["DescribeScheduledActions"])

	require.ErrorContains(t, f.cloud.Refresh(t.Context(), scheduling("workers")), "AWS denied autoscaling:DescribeScheduledActions")
	facts := f.cloud.Facts()
	assert.False(t, facts.ScheduledRead.Known())
	assert.True(t, facts.Read.Known() && facts.TargetsRead.Known() && awsworld.Of(facts).Owned.Read.Known())
}
