package reconcile

import (
	"fmt"

	"github.com/nodetide/nodetide/apply"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan"
)

// showSetbacks turns a ready change whose writes keep failing into what it really is.
func (r *Reconciler) showSetbacks(p *plan.Plan) {
	for i, tasks := range p.Tasks {
		var worst apply.Setback
		failing := 0
		for _, task := range tasks {
			if setback, ok := r.executor.Setback(task); ok {
				failing++
				if worst.Err == nil || setback.Lasting {
					worst = setback
				}
			}
		}
		if failing == 0 || failing < len(tasks) {
			continue
		}
		outcome := &p.Report.Changes[i].Outcome
		*outcome = report.Await(report.Progress, fmt.Sprintf("could not %s: %v", outcome.Detail, worst.Err), worst.Retry.UTC(), "it is tried again")
		if worst.Lasting {
			outcome.State, outcome.Awaits = report.Blocked, ""
			if p.Report.Changes[i].Stage == report.Latency {
				p.Report.Latency.State, p.Report.Latency.Reason = report.LatencyDegraded, outcome.Detail
			}
		}
	}
	p.Report.Summary = report.Summarize(p.Report.Changes)
}
