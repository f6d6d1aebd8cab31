package snapshot

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// runningJobs asks how each has ended.
func runningJobs(record state.Record) (jobs []world.ObjectQuery) {
	for _, key := range slices.Sorted(maps.Keys(record.Gates)) {
		if running := record.Gates[key].Running; running.Name != "" {
			jobs = append(jobs, world.ObjectQuery{Ref: running, StatusPath: `.status.conditions[?(@.status=="True")]['type','reason']`})
		}
	}
	return jobs
}

func (s *Snapshot) followJob(g *Gate) {
	if namespace := g.Spec.Job.FromCronJob.Namespace; !slices.Contains(s.World.Operator.JobNamespaces, namespace) {
		g.Refusal = "nodetide was not given --allow-gate-jobs " + namespace
	}
	// An answer must outlast the Job of any other gate that the same drain waits for.
	var others time.Duration
	for i := range s.Source.HealthGates {
		if job := s.Source.HealthGates[i].Spec.Job; job != nil && job != g.Spec.Job {
			others = max(others, job.Timeout.Std())
		}
	}
	g.lasts = g.Spec.Interval.Std() + others + 2*jobSlack
	if jobs := s.Record.Gates[g.Key]; jobs != nil && jobs.Running.Name != "" {
		// Readings stay in a row while the next one is under way.
		g.lasts += g.Spec.Job.Timeout.Std()
	}
	if g.drain != "" || g.Refusal != "" {
		delete(s.Record.Gates, g.Key)
	}
	if jobs := s.Record.Gates[g.Key]; jobs != nil {
		if answer, detail := s.outcomeOf(g, jobs); answer != "" {
			readings := report.AddReading(jobs.Readings, report.GateReading{Answer: answer, At: s.Now, Detail: jobs.Running.String() + " " + detail})
			*jobs = state.GateJobs{Readings: readings[max(0, len(readings)-g.Spec.Passes):]}
		}
		g.Readings = jobs.Readings
	}
	g.takeLatest("its Job runs only when a drain is due")
}

// jobSlack is how long Kubernetes may take to end a Job that has run out of time.
const jobSlack = time.Minute

// outcomeOf returns no answer while there is none yet. A Job that ran out of time may never have started, so that is no failure.
func (s *Snapshot) outcomeOf(g *Gate, jobs *state.GateJobs) (report.GateAnswer, string) {
	job := s.World.Cluster.Extras.Objects[jobs.Running]
	switch conditions := strings.Fields(job.Status); {
	case jobs.Running.Name == "":
	case slices.Contains(conditions, "Complete"):
		return report.GatePasses, "succeeded"
	case slices.Contains(conditions, "Failed") && !slices.Contains(conditions, "DeadlineExceeded"):
		return report.GateFails, "failed"
	case slices.Contains(conditions, "Failed"), s.Reached(jobs.Started.Add(g.Spec.Job.Timeout.Std() + jobSlack)):
		return report.GateUnknown, "did not end within " + g.Spec.Job.Timeout.String()
	}
	return "", ""
}
