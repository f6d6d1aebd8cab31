package awssim

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// warmPool's instances run their user data like any other, and so register unless that waits. They meet no hook.
type warmPool struct {
	min int
	// prepared is negative where the group's maximum applies.
	prepared int
	state    asgtypes.WarmPoolState
	deleting bool
}

func (p *warmPool) describe() *asgtypes.WarmPoolConfiguration {
	out := &asgtypes.WarmPoolConfiguration{MinSize: new(int32(p.min)), PoolState: p.state}
	if p.prepared >= 0 {
		out.MaxGroupPreparedCapacity = new(int32(p.prepared))
	}
	if p.deleting {
		out.Status = asgtypes.WarmPoolStatusPendingDelete
	}
	return out
}

func (st *state) pooled(g *group) []*instance {
	return where(st.instances, func(i *instance) bool { return i.Group == g.name && i.Warm() })
}

func (st *state) spares(g *group) []*instance {
	return where(st.pooled(g), func(i *instance) bool { return i.alive() && !i.terminating() })
}

// tendPool keeps the pool at its size. It never replaces an instance for being behind the template.
func (s *Sim) tendPool(g *group) {
	if g.warm == nil {
		return
	}
	if g.warm.deleting {
		if len(s.pooled(g)) == 0 {
			g.warm = nil
		}
		return
	}
	prepared := g.warm.prepared
	if prepared < 0 {
		prepared = g.max
	}
	size := max(g.warm.min, prepared-g.desired)
	if !g.isSuspended("Terminate") {
		s.shrinkPool(g, size)
	}
	for len(s.spares(g)) < size {
		i := s.launch(g, emptiest(g.zones, s.spares(g)), "an instance was launched into the warm pool")
		if i == nil {
			return
		}
		i.Lifecycle, i.settleAt = LifecycleWarmedPending, i.joinAt.Add(s.config.BootTime/2)
		if i.boot.awaitsService {
			i.joinAt = time.Time{}
		}
	}
}

func (s *Sim) shrinkPool(g *group, size int) {
	spares := s.spares(g)
	for _, i := range spares[min(size, len(spares)):] {
		s.noteEnd(i, EndWarmPool)
		i.Lifecycle = LifecycleWarmedTerminating
		s.shutDown(i)
	}
}

func (s *Sim) settleInPool(i *instance) {
	state := s.group(i.Group).warm.state
	i.Lifecycle = Lifecycle("Warmed:" + state)
	if state != asgtypes.WarmPoolStateRunning {
		i.State = Stopped
	}
}

// drawFromPool starts a warm instance, whatever its template, and reports whether there was one.
func (s *Sim) drawFromPool(g *group, cause string) bool {
	ready := where(s.spares(g), func(i *instance) bool { return i.Lifecycle != LifecycleWarmedPending })
	if len(ready) == 0 || g.isSuspended("Launch") {
		return false
	}
	loads := zoneLoads(s.counted(g))
	i := slices.MinFunc(ready, func(a, b *instance) int { return loads[a.Zone] - loads[b.Zone] })
	if i.State == Stopped {
		i.LaunchedAt = s.now
	}
	i.State, i.Lifecycle, i.Protected = Pending, LifecyclePending, g.protectNew
	i.runningAt, i.joinAt = s.now.Add(s.config.BootTime/6), s.now.Add(s.config.BootTime/2)
	g.activities = append(g.activities, activity{
		id: s.newUUID(), instance: i.ID, description: "Launching a new EC2 instance from warm pool: " + i.ID, cause: cause, start: s.now, end: i.runningAt,
	})
	return true
}

func (st *state) checkPoolable(g *group) error {
	if g.mixed == nil {
		if choice, err := st.resolveSpec(g.template); err != nil || !choice.asksForSpot() {
			return nil
		}
	}
	return invalid("You can't add a warm pool to an Auto Scaling group that has a mixed instances policy or a launch template or launch configuration that requests Spot Instances.")
}

// PutWarmPool keeps what an update leaves out.
func (a AutoScaling) PutWarmPool(ctx context.Context, in *autoscaling.PutWarmPoolInput, _ ...func(*autoscaling.Options)) (*autoscaling.PutWarmPoolOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.PutWarmPoolOutput) error {
		pool := *cmp.Or(g.warm, &warmPool{prepared: -1, state: asgtypes.WarmPoolStateStopped})
		pool.state = cmp.Or(in.PoolState, pool.state)
		if in.MinSize != nil {
			pool.min = int(*in.MinSize)
		}
		if in.MaxGroupPreparedCapacity != nil {
			pool.prepared = int(*in.MaxGroupPreparedCapacity)
		}
		switch {
		case in.InstanceReusePolicy != nil && aws.ToBool(in.InstanceReusePolicy.ReuseOnScaleIn):
			return notSimulated("ReuseOnScaleIn")
		case pool.deleting:
			return invalid("The warm pool of Auto Scaling group %s is pending delete.", g.name)
		case pool.min < 0 || pool.prepared < -1 || !slices.Contains(pool.state.Values(), pool.state):
			return invalid("MinSize must be at least 0, MaxGroupPreparedCapacity at least -1, and PoolState one of %v.", pool.state.Values())
		}
		if err := a.sim.checkPoolable(g); err != nil {
			return err
		}
		if choice, err := a.sim.resolveSpec(g.template); err == nil && pool.state == asgtypes.WarmPoolStateHibernated && !choice.hibernates() {
			return invalid("The launch template of Auto Scaling group %s is not configured for hibernation.", g.name)
		}
		g.warm = &pool
		return nil
	})
}

func (a AutoScaling) DeleteWarmPool(ctx context.Context, in *autoscaling.DeleteWarmPoolInput, _ ...func(*autoscaling.Options)) (*autoscaling.DeleteWarmPoolOutput, error) {
	return writeGroup(ctx, a, in, in.AutoScalingGroupName, func(g *group, _ *autoscaling.DeleteWarmPoolOutput) error {
		if g.warm == nil {
			return invalid("No warm pool found for Auto Scaling group %s.", g.name)
		}
		if !aws.ToBool(in.ForceDelete) && len(a.sim.pooled(g)) > 0 {
			return &asgtypes.ResourceInUseFault{Message: new("You cannot delete a warm pool while there are instances still in it.")}
		}
		g.warm = new(*g.warm)
		g.warm.deleting = true
		a.sim.shrinkPool(g, 0)
		return nil
	})
}

func (a AutoScaling) DescribeWarmPool(ctx context.Context, in *autoscaling.DescribeWarmPoolInput, _ ...func(*autoscaling.Options)) (*autoscaling.DescribeWarmPoolOutput, error) {
	return read(ctx, a.front, in, func(st *state, out *autoscaling.DescribeWarmPoolOutput) error {
		g := st.group(aws.ToString(in.AutoScalingGroupName))
		if g == nil {
			return groupNotFound(in.AutoScalingGroupName)
		}
		if g.warm != nil {
			out.WarmPoolConfiguration = g.warm.describe()
		}
		found, next, err := page(a.front, st.pooled(g), instanceID, in.NextToken, in.MaxRecords, pageLimits{1, 50, 50})
		for _, i := range found {
			out.Instances = append(out.Instances, i.describeMember())
		}
		out.NextToken = next
		return err
	})
}
