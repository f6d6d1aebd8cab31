package maintenance

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/spec"
)

const (
	// patience is how long a machine may be away without a reason.
	patience = 10 * time.Minute
	// killTime is allowed beyond a script's own limit, for it to be stopped and that to be read.
	killTime = 2 * time.Minute

	refusal = "a script runs as root on the machines; if that is meant, pass --allow-scripts"
	cure    = "commit a change, or mend the machine and run `nodetide resume`"
)

// script returns the gap that one run of a script closes, and why that failed, if it has. The node must have been seen.
func (t *stage) script(n *node, task *spec.Maintenance, field, text, occasion string) (gap *procedure.Gap, failure string) {
	if text == "" {
		return nil, ""
	}
	limit := task.Spec.Timeout
	o := op.RunScript{
		OnHost: op.OnHost{Host: n.HostRef()}, Name: task.Metadata.Name + "." + field,
		ID: state.Digest(occasion + text), Try: t.LastResume(n.Pool) + "-" + limit.String(), Text: text, Limit: limit.Std(),
	}
	run := n.host.Maintenance.Runs[o.Name]
	tried := run.ID == o.ID && run.Try == o.Try
	switch {
	case run.ID == o.ID && run.Ended && run.Status == 0:
		return nil, ""
	case tried && run.Ended && run.Status == world.TimedOut:
		failure = "was stopped after " + limit.String()
	case tried && run.Ended:
		failure = fmt.Sprint("ended with status ", run.Status)
	case n.host.Busy:
		return procedure.Await("script "+o.Name+" on "+n.Name(), "check the machine").Within(o.Limit + killTime), ""
	case tried:
		failure = "was cut short, as by a reboot"
	case !t.World.Operator.Scripts:
		return procedure.Hold(report.Refuse(refusal)), ""
	default:
		return procedure.Do(o, n.Event("ScriptStarted", "started script "+o.Name)), ""
	}
	if t.output == nil {
		t.output = &op.KeepOutput{Of: "script " + o.Name + " on " + n.Name(), Text: run.Output}
	}
	failure = "script " + o.Name + " " + failure
	return procedure.Block("%s; %s shows its last lines; %s", failure, op.ShowOutput, cure), failure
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
					change.Outcome = t.ExpectWithin(change.Outcome.Detail, task.Spec.Timeout.Std()+killTime, "check the machine")
				}
				return change
			}
		}
		return
	}
}

// preparedFor tells one round from the next where neither the revision nor the boot ID does.
func (n *node) preparedFor(task *spec.Maintenance) string {
	return n.host.Maintenance.Runs[task.Metadata.Name+".run"].ID
}

// scriptFields returns a manifest's scripts the first time, since each node's change would repeat them.
func (t *stage) scriptFields(task *spec.Maintenance) (fields []report.Field) {
	if t.listed[task] {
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
	for i := range t.Source.Maintenances {
		task := &t.Source.Maintenances[i]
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
			t.wants.Add(change.With(report.Refuse(refusal)))
		}
	}
}

// keepOutput stores that of a failed script, once.
func (t *stage) keepOutput() {
	if kept := t.World.KeptOutput; t.output != nil && kept != nil && *kept != t.output.ID() {
		object := report.Object{Kind: "Secret", Name: "kube-system/nodetide-output"}
		t.wants.Add(intent.NewChange(report.Rollout, report.TopicOutput, report.Update, object, report.ByPolicy, t.output.Of+" has failed").Do("keep its last lines", op.Event{}, *t.output))
	}
}
