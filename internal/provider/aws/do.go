package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Do carries out a cloud op. op.Classify tells what its error means.
func (c *Cloud) Do(ctx context.Context, o op.Op) error {
	switch o := o.(type) {
	case op.Resize:
		return c.resize(ctx, o)
	case op.LaunchInZone:
		return c.launchInZone(ctx, o)
	case op.Terminate:
		return c.terminate(ctx, o)
	case op.RebootInstance:
		_, err := c.clients.EC2.RebootInstances(ctx, &ec2.RebootInstancesInput{InstanceIds: []string{o.Instance}})
		return afterWrite("ec2:RebootInstances", err)
	case op.SetProcess:
		return c.setProcess(ctx, o)
	case op.MarkGroup:
		return c.markGroup(ctx, o)
	case op.SetTarget:
		return c.setTarget(ctx, o)
	case op.ScheduleResize:
		return c.scheduleResize(ctx, o)
	case op.Protect:
		return c.protect(ctx, o)
	case op.CompleteHook:
		return c.completeHook(ctx, o)
	case op.ExtendHook:
		return c.extendHook(ctx, o)
	case op.Acknowledge:
		return c.acknowledge(ctx, o)
	case awsop.NetworkOp:
		return c.doNetwork(ctx, o)
	}
	return c.doOwned(ctx, o)
}

// The SDK may retry no write. A repeated termination could shrink a group twice, a repeated resize
// would skip its precondition, and a refused retry would hide that the first attempt took effect.
func onceInAutoScaling(o *autoscaling.Options) { o.Retryer = sdk.NopRetryer{} }
func onceInELB(o *elb.Options)                 { o.Retryer = sdk.NopRetryer{} }
func onceInEC2(o *ec2.Options)                 { o.Retryer = sdk.NopRetryer{} }
func onceInEKS(o *eks.Options)                 { o.Retryer = sdk.NopRetryer{} }
func onceInSQS(o *sqs.Options)                 { o.Retryer = sdk.NopRetryer{} }

// current is a group as just read, with our own writes laid over it.
type current struct {
	*group
	size       world.Size
	terminated map[string]time.Time
	unshown    groupLog
}

// reread leaves the log as it is, because the latest reading may still need what this one shows.
func (c *Cloud) reread(ctx context.Context, name string) (current, error) {
	// A later reading may shorten the log while this one is under way.
	c.mu.Lock()
	log, terminated := c.writes.groups[name], maps.Clone(c.writes.terminated)
	c.mu.Unlock()
	started, groups := c.now(), map[string]*group{}
	if err := c.describeGroups(ctx, []string{name}, nil, groups); err != nil {
		return current{}, beforeWrite(err)
	}
	g := groups[name]
	if g == nil {
		return current{}, op.Stale("group %s no longer exists", name)
	}
	unshown := log.unshown(g, started)
	return current{g, unshown.replay(g.Size), terminated, unshown}, nil
}

func (g current) checkSize(want world.Size) error {
	if n := slices.IndexFunc(g.unshown, func(w groupWrite) bool { return w.doubtful && w.from != w.to }); n >= 0 {
		return op.Defer(fmt.Errorf("waiting up to a minute for AWS to show whether group %s shrank by instance %s", g.Name, g.unshown[n].instance))
	}
	if g.size != want {
		return op.Stale("group %s now has %s, not %s", g.Name, describeSize(g.size), describeSize(want))
	}
	return nil
}

func checkBounds(group string, size world.Size) error {
	if size.Min < 0 || size.Desired < size.Min || size.Desired > size.Max {
		return op.Reject(fmt.Errorf("group %s cannot have %s", group, describeSize(size)))
	}
	return nil
}

func describeSize(s world.Size) string {
	return fmt.Sprintf("min %d, max %d and desired %d", s.Min, s.Max, s.Desired)
}

func (c *Cloud) logGroupWrite(group string, write groupWrite) {
	write.at = c.now()
	c.update(func() {
		c.writes.groups[group] = append(c.writes.groups[group], write)
		if write.instance != "" && !write.doubtful {
			c.writes.terminated[write.instance] = write.at
		}
	})
}

func (c *Cloud) resize(ctx context.Context, o op.Resize) error {
	if err := checkBounds(o.Group, o.To); err != nil {
		return err
	}
	g, err := c.reread(ctx, o.Group)
	if err != nil {
		return err
	}
	if err := g.checkSize(o.From); err != nil || o.From == o.To {
		return err
	}
	if err := c.writeSize(ctx, o); err != nil {
		return err
	}
	c.logGroupWrite(o.Group, groupWrite{from: o.From, to: o.To})
	return nil
}

// writeSize sends only what changes, so as not to undo what someone else changes meanwhile.
func (c *Cloud) writeSize(ctx context.Context, o op.Resize) error {
	changed := func(from, to int) *int32 {
		if from == to {
			return nil
		}
		return new(int32(to))
	}
	least, most, desired := changed(o.From.Min, o.To.Min), changed(o.From.Max, o.To.Max), changed(o.From.Desired, o.To.Desired)
	if least == nil && most == nil {
		_, err := c.clients.AutoScaling.SetDesiredCapacity(ctx, &autoscaling.SetDesiredCapacityInput{
			AutoScalingGroupName: &o.Group, DesiredCapacity: desired,
		}, onceInAutoScaling)
		return afterWrite("autoscaling:SetDesiredCapacity", err)
	}
	_, err := c.clients.AutoScaling.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{
		AutoScalingGroupName: &o.Group, MinSize: least, MaxSize: most, DesiredCapacity: desired,
	}, onceInAutoScaling)
	return afterWrite("autoscaling:UpdateAutoScalingGroup", err)
}

func (c *Cloud) terminate(ctx context.Context, o op.Terminate) error {
	g, err := c.reread(ctx, o.Group)
	if err != nil {
		return err
	}
	if _, ended := g.terminated[o.Instance]; ended || !g.counts(o.Instance) {
		return op.Stale("instance %s is no longer in service in group %s", o.Instance, o.Group)
	}
	write := groupWrite{instance: o.Instance, from: g.size, to: g.size}
	if o.Shrink {
		if err := g.checkSize(o.Size); err != nil {
			return err
		}
		write.to.Desired -= g.members[o.Instance].Weight
		if err := checkBounds(o.Group, write.to); err != nil {
			return err
		}
	}
	_, err = c.clients.AutoScaling.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: &o.Instance, ShouldDecrementDesiredCapacity: &o.Shrink,
	}, onceInAutoScaling)
	err = afterWrite("autoscaling:TerminateInstanceInAutoScalingGroup", err)
	write.doubtful = err != nil && op.Classify(err) == op.Unknown
	if err == nil || write.doubtful {
		c.logGroupWrite(o.Group, write)
	}
	return err
}

func (c *Cloud) setProcess(ctx context.Context, o op.SetProcess) (err error) {
	action, processes := "autoscaling:SuspendProcesses", []string{string(o.Process)}
	if o.Suspended {
		_, err = c.clients.AutoScaling.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &o.Group, ScalingProcesses: processes}, onceInAutoScaling)
	} else {
		action = "autoscaling:ResumeProcesses"
		_, err = c.clients.AutoScaling.ResumeProcesses(ctx, &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &o.Group, ScalingProcesses: processes}, onceInAutoScaling)
	}
	if err != nil {
		return afterWrite(action, err)
	}
	key, write := processKey{o.Group, o.Process}, switchWrite{c.now(), o.Suspended}
	c.update(func() { c.writes.processes[key] = append(c.writes.processes[key], write) })
	return nil
}

func (c *Cloud) setTarget(ctx context.Context, o op.SetTarget) error {
	action, err := c.writeTargets(ctx, o.TargetGroup, []elbtypes.TargetDescription{{Id: &o.Instance, Port: new(int32(o.Port))}}, o.Registered)
	// The write is logged even if the group is gone, or a machine that stays would wait for ever to rejoin it.
	if err != nil && errorCode(err) != targetGroupNotFound {
		return afterWrite(action, err)
	}
	key, write := targetKey{o.TargetGroup, o.Instance, o.Port}, switchWrite{c.now(), o.Registered}
	edit := editMembers(o.TargetGroup, []awsworld.Member{{ID: o.Instance, Port: o.Port}}, o.Registered)
	c.update(func() {
		c.writes.targets[key] = append(c.writes.targets[key], write)
		c.writes.network = append(c.writes.network, networkWrite{write.at, edit})
	})
	return nil
}
