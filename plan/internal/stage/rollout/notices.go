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
	for _, id := range slices.Sorted(maps.Keys(r.Record.Doomed)) {
		if m := r.MachineOf(id); m == nil || m.Class != snapshot.Member {
			delete(r.Record.Doomed, id)
		} else {
			r.evacuate(m, r.Record.Doomed[id])
		}
	}
}

func (r *stage) heed(notice world.Notice) {
	change := intent.NewChange(report.Rollout, "notice", report.Remove, report.Object{Kind: "notice", Name: notice.ID}, report.ByDrift, string(notice.Kind))
	strangers := false
	for _, id := range notice.Instances {
		switch m := r.MachineOf(id); {
		case m != nil && m.Class == snapshot.Member && m.Pool.Ours():
			r.doom(id, notice)
		case m != nil && m.Class == snapshot.Foreign && m.Node.Labels["karpenter.sh/nodepool"] != "":
			r.wants.Note("a notice about Karpenter's node %s is left in the queue; if Karpenter reads that queue too, give nodetide one of its own", m.Name())
			return
		default:
			strangers = true
		}
	}
	// An instance may be too new for the facts at hand.
	if strangers && r.World.Cloud.ReadAt.Before(notice.ReceivedAt) {
		r.wants.Add(change.With(r.Expect("the cloud to be read", notice.ReceivedAt.Add(5*time.Minute), "see why it cannot be")))
		return
	}
	r.wants.Add(change.Do("acknowledge it", op.Event{}, op.Acknowledge{Notice: notice.ID}))
}

func (r *stage) doom(id string, notice world.Notice) {
	doom := r.Record.Doomed[id]
	if doom == nil {
		doom = &state.Doom{At: r.Now}
		r.Record.Doomed[id] = doom
	}
	urgency := []world.NoticeKind{world.RebalanceAdvice, world.Maintenance, world.TerminationHook, world.SpotInterruption}
	if slices.Index(urgency, notice.Kind) > slices.Index(urgency, world.NoticeKind(doom.Kind)) {
		doom.Kind = string(notice.Kind)
	}
	if notice.Hook != "" && !slices.Contains(doom.Hooks, notice.Hook) {
		doom.Hooks = append(doom.Hooks, notice.Hook)
	}
}

func (r *stage) evacuate(m *snapshot.Machine, doom *state.Doom) {
	wish := intent.Retire{Machine: m, Stage: report.Rollout, Reason: "interrupted", Cause: report.ByDrift, Why: "notice of " + doom.Kind, Manner: intent.Relaunch}
	switch kind := world.NoticeKind(doom.Kind); {
	case m.Instance.Hooked && len(doom.Hooks) > 0:
		wish.Lost, wish.Doomed = true, true
		for _, name := range doom.Hooks {
			wish.Hooks = append(wish.Hooks, intent.Hook{Name: name, Ours: r.cloud.OwnsHook(r.Source, m.Pool, name)})
		}
	case kind == world.SpotInterruption:
		wish.Lost, wish.Doomed = true, true
	case kind == world.TerminationHook:
		// The notice may be ahead of the reads, or a leftover; only an instance that is seen to be held is drained.
		if m.Live() && r.World.Cloud.ReadAt.Before(doom.At.Add(time.Minute)) {
			wait := report.Await(report.Progress, "the instance to be seen terminating", doom.At.Add(time.Minute), "the notice is dropped")
			r.wants.Add(intent.NewChange(report.Rollout, "hook", report.Replace, m.Object(), wish.Cause, wish.Why).With(wait))
		} else if m.Live() {
			delete(r.Record.Doomed, m.Instance.ID)
		}
		return
	}
	r.wants.Retire = append(r.wants.Retire, wish)
}
