package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// relapseTime is how long a new node may be NotReady, once it has been Ready, before the rollout has failed.
const relapseTime = 2 * time.Minute

// rollbackTime is how long a group may take to launch its last good template again.
const rollbackTime = 30 * time.Minute

// trial judges a target by the machines that were launched from it.
type trial struct {
	*stage
	pool   *snapshot.Pool
	goal   *provider.Target
	record *state.Rollout
	stale  int
	fresh  []*snapshot.Machine
	abort  *state.Abort
}

// judge ends the rollout, fails it, or sets how fast it may go on.
func (t *trial) judge() {
	var healthy int
	var joining, relapsed []*snapshot.Machine
	for _, m := range t.fresh {
		switch {
		case m.Ready() && !m.Joining() && t.pool.PassesGates(m):
			healthy++
		case m.Ready() || m.Joining():
			joining = append(joining, m)
		default:
			relapsed = append(relapsed, m)
		}
	}
	awaited := len(joining) > 0 || t.pool.Unlaunched() > 0
	if !awaited {
		t.record.Launching = time.Time{}
	} else if t.record.Launching.IsZero() {
		t.record.Launching = t.Now
	}
	if t.stale == 0 && !awaited && len(relapsed) == 0 && t.short() == nil && (healthy > 0 || t.goal.Build == nil) && (t.goal.Proven || t.lastGates()) {
		t.succeed()
		return
	}
	// What has worked before is not given up over one bad machine: that is lifecycle's to remove.
	if t.goal.Proven {
		if t.stale == 0 {
			t.succeed()
		}
		return
	}
	t.noteFailure(cmp.Or(t.fault(joining, relapsed), t.workloadFault(), t.gateFault()))
	switch {
	case t.record.Failed != nil:
		t.fail()
	case t.stale == 0 && (awaited || len(relapsed) > 0):
		t.wants.Add(intent.GroupChange(t.pool, report.TopicJoin, report.Update, t.goal.Cause, "its new nodes must prove healthy").With(t.awaitHealth(joining, relapsed)))
	case len(relapsed) > 0:
		t.record.Healthy = time.Time{}
		t.wants.Pace(t.pool).Freeze = new(t.awaitHealth(nil, relapsed))
	case t.stale > 0 && !t.record.Proven:
		t.soak(healthy, joining)
	}
}

func (t *trial) noteFailure(why string) {
	if why != "" && t.record.Failed == nil {
		t.record.Failed = &state.Failure{Target: t.goal.ID, At: t.Now, Why: why}
	}
}

func (t *trial) succeed() {
	if t.goal.Build != nil {
		t.goal.Owned.Good = t.goal.Build
	}
	t.Record.Group(t.pool.Group.Name).Rollout = nil
}

func (t *trial) relapseDeadline(m *snapshot.Machine) time.Time {
	return m.Node.ReadySince.Add(min(relapseTime, t.pool.JoinTimeout()))
}

// launchDeadline moves on with each machine that joins. It catches launches that fail, and machines that die before they can be timed.
func (t *trial) launchDeadline() time.Time {
	progress := t.record.Launching
	for _, m := range t.fresh {
		if m.Ready() && m.Node.ReadySince.After(progress) {
			progress = m.Node.ReadySince
		}
	}
	launchedBy := progress.Add(t.pool.JoinTimeout())
	deadline := launchedBy
	for _, m := range t.fresh {
		// A machine whose launch was slow still gets its whole time to join.
		if own := m.Born().Add(t.pool.JoinTimeout()); m.Joining() && m.Born().Before(launchedBy) && own.After(deadline) {
			deadline = own
		}
	}
	return deadline
}

// fault says what shows the target to be bad, if anything does.
func (t *trial) fault(joining, relapsed []*snapshot.Machine) string {
	timeout := spec.Duration(t.pool.JoinTimeout())
	givenUp := t.Record.Group(t.pool.Group.Name).JoinFailures
	for _, m := range joining {
		switch {
		case slices.Contains(givenUp, m.Instance.ID):
			return "new machine " + m.Name() + " did not become Ready within its NodeLifecycle's joinTimeout"
		case m.Born().IsZero() || !t.Reached(m.Born().Add(timeout.Std())) || (m.Node == nil && !t.CloudCurrent):
		case m.Ready():
			return fmt.Sprintf("new node %s did not pass its readiness gates or lose its start-up taint within %s", m.Name(), timeout)
		default:
			return fmt.Sprintf("new machine %s did not become Ready within %s", m.Name(), timeout)
		}
	}
	for _, m := range relapsed {
		if t.Reached(t.relapseDeadline(m)) || t.Record.Retirements[m.Instance.ID] != nil {
			return "new node " + m.Name() + " turned NotReady"
		}
	}
	if t.record.Launching.IsZero() || !t.Reached(t.launchDeadline()) {
		return ""
	}
	if problem := t.pool.Group.LaunchError; problem != "" {
		return fmt.Sprintf("no machine could be launched within %s: %s", timeout, strings.TrimSuffix(problem, "."))
	}
	return fmt.Sprintf("no new machine became Ready within %s", timeout)
}

func (t *trial) awaitHealth(joining, relapsed []*snapshot.Machine) report.Outcome {
	const then = "the rollout fails"
	if len(relapsed) > 0 {
		return report.Await(report.Progress, "new node "+relapsed[0].Name()+" to be Ready again", t.relapseDeadline(relapsed[0]), then)
	}
	if len(joining) > 0 {
		deadline := t.launchDeadline()
		if born := joining[0].Born(); !born.IsZero() && born.Add(t.pool.JoinTimeout()).Before(deadline) {
			deadline = born.Add(t.pool.JoinTimeout())
		}
		return report.Await(report.Progress, "new machine "+joining[0].Name()+" to be ready", deadline, then)
	}
	return report.Await(report.Progress, "a new machine to be launched", t.launchDeadline(), then)
}

// soak lets only the canaries be launched, until they have been healthy for long enough.
func (t *trial) soak(healthy int, joining []*snapshot.Machine) {
	rollout := t.pool.Rollout()
	canaries := min(rollout.Canary, t.stale+len(t.fresh), max(1, t.pool.BaseNodes(t.Record)))
	hold := &intent.Trial{Launches: max(0, canaries-len(t.fresh))}
	switch {
	case canaries == 0:
		t.record.Proven = true
		return
	case healthy < canaries:
		t.record.Healthy = (time.Time{})
		if len(joining) > 0 {
			hold.Wait = new(t.awaitHealth(joining, nil))
		}
	case t.underLoad(hold):
		return
	}
	t.wants.Pace(t.pool).Trial = hold
}

// fail stops every replacement in the pool. Where it can, it has the next pass go back to the last good build.
func (t *trial) fail() {
	failure, owned := t.record.Failed, t.goal.Owned
	outcome := report.Block("%s; %s", failure.Why, intent.RetryHint(t.pool))
	if t.canReturn() && (t.abort != nil || t.pool.Rollout().OnFailure == spec.FailureRollback) {
		owned.Bad = &state.Failure{Target: t.goal.Build.Fingerprint, At: failure.At, Why: failure.Why}
		outcome = report.Do("roll back: " + failure.Why)
		wait := new(report.Await(report.Progress, "the rollback", failure.At.Add(rollbackTime), "it counts as blocked"))
		t.wants.Pace(t.pool).Freeze, t.wants.Pace(t.pool).Veto = wait, wait
	} else {
		t.wants.Pace(t.pool).Veto = &outcome
	}
	why := fmt.Sprintf("its rollout failed, with %s still behind", report.Plural(t.stale, "node"))
	change := intent.GroupChange(t.pool, report.TopicFailed, report.Update, t.goal.Cause, why).With(outcome)
	change.Trouble = report.RolloutHalted
	t.wants.Add(change)
}
