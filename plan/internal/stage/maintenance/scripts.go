package maintenance

import (
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/spec"
)

// patience is how long a machine may be away without a reason.
const patience = 10 * time.Minute

// script is procedure.Run for one of a task's.
func (t *stage) script(n *node, task *intent.Work, field, text, occasion string) (gap *procedure.Gap, failure string) {
	if text == "" {
		return nil, ""
	}
	o := op.RunScript{Name: task.Metadata.Name + "." + field, ID: state.Digest(occasion + text), Text: text, Limit: task.Spec.Timeout.Std()}
	if kubelet := task.Kubelet; kubelet != nil {
		o.Text, o.Own, o.ID = "", kubelet.Step, state.Digest(o.ID+effectOf(task))
		o.Own.Action = op.UpgradeAction(text)
	}
	return procedure.Run(t.Snapshot, t.wants, procedure.Member{Machine: n.Machine, Host: n.host}, o)
}

// prepare has the request wait for the prepare scripts, or stop everything if one has failed.
func (t *stage) prepare(n *node, r *request) {
	for _, task := range n.due {
		gap, failure := t.script(n, task, "prepare", task.Spec.Prepare, task.Spec.When.Revision+n.host.Maintenance.BootID+n.preparedFor(task))
		switch {
		case gap == nil:
			continue
		case failure != "":
			t.fail(n, failure)
			r.Veto = new(procedure.Advance(t.Snapshot, r.Change(), gap, &state.Waiting{}).Outcome)
		default:
			r.Prepare = func(change intent.Change) intent.Change {
				change = procedure.Advance(t.Snapshot, change, gap, &state.Waiting{})
				if change.Outcome.Awaits == report.Progress {
					change.Outcome = t.ExpectWithin(change.Outcome.Detail, task.Spec.Timeout.Std()+procedure.KillTime, "check the machine")
				}
				return change
			}
		}
		return
	}
}

// preparedFor tells one round from the next where neither the revision nor the boot ID does.
func (n *node) preparedFor(task *intent.Work) string {
	return n.host.Maintenance.Runs[task.Metadata.Name+".run"].ID
}

// scriptFields returns a manifest's scripts the first time, since each node's change would repeat them.
func (t *stage) scriptFields(task *intent.Work) (fields []report.Field) {
	if t.listed[task] || task.Kubelet != nil {
		return nil
	}
	t.listed[task] = true
	name := task.Metadata.Name
	fields = report.Differ(fields, name+".prepare", "", task.Spec.Prepare)
	fields = report.Differ(fields, name+".run", "", task.Spec.Run)
	if task.Spec.Reboot && task.Spec.HasScripts() {
		fields = report.Differ(fields, name+".reboot", "", "true")
	}
	return report.Differ(fields, name+".verify", "", task.Spec.Verify)
}

func (t *stage) refuseScripts() {
	for _, task := range t.tasks {
		var names []string
		for _, n := range t.nodes {
			if slices.Contains(n.refused, task) {
				names = append(names, n.Name())
			}
		}
		if len(names) > 0 {
			object := report.Object{Kind: string(spec.KindMaintenance), Name: task.Metadata.Name}
			change := intent.NewChange(report.Rollout, report.TopicMaintain, report.Update, object, report.ByCommit, "it is due on "+report.Some(names))
			change.Fields = t.scriptFields(task)
			t.wants.Add(change.With(report.Refuse(procedure.NoScripts)))
		}
	}
}
