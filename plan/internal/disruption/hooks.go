package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
)

const (
	// heartbeatEvery leaves room to lose two, under the shortest timeout that a hook can have.
	heartbeatEvery = 9 * time.Second
	// hookTime is the longest.
	hookTime = 2 * time.Hour
)

// extendHooks keeps every hook from running out under a drain. That takes nothing from a hook that is someone else's.
func (a *arbiter) extendHooks(j *job) {
	m, claim := j.Machine, j.claim
	if len(j.Hooks) == 0 || claim.Ending != nil || (!claim.Heartbeat.Equal(a.Now) && !a.Reached(claim.Heartbeat.Add(heartbeatEvery))) {
		return
	}
	claim.Heartbeat = a.Now
	a.Reached(a.Now.Add(heartbeatEvery))
	change := intent.NewChange(j.Stage, "heartbeat", report.Update, m.Object(), j.Cause, "its drain needs more time")
	for _, hook := range j.Hooks {
		change = change.Do("send a heartbeat", op.Event{}, op.ExtendHook{Group: m.Instance.Group, Instance: m.Instance.ID, Hook: hook.Name})
	}
	a.wants.Add(change)
}

// completeHooks lets a drained machine go, as far as that is up to us.
func (a *arbiter) completeHooks(j *job) bool {
	instance := j.Machine.Instance
	if j.claim.Ending == nil {
		j.claim.Ending = &state.Ending{At: a.Now, Seen: true}
	}
	for _, hook := range j.Hooks {
		if hook.Ours && !slices.Contains(instance.Completed, hook.Name) {
			j.do("let instance "+instance.ID+" terminate", op.Event{}, op.CompleteHook{Group: instance.Group, Instance: instance.ID, Hook: hook.Name})
		}
	}
	return len(j.change.Tasks) == 0 && j.wait(a.awaitHooks(instance, j.claim))
}

func (a *arbiter) awaitHooks(instance *world.Instance, claim *state.Retirement) report.Outcome {
	claim.Ending.Hooked = true
	return a.Expect("the lifecycle hooks of instance "+instance.ID+" to let it go", claim.Ending.At.Add(hookTime+terminationTime), "see who keeps sending heartbeats")
}

// releaseFromService spares a machine that we have drained, or given up, the managed service's own drain, which a dead kubelet would hold to its timeout.
func (a *arbiter) releaseFromService(change intent.Change, instance *world.Instance, claim *state.Retirement) intent.Change {
	pool := a.PoolOf(claim.Group)
	if pool == nil || pool.Group.Managed == nil || claim.Ending.Undrained || slices.Contains(instance.Completed, pool.Group.Managed.Hook) {
		return change.With(a.awaitHooks(instance, claim))
	}
	return change.Do("let instance "+instance.ID+" terminate", op.Event{}, op.CompleteHook{Group: claim.Group, Instance: instance.ID, Hook: pool.Group.Managed.Hook})
}
