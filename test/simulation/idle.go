package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/plan"
)

// Idle is Wait for days on end, in which only the clock acts. Once nothing has changed for a few minutes, the daemon's
// polls would only read the same again, so most are left out: it is next woken by the world, by a time that its plan
// gave, or for a spot check. A wake-up that a plan forgets therefore shows here, where the next poll would hide it.
func (s *Sim) Idle(until time.Time) {
	s.t.Helper()
	const still, spotCheck = 3 * time.Minute, 12 * time.Hour
	for s.now.Before(until) {
		revision, writes := s.Kube.Revision(), len(s.Writes)
		s.Wait(min(still, until.Sub(s.now)))
		d := s.daemon
		if d == nil || slices.ContainsFunc(d.queue, func(q spawned) bool { return q.stop == nil }) || revision != s.Kube.Revision() || writes != len(s.Writes) {
			continue
		}
		cloudEvent, _ := s.AWS.NextEvent()
		if s.Controllers != nil {
			cloudEvent = earliest(cloudEvent, s.Controllers.NextEvent())
		}
		if s.GKE != nil {
			cloudEvent = s.GKE.NextEvent()
		}
		// It polls again for a while beforehand, so that what comes finds it at any point of its round.
		resume := earliest(until, d.planWake, cloudEvent, s.Kube.NextEvent(), s.now.Add(spotCheck)).Add(-still / 2)
		if !d.passAt.IsZero() && resume.After(d.passAt) {
			d.passAt = resume
			for i := range d.queue {
				d.queue[i].at = resume
			}
			s.Wait(resume.Sub(s.now))
		}
	}
}

// longPoller waits for a message as SQS does, in a world where functions can sleep. Elsewhere it answers at once.
type longPoller struct {
	*aws.Cloud
	sim *Sim
}

func (p longPoller) Listen(ctx context.Context, queue string) error {
	const longest, step = 20 * time.Second, 2 * time.Second
	for waited := time.Duration(0); p.sim.Hosts != nil && waited < longest && len(p.sim.AWS.Messages(queue)) == 0; waited += step {
		if !p.sim.sleep(step) {
			return context.Canceled
		}
	}
	return p.Cloud.Listen(ctx, queue)
}

// approve sees every plan that is acted on.
func (s *Sim) approve(d *daemon) func(*plan.Plan) error {
	approve := s.Approve
	return func(p *plan.Plan) error {
		d.planWake = p.Wake
		if approve != nil {
			if err := approve(p); err != nil {
				return err
			}
		}
		if s.holdsLease() {
			s.checkDeadlines(p.Report)
		}
		return nil
	}
}
