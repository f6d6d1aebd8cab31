package rollout

import (
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// heedNotices drains the machines that the cloud is about to take. A notice is stored before it is
// acknowledged, and by instance, so that neither a crash nor a duplicate makes a difference.
func (r *stage) heedNotices() {
	cloud := &r.World.Cloud
	if cloud.QueueProblem != "" && r.cloud.Queue(r.Source) != "" {
		queue := report.Object{Kind: "queue", Name: r.cloud.Queue(r.Source)}
		r.wants.Add(intent.NewChange(report.Rollout, "listen", report.Update, queue, report.ByDrift, "interruptions go unnoticed").With(report.Block("%s", cloud.QueueProblem)))
	}
	for _, notice := range cloud.Notices {
		r.heed(notice)
	}
	for _, id := range slices.Sorted(maps.Keys(r.Record.Interruptions)) {
		controller, _ := world.ControllerOf(id)
		if cloud.ReadOf(controller).Unknown() {
			continue
		}
		if m := r.MachineOf(id); m == nil || m.Class != snapshot.Member {
			delete(r.Record.Interruptions, id)
		} else {
			r.evacuate(m, r.Record.Interruptions[id])
		}
	}
}

func (r *stage) heed(notice world.Notice) {
	change := intent.NewChange(report.Rollout, report.TopicNotice, report.Remove, report.Object{Kind: "notice", Name: notice.ID}, report.ByDrift, string(notice.Kind))
	strangers := false
	for _, id := range notice.Instances {
		switch m := r.MachineOf(id); {
		case m != nil && m.Node != nil && m.Node.OfKarpenter():
			r.wants.Note("a notice about Karpenter's node %s is left in the queue; if Karpenter reads that queue too, give nodetide one of its own", m.Name())
			return
		case m != nil && m.Class == snapshot.Member && m.Pool.Ours():
			r.interruption(m.Instance.ID, notice)
		default:
			strangers = true
		}
	}
	// An instance may be too new for the facts at hand.
	if strangers && !r.ReadSince(notice.ReceivedAt) {
		r.wants.Add(change.With(r.Expect("the cloud to be read", notice.ReceivedAt.Add(5*time.Minute), "see why it cannot be")))
		return
	}
	r.wants.Add(change.Do("acknowledge it", op.Event{}, op.Acknowledge{Notice: notice.ID}))
}

func (r *stage) interruption(id string, notice world.Notice) {
	interruption := r.Record.Interruptions[id]
	if interruption == nil {
		interruption = &state.Interruption{At: r.Now}
		r.Record.Interruptions[id] = interruption
	}
	urgency := []world.NoticeKind{world.RebalanceAdvice, world.Maintenance, world.TerminationHook, world.SpotInterruption}
	if slices.Index(urgency, notice.Kind) > slices.Index(urgency, world.NoticeKind(interruption.Kind)) {
		interruption.Kind = string(notice.Kind)
	}
	if notice.Hook != "" && !slices.Contains(interruption.Hooks, notice.Hook) {
		interruption.Hooks = append(interruption.Hooks, notice.Hook)
	}
}

func (r *stage) evacuate(m *snapshot.Machine, interruption *state.Interruption) {
	request := intent.Retire{Machine: m, Stage: report.Rollout, Reason: report.TopicInterrupted, Cause: report.ByDrift, Why: "notice of " + interruption.Kind, Manner: intent.Relaunch}
	switch kind := world.NoticeKind(interruption.Kind); {
	case m.Instance.Hooked && len(interruption.Hooks) > 0:
		request.Lost, request.Involuntary = true, true
		for _, name := range interruption.Hooks {
			request.Hooks = append(request.Hooks, intent.Hook{Name: name, Ours: r.cloud.OwnsHook(r.Source, m.Pool, name)})
		}
	case kind == world.SpotInterruption:
		request.Lost, request.Involuntary = true, true
	case kind == world.TerminationHook:
		// The notice may be ahead of the reads, or a leftover; only an instance that is seen to be held is drained.
		if m.Live() && !r.ReadSince(interruption.At.Add(time.Minute)) {
			wait := report.Await(report.Progress, "the instance to be seen terminating", interruption.At.Add(time.Minute), "the notice is dropped")
			r.wants.Add(intent.NewChange(report.Rollout, report.TopicHook, report.Replace, m.Object(), request.Cause, request.Why).With(wait))
		} else if m.Live() {
			delete(r.Record.Interruptions, m.Instance.ID)
		}
		return
	}
	r.wants.Retire = append(r.wants.Retire, request)
}
