package disruption

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
)

const (
	// heartbeatEvery leaves room to lose two, under the shortest timeout that a hook can have.
	heartbeatEvery = 9 * time.Second
	// hookTime is the longest.
	hookTime = 2 * time.Hour
)

// extendHooks keeps every hook from running out under a drain. That takes nothing from a hook that is someone else's.
func (t *terminator) extendHooks(j *job) {
	m, claim := j.Machine, j.claim
	if len(j.Hooks) == 0 || claim.Ending != nil || (!claim.Heartbeat.Equal(t.Now) && !t.Reached(claim.Heartbeat.Add(heartbeatEvery))) {
		return
	}
	claim.Heartbeat = t.Now
	t.Reached(t.Now.Add(heartbeatEvery))
	change := intent.NewChange(j.Stage, report.TopicHeartbeat, report.Update, m.Object(), j.Cause, "its drain needs more time")
	for _, hook := range j.Hooks {
		change = change.Do("send a heartbeat", op.Event{}, op.ExtendHook{Group: m.Instance.Group, Instance: m.Instance.ID, Hook: hook.Name})
	}
	t.wants.Add(change)
}

// completeHooks lets a drained machine go, as far as that is up to us.
func (t *terminator) completeHooks(j *job) bool {
	instance := j.Machine.Instance
	if j.claim.Ending == nil {
		j.claim.Ending = &state.Ending{At: t.Now, Seen: true}
	}
	for _, hook := range j.Hooks {
		if hook.Ours && !slices.Contains(instance.Completed, hook.Name) {
			j.do("let instance "+instance.ID+" terminate", op.Event{}, op.CompleteHook{Group: instance.Group, Instance: instance.ID, Hook: hook.Name})
		}
	}
	return len(j.change.Tasks) == 0 && j.wait(t.finisher.awaitHooks(instance, j.claim))
}
