package procedure

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const (
	// KillTime is allowed beyond a script's own limit, for it to be stopped and that to be read.
	KillTime = 2 * time.Minute
	// NoScripts is the refusal of a script of the source's, and Cure what follows one that has failed.
	NoScripts = "a script runs as root on the machines; if that is meant, pass --allow-scripts"
	Cure      = "commit a change, or mend the machine and run `nodetide resume`"
)

// Run returns the gap that one run of a script closes, and why that failed, if it has. The machine must have been Seen.
func Run(s *snapshot.Snapshot, wants *intent.Wants, node Member, o op.RunScript) (gap *Gap, failure string) {
	limit := spec.Duration(o.Limit).String()
	o.Host, o.Try = node.HostRef(), s.LastResume(node.Pool)+"-"+limit
	run := node.Host.Maintenance.Runs[o.Name]
	tried := run.ID == o.ID && run.Try == o.Try
	switch {
	case run.ID == o.ID && run.Ended && run.Status == 0:
		return nil, ""
	case tried && run.Ended && run.Status == world.TimedOut:
		failure = "was stopped after " + limit
	case tried && run.Ended:
		failure = fmt.Sprint("ended with status ", run.Status)
	case node.Host.Busy:
		return Await("script "+o.Name+" on "+node.Name(), "check the machine").Within(o.Limit + KillTime), ""
	case tried:
		failure = "was cut short, as by a reboot"
	case o.Text+o.Own.Install != "" && !s.World.Operator.Scripts:
		return Hold(report.Refuse(NoScripts)), ""
	default:
		return Do(o, node.Event("ScriptStarted", "started script "+o.Name)), ""
	}
	wants.Output = cmp.Or(wants.Output, &op.KeepOutput{Of: "script " + o.Name + " on " + node.Name(), Text: run.Output})
	failure = "script " + o.Name + " " + failure
	return Block("%s; %s shows its last lines; %s", failure, op.ShowOutput, Cure), failure
}

// KeepOutput stores that of a failed script, once.
func KeepOutput(s *snapshot.Snapshot, wants *intent.Wants) {
	if kept, output := s.World.KeptOutput, wants.Output; output != nil && kept != nil && *kept != output.ID() {
		object := report.Object{Kind: "Secret", Name: "kube-system/nodetide-output"}
		wants.Add(intent.NewChange(report.Rollout, report.TopicOutput, report.Update, object, report.ByPolicy, output.Of+" has failed").Do("keep its last lines", op.Event{}, *output))
	}
}
