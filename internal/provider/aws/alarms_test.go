package aws_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

func alarmed(groups ...string) world.CloudQuery {
	query := workers()
	query.Alarmed = groups
	return query
}

func checkAlarms(a *account) {
	morning := a.now().UTC().Truncate(time.Second).Add(12 * time.Hour)
	_, err := a.clients.AutoScaling.PutScheduledUpdateGroupAction(a.Context(), &autoscaling.PutScheduledUpdateGroupActionInput{
		AutoScalingGroupName: &a.group, ScheduledActionName: new("theirs"), StartTime: new(morning.Add(-time.Hour)), MinSize: new(int32(1)),
	})
	require.NoError(a, err)
	wake := world.Alarm{Name: "nodetide-wake", At: morning, Size: size(4)}
	first := world.Alarm{Name: "nodetide-first", At: morning.Add(-time.Minute), Size: world.Size{Max: 1, Desired: 1}}
	shown := func() []world.Alarm { return a.read(alarmed(a.group, "nobody")).Alarms[a.group] }
	a.do(op.SetAlarm{Group: a.group, Alarm: wake, Present: true})
	a.do(op.SetAlarm{Group: a.group, Alarm: first, Present: true})
	assert.Equal(a, []world.Alarm{first, wake}, shown())

	wake.At, wake.Size = morning.Add(time.Hour), size(5)
	a.do(op.SetAlarm{Group: a.group, Alarm: wake, Present: true})
	for range 2 {
		a.do(op.SetAlarm{Group: a.group, Alarm: world.Alarm{Name: first.Name}})
		assert.Equal(a, []world.Alarm{wake}, shown())
	}
}

func TestAnAlarmShowsOnceReadBackAndGoesOnceRun(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	wake := world.Alarm{Name: "nodetide-wake", At: epoch.Add(time.Hour), Size: world.Size{Min: 2, Max: 10, Desired: 4}}
	f.read(alarmed("workers"))
	f.do(op.SetAlarm{Group: "workers", Alarm: wake, Present: true})
	assert.Empty(t, f.cloud.Facts().Alarms)
	assert.Contains(t, f.cloud.Facts().AlarmsWritten, "workers")
	assert.Equal(t, map[string][]world.Alarm{"workers": {wake}}, f.read(alarmed("workers")).Alarms)

	clash := world.Alarm{Name: "nodetide-first", At: wake.At, Size: size(1)}
	assert.Contains(t, f.fails(op.Rejected, op.SetAlarm{Group: "workers", Alarm: clash, Present: true}), "start time already exists")
	f.fails(op.Outdated, op.SetAlarm{Group: "nobody", Alarm: wake, Present: true})
	f.do(op.SetAlarm{Group: "nobody", Alarm: wake})

	f.wait(time.Hour)
	facts := f.read(alarmed("workers"))
	assert.Empty(t, facts.Alarms)
	assert.Equal(t, wake.Size, facts.Groups[0].Size)
	assert.Contains(t, f.fails(op.Rejected, op.SetAlarm{Group: "workers", Alarm: wake, Present: true}), "in the past")
}

func TestAlarmsAreReadOnlyWhenAskedForAndSpoilNothingElse(t *testing.T) {
	f := newFixture(t)
	f.addWorkers()
	f.sim.Deny("autoscaling:DescribeScheduledActions")
	assert.True(t, f.read(workers()).AlarmsRead.Known())
	assert.Zero(t, f.sim.Counts()["DescribeScheduledActions"])

	require.ErrorContains(t, f.cloud.Refresh(t.Context(), alarmed("workers")), "AWS denied autoscaling:DescribeScheduledActions")
	facts := f.cloud.Facts()
	assert.False(t, facts.AlarmsRead.Known())
	assert.True(t, facts.Read.Known() && facts.TargetsRead.Known() && facts.Owned.Read.Known())
}
