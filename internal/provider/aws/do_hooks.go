package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/spec"
)

func hookSpecification(hook spec.LifecycleHook) asgtypes.LifecycleHookSpecification {
	transition := launchTransition
	if hook.Transition == spec.HookTerminate {
		transition = terminateTransition
	}
	return asgtypes.LifecycleHookSpecification{
		LifecycleHookName: &hook.Name, LifecycleTransition: &transition,
		HeartbeatTimeout: new(int32(hook.HeartbeatTimeout.Std() / time.Second)), DefaultResult: new(strings.ToUpper(string(hook.DefaultResult))),
		NotificationTargetARN: optional(hook.NotificationARN), RoleARN: optional(hook.RoleARN), NotificationMetadata: optional(hook.Metadata),
	}
}

func (c *Cloud) setHook(ctx context.Context, o awsop.SetHook) error {
	g, err := c.findOwned(ctx, o.Group, o.Owner)
	if err != nil || g == nil && o.Hook == nil {
		return err
	}
	if g == nil {
		return op.Stale("group %s does not exist", o.Group)
	}
	hooks, err := c.describeHooks(ctx, o.Group)
	if err != nil {
		return beforeWrite(err)
	}
	if old := hookNamed(hooks, o.Name); old != nil && (o.Hook == nil || clearsField(*old, *o.Hook)) {
		if err := c.deleteHook(ctx, g, o); err != nil {
			return err
		}
	}
	if o.Hook == nil {
		return nil
	}
	hook := hookSpecification(*o.Hook)
	_, err = c.clients.AutoScaling.PutLifecycleHook(ctx, &autoscaling.PutLifecycleHookInput{
		AutoScalingGroupName: &o.Group, LifecycleHookName: &o.Name, LifecycleTransition: hook.LifecycleTransition,
		HeartbeatTimeout: hook.HeartbeatTimeout, DefaultResult: hook.DefaultResult,
		NotificationTargetARN: hook.NotificationTargetARN, RoleARN: hook.RoleARN, NotificationMetadata: hook.NotificationMetadata,
	}, onceInAutoScaling)
	return afterWrite("autoscaling:PutLifecycleHook", err)
}

// clearsField reports whether the hook must be made anew, since an update keeps what it leaves out.
func clearsField(old, hook spec.LifecycleHook) bool {
	return old.NotificationARN != "" && hook.NotificationARN == "" || old.RoleARN != "" && hook.RoleARN == "" || old.Metadata != "" && hook.Metadata == ""
}

func (c *Cloud) deleteHook(ctx context.Context, g *group, o awsop.SetHook) error {
	// Deleting a hook ends the instances that it holds, which a mere edit must not do.
	held := func(i asgtypes.Instance) bool { return strings.HasSuffix(string(i.LifecycleState), ":Wait") }
	if o.Hook != nil && slices.ContainsFunc(g.described.Instances, held) {
		return op.Defer(fmt.Errorf("waiting until no hook holds an instance of group %s, to make hook %s anew", o.Group, o.Name))
	}
	_, err := c.clients.AutoScaling.DeleteLifecycleHook(ctx, &autoscaling.DeleteLifecycleHookInput{AutoScalingGroupName: &o.Group, LifecycleHookName: &o.Name}, onceInAutoScaling)
	return afterDeletion("autoscaling:DeleteLifecycleHook", err)
}

func (c *Cloud) completeHook(ctx context.Context, o op.CompleteHook) error {
	_, err := c.clients.AutoScaling.CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: &o.Group, InstanceId: &o.Instance, LifecycleHookName: &o.Hook, LifecycleActionResult: new("CONTINUE"),
	}, onceInAutoScaling)
	if err := afterDeletion("autoscaling:CompleteLifecycleAction", err); err != nil {
		return err
	}
	c.update(func() { c.writes.completed[o.Instance] = append(slices.Clip(c.writes.completed[o.Instance]), o.Hook) })
	return nil
}

func (c *Cloud) extendHook(ctx context.Context, o op.ExtendHook) error {
	_, err := c.clients.AutoScaling.RecordLifecycleActionHeartbeat(ctx, &autoscaling.RecordLifecycleActionHeartbeatInput{
		AutoScalingGroupName: &o.Group, InstanceId: &o.Instance, LifecycleHookName: &o.Hook,
	})
	return afterDeletion("autoscaling:RecordLifecycleActionHeartbeat", err)
}

var poolStates = map[spec.WarmPoolState]asgtypes.WarmPoolState{
	spec.WarmPoolStopped: asgtypes.WarmPoolStateStopped, spec.WarmPoolRunning: asgtypes.WarmPoolStateRunning,
	spec.WarmPoolHibernated: asgtypes.WarmPoolStateHibernated,
}

func (c *Cloud) setWarmPool(ctx context.Context, o awsop.SetWarmPool) error {
	if o.Pool == nil {
		return c.deleteWarmPool(ctx, o)
	}
	g, err := c.needOwned(ctx, o.Group, o.Owner)
	if err != nil {
		return err
	}
	if old := g.described.WarmPoolConfiguration; old != nil && old.Status == asgtypes.WarmPoolStatusPendingDelete {
		return op.Stale("the earlier warm pool of group %s is still being deleted", o.Group)
	}
	most := -1 // removes an earlier limit
	if o.Pool.MaxPrepared != nil {
		most = *o.Pool.MaxPrepared
	}
	_, err = c.clients.AutoScaling.PutWarmPool(ctx, &autoscaling.PutWarmPoolInput{
		AutoScalingGroupName: &o.Group, MinSize: new(int32(o.Pool.MinSize)), MaxGroupPreparedCapacity: new(int32(most)), PoolState: poolStates[o.Pool.State],
	}, onceInAutoScaling)
	return afterWrite("autoscaling:PutWarmPool", err)
}

func (c *Cloud) deleteWarmPool(ctx context.Context, o awsop.SetWarmPool) error {
	g, err := c.findOwned(ctx, o.Group, o.Owner)
	if g == nil || g.described.WarmPoolConfiguration == nil || g.described.WarmPoolConfiguration.Status == asgtypes.WarmPoolStatusPendingDelete {
		return err
	}
	_, err = c.clients.AutoScaling.DeleteWarmPool(ctx, &autoscaling.DeleteWarmPoolInput{AutoScalingGroupName: &o.Group, ForceDelete: new(true)}, onceInAutoScaling)
	return afterDeletion("autoscaling:DeleteWarmPool", err)
}
