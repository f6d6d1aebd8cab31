package maintenance

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// timeout is the longest of the manifests', or the usual one for a reboot that none asks for.
func timeout(tasks []*intent.Work) (longest time.Duration) {
	for _, task := range tasks {
		longest = max(longest, task.Spec.Timeout.Std())
	}
	return cmp.Or(longest, 30*time.Minute)
}

func unseen(host *world.Host) string {
	if host == nil {
		return "see the log for why it cannot be read"
	}
	return host.Read.Problem
}

// unready counts the node's own pods that are not Ready.
func unready(m *snapshot.Machine) (count int) {
	for _, pod := range m.OwnPods() {
		if !pod.Ready {
			count++
		}
	}
	return count
}

// begin stores what a node that has been drained is due for.
func (t *stage) begin(n *node) {
	n.work = &state.Work{Attempt: state.Digest(n.Node.UID + t.Now.Format(time.RFC3339Nano)), Tasks: map[string]string{}, Requested: n.asked != nil, Why: n.why(), Unready: unready(n.Machine)}
	for _, task := range n.due {
		n.work.Tasks[task.Metadata.Name] = effectOf(task)
	}
	t.Record.Works[n.Node.UID] = n.work
}

// follow brings the work up to date with the source and the machine, and returns its manifests.
func (t *stage) follow(n *node) (tasks []*intent.Work) {
	w, changed := n.work, false
	early := w.Reboot.Asked.IsZero()
	kept := map[string]string{}
	for _, task := range n.covering {
		name := task.Metadata.Name
		// A script may call for a reboot, as by leaving a file, and that needs no drain of its own.
		joins := early && w.Failure == nil && !task.Spec.HasScripts() && slices.Contains(n.due, task)
		if effect := w.Tasks[name]; effect != "" || joins {
			kept[name], tasks = cmp.Or(effect, effectOf(task)), append(tasks, task)
			changed = changed || kept[name] != effectOf(task)
		}
	}
	w.Tasks, w.Requested = kept, n.asked != nil || (w.Requested && !early)
	if w.Failure != nil && (w.Failure.Target != targetOf(tasks...) || t.ResumedAfter(n.Pool, w.Failure.At)) {
		changed = changed || w.StillDue
		w.Failure, w.StillDue, w.Waiting = nil, false, state.Waiting{}
	}
	if changed && !w.Reboot.Pending() {
		w.Attempt, w.Reboot = state.Digest(w.Attempt+t.Now.Format(time.RFC3339Nano)), state.Reboot{}
		for _, task := range tasks {
			w.Tasks[task.Metadata.Name] = effectOf(task)
		}
	}
	return tasks
}

// carryOn plans the next step on a node whose work has begun. It returns nil once the node is to serve again.
func (t *stage) carryOn(n *node) *request {
	w := n.work
	failed := w.Failure != nil
	tasks := t.follow(n)
	r := t.newRequest(n, tasks, w.Why)
	emptied := t.EmptiedFor(n.Machine, report.TopicMaintain)
	switch {
	case w.Failure != nil && !emptied:
		t.showFailure(n, r, report.Block("%s; it has been uncordoned since", w.Failure.Why))
		return nil
	case len(tasks) == 0 && n.asked == nil && failed && w.Failure == nil, !emptied && len(tasks) == 0 && !w.Requested && !w.Reboot.Pending():
		t.forget(n)
		return nil
	case !emptied:
		// Someone has uncordoned it, so it is drained again first.
		return r
	}
	gap := t.nextStep(n, tasks)
	if gap == nil {
		t.noteCanary(n, tasks)
		t.forget(n)
		return nil
	}
	change := procedure.Advance(t.Snapshot, r.Change(), gap, &w.Waiting)
	switch {
	case w.Failure != nil && !procedure.Seen(n.host):
	case change.Outcome.State == report.Blocked:
		w.Failure = cmp.Or(w.Failure, &state.Failure{Target: targetOf(tasks...), At: t.Now})
		w.Failure.Why = change.Outcome.Detail
	default:
		w.Failure, w.StillDue = nil, false
		t.show(r, change)
		return r
	}
	t.showFailure(n, r, report.Block("%s", w.Failure.Why))
	return r
}

func (t *stage) showFailure(n *node, r *request, outcome report.Outcome) {
	why, _, _ := strings.Cut(n.work.Failure.Why, ";")
	t.fail(n, why)
	change := r.Change().With(outcome)
	change.Trouble = report.RolloutHalted
	t.wants.Add(change)
}

func (t *stage) forget(n *node) {
	delete(t.Record.Works, n.Node.UID)
	n.work, n.due, n.asked = nil, nil, nil
}

// nextStep returns the first that is not done, or nil.
func (t *stage) nextStep(n *node, tasks []*intent.Work) *procedure.Gap {
	w := n.work
	reboot := procedure.Reboot{Snapshot: t.Snapshot, Machine: n.Machine, Host: n.host, Record: &w.Reboot, Limit: timeout(tasks)}
	await := func(what, cure string) *procedure.Gap { return procedure.Await(what, cure).Within(timeout(tasks)) }
	reboots := w.Requested || slices.ContainsFunc(tasks, func(task *intent.Work) bool { return task.Spec.Reboot })
	if w.Reboot.Pending() {
		if gap := t.awaitReboot(reboot, reboots); gap != nil {
			return gap
		}
		// The next pass sees whether the source has changed meanwhile.
		return procedure.Hold(report.Do("note that it has rebooted"))
	}
	if len(tasks) == 0 && !w.Requested {
		// It has been called off, and only a script that runs must end first.
		if n.host == nil || n.host.Busy {
			return await("any script on "+n.Name()+" to end", "check the machine")
		}
		return nil
	}
	if !procedure.Seen(n.host) {
		return await("host "+n.Name()+" to answer", unseen(n.host))
	}
	for _, task := range tasks {
		if gap, _ := t.script(n, task, "run", task.Spec.Run, w.Attempt); gap != nil {
			return gap.Provided(procedure.StillEmpty(n.Machine))
		}
	}
	api := n.host.Kubeadm.APIServer
	switch {
	case reboots && w.Reboot.Asked.IsZero():
		return reboot.ByHost().Provided(procedure.StillEmpty(n.Machine))
	case !n.Ready():
		return await("the node to be Ready", "check its kubelet")
	case api != nil && !api.Ready:
		return await("its API server to be ready", "check its etcd and API server pods")
	case unready(n.Machine) > w.Unready:
		return await("its DaemonSets' and static pods to be Ready", "see which are not")
	}
	return t.verify(n, tasks)
}

// awaitReboot asks again if the request has not reached the machine, or has been lost and someone has resumed.
func (t *stage) awaitReboot(reboot procedure.Reboot, wanted bool) *procedure.Gap {
	if procedure.Seen(reboot.Host) {
		gap := reboot.ByHost()
		switch {
		case gap != nil && wanted:
			return gap.Provided(procedure.StillEmpty(reboot.Machine))
		case gap != nil:
			*reboot.Record = state.Reboot{}
			return nil
		}
	}
	return reboot.Proof()
}

func (t *stage) verify(n *node, tasks []*intent.Work) *procedure.Gap {
	for _, task := range tasks {
		if gap, _ := t.script(n, task, "verify", task.Spec.Verify, n.work.Attempt); gap != nil {
			return gap
		}
	}
	for _, task := range tasks {
		if task.Kubelet != nil && task.Kubelet.Due(n.Machine) {
			return procedure.Await("its Node to show "+task.Title(), "see which kubelet systemd starts")
		}
		if trigger := t.trigger(n, &task.Spec.When); trigger != "" {
			return procedure.Block("after Maintenance %s, still %s; %s", task.Metadata.Name, trigger, procedure.Cure).Then(func() { n.work.StillDue = true })
		}
	}
	for _, task := range tasks {
		name, revision := task.Metadata.Name, task.Spec.When.Revision
		switch done := state.Digest(revision); {
		case revision == "" || n.host.Maintenance.Revisions[name] == done:
		case n.host.Busy:
			return procedure.Await("host "+n.Name()+" to be read", "check the machine")
		default:
			return procedure.Do(op.NoteRevision{OnHost: op.OnHost{Host: n.HostRef()}, Maintenance: name, Digest: done}, n.Event("Maintained", "revision "+revision+" of Maintenance "+name+" is done"))
		}
	}
	return nil
}
