// Package gate starts the Jobs of HealthGates. It plans last, once it is known which answers are wanted.
package gate

import (
	"cmp"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Plan returns the Jobs that are to start or to end.
func Plan(s *snapshot.Snapshot) *intent.Wants {
	wants := intent.NewWants()
	for _, g := range s.Gates {
		if g.Spec.Job == nil || g.Refusal != "" {
			continue
		}
		jobs := cmp.Or(s.Record.Gates[g.Key], &state.GateJobs{})
		if jobs.Running.Name == "" && !s.Current(g) {
			delete(s.Record.Gates, g.Key)
			jobs = &state.GateJobs{}
		}
		if jobs.Running.Name == "" && g.Wanted && g.Holds && s.Reached(g.At.Add(g.Spec.Interval.Std())) {
			s.Record.Gates[g.Key], jobs.Running, jobs.Started = jobs, nextJob(g, s.Now), s.Now
		}
		if jobs.Running.Name != "" && g.Wanted {
			wants.Add(run(s, g, jobs))
		}
	}
	return wants
}

func nextJob(g *snapshot.Gate, now time.Time) state.ObjectRef {
	// The name becomes a label's value, and so may have 63 characters.
	const longest = 40
	name := "nodetide-" + strings.ReplaceAll(g.Name[:min(longest, len(g.Name))], ".", "-") + "-" + state.Digest(g.Key+now.Format(time.RFC3339Nano))
	return state.ObjectRef{APIVersion: "batch/v1", Kind: "Job", Namespace: g.Spec.Job.FromCronJob.Namespace, Name: name}
}

func run(s *snapshot.Snapshot, g *snapshot.Gate, jobs *state.GateJobs) intent.Change {
	change := intent.NewChange(report.Rollout, report.TopicGate, report.Update, report.Object{Kind: "gate", Name: g.Name}, report.ByPolicy, "its answer is needed")
	start := op.StartJob{Ref: jobs.Running, CronJob: g.Spec.Job.FromCronJob.Name, Timeout: g.Spec.Job.Timeout.Std()}
	switch job := s.World.Cluster.Extras.Objects[jobs.Running]; {
	case job.Read.Problem != "":
		return change.With(report.Block("%s", job.Read.Problem))
	case job.Exists:
		return change.With(report.Await(report.Progress, jobs.Running.String()+" to end", jobs.Started.Add(start.Timeout), "its answer is unknown"))
	}
	return change.Do("start a Job from CronJob "+jobs.Running.Namespace+"/"+start.CronJob, op.Event{}, start)
}
