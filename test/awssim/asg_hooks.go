package awssim

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

var hookName = regexp.MustCompile(`^[A-Za-z0-9\-_/]{1,255}$`)

func (g *group) hook(name *string) (hook, bool) {
	return find(g.hooks, func(h hook) bool { return h.name == aws.ToString(name) })
}

// putHook keeps what an update leaves out.
func (g *group) putHook(in *autoscaling.PutLifecycleHookInput) error {
	old, exists := g.hook(in.LifecycleHookName)
	h := hook{
		name: aws.ToString(in.LifecycleHookName), transition: *cmp.Or(in.LifecycleTransition, &old.transition),
		result: *cmp.Or(in.DefaultResult, optional(old.result), new(resultAbandon)), heartbeat: cmp.Or(old.heartbeat, time.Hour),
		target: *cmp.Or(in.NotificationTargetARN, &old.target), metadata: *cmp.Or(in.NotificationMetadata, &old.metadata),
	}
	h.role = aws.ToString(in.RoleARN)
	if h.target != "" {
		h.role = cmp.Or(h.role, old.role)
	}
	if in.HeartbeatTimeout != nil {
		h.heartbeat = time.Duration(*in.HeartbeatTimeout) * time.Second
	}
	switch {
	case !hookName.MatchString(h.name):
		return invalid("Value '%s' at 'lifecycleHookName' failed to satisfy constraint: Member must satisfy regular expression pattern: %s", h.name, hookName)
	case h.transition != onLaunch && h.transition != onTerminate:
		return invalid("'LifecycleTransition' must be one of: %s, %s", onLaunch, onTerminate)
	case h.heartbeat < 30*time.Second || h.heartbeat > 2*time.Hour:
		return invalid("'HeartbeatTimeout' must be from 30 to 7200 seconds")
	case (h.target == "") != (h.role == ""):
		return invalid("'NotificationTargetARN' and 'RoleARN' must be specified together")
	case in.NotificationMetadata != nil && h.metadata == "", len(h.metadata) > 1023:
		return invalid("Value at 'notificationMetadata' failed to satisfy constraint: Member must have length between 1 and 1023")
	case !exists && len(g.hooks) == 50:
		return &asgtypes.LimitExceededFault{Message: new("An Auto Scaling group cannot have more than 50 lifecycle hooks")}
	}
	if err := checkResult(h.result); err != nil {
		return err
	}
	g.hooks = append(without(g.hooks, old), h)
	return nil
}

func checkResult(result string) error {
	if result != resultContinue && result != resultAbandon {
		return invalid("The result '%s' must be one of: %s, %s", result, resultContinue, resultAbandon)
	}
	return nil
}

func (a AutoScaling) PutLifecycleHook(ctx context.Context, in *autoscaling.PutLifecycleHookInput, _ ...func(*autoscaling.Options)) (*autoscaling.PutLifecycleHookOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.PutLifecycleHookOutput) error {
		if err := g.putHook(in); err != nil {
			return err
		}
		h, _ := g.hook(in.LifecycleHookName)
		a.sim.sendTestNotification(g, h)
		return nil
	})
}

// DeleteLifecycleHook first completes the hook's actions, which abandons launching instances.
func (a AutoScaling) DeleteLifecycleHook(ctx context.Context, in *autoscaling.DeleteLifecycleHookInput, _ ...func(*autoscaling.Options)) (*autoscaling.DeleteLifecycleHookOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.DeleteLifecycleHookOutput) error {
		h, ok := g.hook(in.LifecycleHookName)
		if !ok {
			return invalid("No Lifecycle Hook found with name '%s' for group '%s'", aws.ToString(in.LifecycleHookName), g.name)
		}
		g.hooks = without(g.hooks, h)
		for _, i := range a.sim.members(g) {
			if held, ok := find(i.actions, func(held action) bool { return held.name == h.name }); ok && i.launching() {
				a.sim.complete(i, held, resultAbandon)
			} else if ok {
				a.sim.complete(i, held, resultContinue)
			}
		}
		return nil
	})
}

func (a AutoScaling) DescribeLifecycleHooks(ctx context.Context, in *autoscaling.DescribeLifecycleHooksInput, _ ...func(*autoscaling.Options)) (*autoscaling.DescribeLifecycleHooksOutput, error) {
	return read(ctx, a.front, in, func(st *state, out *autoscaling.DescribeLifecycleHooksOutput) error {
		g := st.group(aws.ToString(in.AutoScalingGroupName))
		if g == nil {
			return groupNotFound(in.AutoScalingGroupName)
		}
		for _, h := range where(g.hooks, func(h hook) bool { return selected(in.LifecycleHookNames, h.name) }) {
			out.LifecycleHooks = append(out.LifecycleHooks, asgtypes.LifecycleHook{
				AutoScalingGroupName: new(g.name), LifecycleHookName: &h.name, LifecycleTransition: &h.transition, DefaultResult: &h.result,
				HeartbeatTimeout: new(int32(h.heartbeat.Seconds())), GlobalTimeout: new(int32(h.globalTimeout().Seconds())),
				NotificationTargetARN: optional(h.target), RoleARN: optional(h.role), NotificationMetadata: optional(h.metadata),
			})
		}
		return nil
	})
}

// activeAction finds an action by its instance, its token or both.
func (st *state) activeAction(g *group, hook, id, token *string) (*instance, action, error) {
	if id == nil && token == nil {
		return nil, action{}, invalid("Either an instance ID or a lifecycle action token must be specified")
	}
	for _, i := range st.members(g) {
		for _, held := range i.actions {
			if held.name == aws.ToString(hook) && (id == nil || *id == i.ID) && (token == nil || *token == held.token) {
				return i, held, nil
			}
		}
	}
	if token != nil {
		return nil, action{}, invalid("No active Lifecycle Action found with token %s", *token)
	}
	return nil, action{}, invalid("No active Lifecycle Action found with instance ID %s", *id)
}

func (a AutoScaling) CompleteLifecycleAction(ctx context.Context, in *autoscaling.CompleteLifecycleActionInput, _ ...func(*autoscaling.Options)) (*autoscaling.CompleteLifecycleActionOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.CompleteLifecycleActionOutput) error {
		result := aws.ToString(in.LifecycleActionResult)
		i, held, err := a.sim.activeAction(g, in.LifecycleHookName, in.InstanceId, in.LifecycleActionToken)
		if err := cmp.Or(checkResult(result), err); err != nil {
			return err
		}
		a.sim.complete(i, held, result)
		return nil
	})
}

func (a AutoScaling) RecordLifecycleActionHeartbeat(ctx context.Context, in *autoscaling.RecordLifecycleActionHeartbeatInput, _ ...func(*autoscaling.Options)) (*autoscaling.RecordLifecycleActionHeartbeatOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.RecordLifecycleActionHeartbeatOutput) error {
		i, held, err := a.sim.activeAction(g, in.LifecycleHookName, in.InstanceId, in.LifecycleActionToken)
		if err != nil {
			return err
		}
		others := without(i.actions, held)
		held.deadline = earliest(a.sim.now.Add(held.heartbeat), held.start.Add(held.globalTimeout()))
		i.actions = slices.Concat(others, []action{held})
		return nil
	})
}
