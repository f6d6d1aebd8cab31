package kubemodel

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// StartedJob is one that nodetide started. It runs until a scenario ends it.
type StartedJob struct {
	Ref     state.ObjectRef
	Started time.Time
	// Conditions holds the types and reasons of those that are true.
	Conditions string
}

func (c *Cluster) job(ref state.ObjectRef) *StartedJob {
	return first(c.Jobs, func(j *StartedJob) bool { return j.Ref == ref })
}

func (c *Cluster) startJob(o op.StartJob) {
	if c.job(o.Ref) == nil {
		c.Jobs = append(c.Jobs, &StartedJob{Ref: o.Ref, Started: c.now()})
		c.bump()
	}
}

// EndJob ends the latest.
func (c *Cluster) EndJob(conditions string) {
	c.Jobs[len(c.Jobs)-1].Conditions = conditions
	c.bump()
}

func (c *Cluster) jobFacts(ref state.ObjectRef) world.Object {
	facts := world.Object{Read: world.Observed()}
	if job := c.job(ref); job != nil {
		facts.Exists, facts.Status = true, job.Conditions
	}
	return facts
}
