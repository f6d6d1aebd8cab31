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

// ScheduledActionsAPI is the part of Auto Scaling that only a Turndown uses.
type ScheduledActionsAPI interface {
	autoscaling.DescribeScheduledActionsAPIClient
	PutScheduledUpdateGroupAction(context.Context, *autoscaling.PutScheduledUpdateGroupActionInput, ...func(*autoscaling.Options)) (*autoscaling.PutScheduledUpdateGroupActionOutput, error)
	DeleteScheduledAction(context.Context, *autoscaling.DeleteScheduledActionInput, ...func(*autoscaling.Options)) (*autoscaling.DeleteScheduledActionOutput, error)
}

// readScheduled returns ours by group, sorted by name. A group that is gone has none.
func (c *Cloud) readScheduled(ctx context.Context, groups []string) (map[string][]world.ScheduledResize, error) {
	if len(groups) == 0 {
		return nil, nil
	}
	all := map[string][]world.ScheduledResize{}
	for _, group := range groups {
		scheduled, err := c.describeScheduled(ctx, group)
		switch {
		case isNotFound(err):
		case err != nil:
			return nil, err
		default:
			keep(all, group, scheduled)
		}
	}
	return all, nil
}

func (c *Cloud) describeScheduled(ctx context.Context, group string) (scheduled []world.ScheduledResize, err error) {
	err = eachPage("autoscaling:DescribeScheduledActions", func(token *string) (*string, error) {
		out, err := c.clients.AutoScaling.DescribeScheduledActions(ctx, &autoscaling.DescribeScheduledActionsInput{
			AutoScalingGroupName: &group, MaxRecords: new(int32(100)), NextToken: token,
		})
		if err != nil {
			return nil, err
		}
		for _, a := range out.ScheduledUpdateGroupActions {
			if name := sdk.ToString(a.ScheduledActionName); strings.HasPrefix(name, world.ScheduledPrefix) {
				scheduled = append(scheduled, world.ScheduledResize{Name: name, At: sdk.ToTime(a.StartTime).UTC(), Size: world.Size{
					Min: int(sdk.ToInt32(a.MinSize)), Max: int(sdk.ToInt32(a.MaxSize)), Desired: int(sdk.ToInt32(a.DesiredCapacity)),
				}})
			}
		}
		return out.NextToken, nil
	})
	slices.SortFunc(scheduled, func(a, b world.ScheduledResize) int { return strings.Compare(a.Name, b.Name) })
	return scheduled, err
}

func (c *Cloud) scheduleResize(ctx context.Context, o op.ScheduleResize) error {
	if err := c.writeScheduled(ctx, o); err != nil {
		return err
	}
	c.update(func() {
		written := map[string]time.Time{}
		maps.Copy(written, c.scheduledWritten)
		written[o.Group], c.scheduledWritten = c.now(), written
	})
	return nil
}

func (c *Cloud) writeScheduled(ctx context.Context, o op.ScheduleResize) error {
	if !o.Present {
		_, err := c.clients.AutoScaling.DeleteScheduledAction(ctx, &autoscaling.DeleteScheduledActionInput{
			AutoScalingGroupName: &o.Group, ScheduledActionName: &o.Resize.Name,
		}, onceInAutoScaling)
		if isNotFound(err) {
			return nil
		}
		return afterWrite("autoscaling:DeleteScheduledAction", err)
	}
	size := o.Resize.Size
	if err := checkBounds(o.Group, size); err != nil {
		return err
	}
	_, err := c.clients.AutoScaling.PutScheduledUpdateGroupAction(ctx, &autoscaling.PutScheduledUpdateGroupActionInput{
		AutoScalingGroupName: &o.Group, ScheduledActionName: &o.Resize.Name, StartTime: &o.Resize.At,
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
