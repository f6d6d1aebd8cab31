package aws

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// AlarmsAPI is the part of Auto Scaling that only a Turndown uses.
type AlarmsAPI interface {
	autoscaling.DescribeScheduledActionsAPIClient
	PutScheduledUpdateGroupAction(context.Context, *autoscaling.PutScheduledUpdateGroupActionInput, ...func(*autoscaling.Options)) (*autoscaling.PutScheduledUpdateGroupActionOutput, error)
	DeleteScheduledAction(context.Context, *autoscaling.DeleteScheduledActionInput, ...func(*autoscaling.Options)) (*autoscaling.DeleteScheduledActionOutput, error)
}

// readAlarms returns ours by group, sorted by name. A group that is gone has none.
func (c *Cloud) readAlarms(ctx context.Context, groups []string) (map[string][]world.Alarm, error) {
	if len(groups) == 0 {
		return nil, nil
	}
	all := map[string][]world.Alarm{}
	for _, group := range groups {
		alarms, err := c.describeAlarms(ctx, group)
		switch {
		case isNotFound(err):
		case err != nil:
			return nil, err
		default:
			keep(all, group, alarms)
		}
	}
	return all, nil
}

func (c *Cloud) describeAlarms(ctx context.Context, group string) (alarms []world.Alarm, err error) {
	err = eachPage("autoscaling:DescribeScheduledActions", func(token *string) (*string, error) {
		out, err := c.clients.AutoScaling.DescribeScheduledActions(ctx, &autoscaling.DescribeScheduledActionsInput{
			AutoScalingGroupName: &group, MaxRecords: new(int32(100)), NextToken: token,
		})
		if err != nil {
			return nil, err
		}
		for _, a := range out.ScheduledUpdateGroupActions {
			if name := sdk.ToString(a.ScheduledActionName); strings.HasPrefix(name, world.AlarmPrefix) {
				alarms = append(alarms, world.Alarm{Name: name, At: sdk.ToTime(a.StartTime).UTC(), Size: world.Size{
					Min: int(sdk.ToInt32(a.MinSize)), Max: int(sdk.ToInt32(a.MaxSize)), Desired: int(sdk.ToInt32(a.DesiredCapacity)),
				}})
			}
		}
		return out.NextToken, nil
	})
	slices.SortFunc(alarms, func(a, b world.Alarm) int { return strings.Compare(a.Name, b.Name) })
	return alarms, err
}

func (c *Cloud) setAlarm(ctx context.Context, o op.SetAlarm) error {
	if err := c.writeAlarm(ctx, o); err != nil {
		return err
	}
	c.update(func() {
		written := map[string]time.Time{}
		maps.Copy(written, c.alarmsWritten)
		written[o.Group], c.alarmsWritten = c.now(), written
	})
	return nil
}

func (c *Cloud) writeAlarm(ctx context.Context, o op.SetAlarm) error {
	if !o.Present {
		_, err := c.clients.AutoScaling.DeleteScheduledAction(ctx, &autoscaling.DeleteScheduledActionInput{
			AutoScalingGroupName: &o.Group, ScheduledActionName: &o.Alarm.Name,
		}, onceInAutoScaling)
		if isNotFound(err) {
			return nil
		}
		return afterWrite("autoscaling:DeleteScheduledAction", err)
	}
	size := o.Alarm.Size
	if err := checkBounds(o.Group, size); err != nil {
		return err
	}
	_, err := c.clients.AutoScaling.PutScheduledUpdateGroupAction(ctx, &autoscaling.PutScheduledUpdateGroupActionInput{
		AutoScalingGroupName: &o.Group, ScheduledActionName: &o.Alarm.Name, StartTime: &o.Alarm.At,
		MinSize: new(int32(size.Min)), MaxSize: new(int32(size.Max)), DesiredCapacity: new(int32(size.Desired)),
	}, onceInAutoScaling)
	const action = "autoscaling:PutScheduledUpdateGroupAction"
	if errorCode(err) == "AlreadyExists" {
		// Another action has that start time, which no new reading will change.
		return op.Reject(explain(action, err))
	}
	return afterWrite(action, err)
}

// isNotFound is looser than isGone, since the calls on scheduled actions each word it their own way.
func isNotFound(err error) bool { return isOneOf(err, nil, []string{"not found"}) }
