// Package maintenance is the rollout in place: it patches and reboots the machines of drained nodes.
package maintenance

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// preparing is how many nodes run their prepare scripts at once.
const preparing = 10

type stage struct {
	*snapshot.Snapshot
	wants *intent.Wants
	tasks []*intent.Work
	nodes []*node
	// unread is set while a machine is yet to be read. It may be the one on which a script has failed.
	unread *report.Outcome
	// failure is the first.
	failure *report.Outcome
	// listed holds the manifests whose scripts are in the plan.
	listed map[*intent.Work]bool
}

// Plan returns what the Maintenance manifests, requests to reboot a node, and an upgrade of the kubelets if there is one, call for.
func Plan(s *snapshot.Snapshot, kubelets *intent.Work) *intent.Wants {
	t := &stage{Snapshot: s, wants: intent.NewWants(), listed: map[*intent.Work]bool{}}
	maps.DeleteFunc(s.Record.Works, func(uid string, _ *state.Work) bool { return !s.World.Cluster.HasNode(uid) })
	for i := range s.Source.Maintenances {
		t.tasks = append(t.tasks, &intent.Work{Maintenance: &s.Source.Maintenances[i]})
	}
	if kubelets != nil {
		t.tasks = append(t.tasks, kubelets)
	}
	if len(t.tasks)+len(s.World.Overrides.Reboot)+len(s.Record.Works) > 0 {
		t.survey()
	}
	var requests []*request
	for _, n := range t.nodes {
		if r := t.requestFor(n); r != nil {
			requests = append(requests, r)
		}
	}
	t.ask(requests)
	t.refuseScripts()
	t.showProgress()
	return t.wants
}

// request is the drain of a node for some manifests.
type request struct {
	intent.Retire
	tasks []*intent.Work
}

// requestFor also plans the work on a node that is drained. It returns nil for one that is to serve.
func (t *stage) requestFor(n *node) *request {
	claimed, emptied := t.ClaimedFor(n.Machine, report.TopicMaintain), t.EmptiedFor(n.Machine, report.TopicMaintain)
	switch {
	case n.work != nil:
		return t.carryOn(n)
	case claimed && !procedure.Seen(n.host):
		r := t.newRequest(n, n.covering, t.ClaimOn(n.Machine).Why)
		if emptied {
			t.show(r, r.Change().With(t.ExpectWithin("host "+n.Name()+" to answer", patience, unseen(n.host))))
		}
		return r
	case !procedure.Seen(n.host):
		t.reportUnseen(n)
		return nil
	case !n.isDue() || (t.Resting(n.Pool) && !emptied):
		return nil
	case !emptied:
		r := t.newRequest(n, n.due, n.why())
		t.prepare(n, r)
		return r
	case t.Paused(n.Pool) != nil || t.hasFailure():
		// Nothing has been done to it yet, so it can be opened again.
		return nil
	}
	t.begin(n)
	return t.carryOn(n)
}

func (t *stage) newRequest(n *node, tasks []*intent.Work, why string) *request {
	r := &request{tasks: tasks, Retire: intent.Retire{
		Machine: n.Machine, Stage: report.Rollout, Reason: report.TopicMaintain, Cause: report.ByPolicy, Why: why,
		Manner: intent.InPlace, Windowed: n.asked == nil || !n.asked.IgnoreWindows, Lasts: timeout(nil),
	}}
	for _, task := range tasks {
		r.Lasts += task.Spec.Timeout.Std()
		if task.Spec.When.Revision != "" {
			r.Cause = report.ByCommit
		}
		if kubelet := task.Kubelet; kubelet != nil {
			r.Cause, r.Fields = report.ByCommit, report.Differ(nil, "kubelet", world.ReleaseOf(n.Node.Kubelet), kubelet.Step.Version)
			r.StaysUp = len(tasks) == 1 && n.asked == nil
		}
	}
	if n.asked != nil || (n.work != nil && n.work.Requested) {
		r.Cause = report.ByRequest
	}
	return r
}

// ask hands the requests over, once every failure and canary is known.
func (t *stage) ask(requests []*request) {
	canaries := t.judgeCanaries()
	downloads := &intent.Lane{Room: preparing, Wait: intent.AwaitTurn("other nodes to be prepared")}
	for _, r := range requests {
		for _, task := range r.tasks {
			r.Fields = append(r.Fields, t.scriptFields(task)...)
			if lane := canaries[task]; lane != nil {
				r.Lanes = append(r.Lanes, lane)
			}
			if task.Kubelet != nil && task.Kubelet.Hold != nil {
				r.Lanes = append(r.Lanes, &intent.Lane{Wait: *task.Kubelet.Hold})
			}
		}
		if r.Prepare != nil {
			r.Lanes = append(r.Lanes, downloads)
		}
		if t.unread != nil && len(r.tasks) > 0 {
			r.Lanes = append(r.Lanes, &intent.Lane{Wait: *t.unread})
		}
		if t.failure != nil && len(r.tasks) > 0 && t.Record.Works[r.Machine.Node.UID] == nil {
			r.Veto = cmp.Or(r.Veto, t.failure)
		}
		t.wants.Retire = append(t.wants.Retire, r.Retire)
	}
}

// show adds the change of a node that is drained.
func (t *stage) show(r *request, change intent.Change) {
	if change.Outcome.UnderWay() {
		r.Until = cmp.Or(change.Outcome.Until, t.Since(change.ID).Add(r.Lasts))
	}
	t.wants.Add(change)
}

func (t *stage) hasFailure() bool {
	return slices.ContainsFunc(t.nodes, func(n *node) bool { return n.work != nil && n.work.Failure != nil })
}

// fail stops the other nodes.
func (t *stage) fail(n *node, why string) {
	n.failure = why
	if t.failure == nil {
		t.failure = new(report.Block("maintenance has failed on node %s, so no other node follows", n.Name()))
	}
}

func (t *stage) reportUnseen(n *node) {
	outcome := t.ReadingHost(n.Name())
	if n.host != nil {
		outcome = report.Block("host %s cannot be seen: %s", n.Name(), n.host.Read.Problem)
	}
	t.wants.Add(intent.NewChange(report.Rollout, report.TopicMaintain, report.Update, n.Object(), report.ByPolicy, "it may be due for maintenance").With(outcome))
}

func (t *stage) showProgress() {
	all := map[*snapshot.Pool]*report.MaintenanceProgress{}
	for _, n := range t.nodes {
		progress := cmp.Or(all[n.Pool], &report.MaintenanceProgress{})
		all[n.Pool], progress.Failure = progress, cmp.Or(progress.Failure, n.failure)
		progress.Total++
		if n.isDue() || n.work != nil {
			t.wants.Maintained[n.Pool] = progress
		} else if procedure.Seen(n.host) {
			progress.Done++
		}
	}
}
