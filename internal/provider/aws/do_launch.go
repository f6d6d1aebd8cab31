package aws

import (
	"context"
	"fmt"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/nodetide/nodetide/internal/model/op"
)

// launchInZone asks for no retry: Auto Scaling would make that in any zone.
func (c *Cloud) launchInZone(ctx context.Context, o op.LaunchInZone) error {
	g, err := c.reread(ctx, o.Group)
	if err != nil {
		return err
	}
	if err := g.checkSize(o.From); err != nil {
		return err
	}
	out, err := c.clients.AutoScaling.LaunchInstances(ctx, &autoscaling.LaunchInstancesInput{
		AutoScalingGroupName: &o.Group, AvailabilityZones: []string{o.Zone}, RequestedCapacity: new(int32(o.Capacity)), ClientToken: &o.Token,
	}, onceInAutoScaling)
	if err != nil {
		return afterWrite("autoscaling:LaunchInstances", err)
	}
	// A launch that fails is still answered with success.
	if len(out.Instances) == 0 {
		cause := "AWS gave no reason"
		if len(out.Errors) > 0 {
			cause = sdk.ToString(out.Errors[0].ErrorCode) + ": " + sdk.ToString(out.Errors[0].ErrorMessage)
		}
		return op.Reject(fmt.Errorf("no machine could be launched in %s: %s", o.Zone, cause))
	}
	to := o.From
	to.Desired += o.Capacity
	c.logGroupWrite(o.Group, groupWrite{from: o.From, to: to})
	return nil
}
