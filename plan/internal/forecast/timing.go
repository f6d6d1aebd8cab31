package forecast

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const (
	// usualBoot stands in for what cannot be observed.
	usualBoot = 2 * time.Minute
	// ending is allowed for a drained machine to terminate and its Node to go.
	ending = 30 * time.Second
)

// estimate takes the longer of the slowest group by itself and all drains through the cluster's budget.
func (c *forecaster) estimate() {
	timing := &report.Timing{}
	byPool := map[*snapshot.Pool][]*departure{}
	for _, d := range c.departures {
		byPool[d.Machine.Pool] = append(byPool[d.Machine.Pool], d)
	}
	var longest, drains time.Duration
	var starts []start
	for _, pool := range c.Pools {
		if going := byPool[pool]; len(going) > 0 {
			whole, out, basis := c.span(pool, going)
			longest, drains, timing.Basis = max(longest, whole), drains+out, append(timing.Basis, basis)
			starts = append(starts, c.startOf(pool, going))
		}
	}
	if shared := drains / time.Duration(max(1, c.decision.Budget.Allowed)); shared > longest {
		longest = shared
		timing.Basis = append(timing.Basis, "the groups share a budget of "+report.Plural(c.decision.Budget.Allowed, "node"))
	}
	timing.Basis = append(timing.Basis, "pods are taken to use their whole grace period; waits for PodDisruptionBudgets, load balancers, hooks and shut windows come on top")
	first := slices.MinFunc(starts, start.compare)
	timing.Start, timing.Wait, timing.Seconds = first.at, first.wait, int(longest.Round(time.Second)/time.Second)
	c.out.Timing = timing
}

// start is when a group's first node can go. Its time is zero if that is up to a person.
type start struct {
	at   time.Time
	wait string
}

func (s start) compare(other start) int {
	if s.at.IsZero() || other.at.IsZero() {
		return other.at.Compare(s.at)
	}
	return s.at.Compare(other.at)
}

func (c *forecaster) startOf(pool *snapshot.Pool, going []*departure) start {
	if !slices.ContainsFunc(going, func(d *departure) bool { return !d.blocked }) {
		return start{wait: "what blocks it to be mended"}
	}
	first, then := start{at: c.Now}, *c.Snapshot
	// One pause may outlast another.
	for pause := then.Paused(pool); pause != nil; pause = then.Paused(pool) {
		if pause.Until.IsZero() {
			return start{wait: "`nodetide resume`"}
		}
		first, then.Now = start{pause.Until, "a pause to end"}, pause.Until
	}
	if slices.ContainsFunc(going, func(d *departure) bool { return !d.blocked && !d.Windowed }) {
		return first
	}
	if shut := then.NextWindow(pool); shut != nil {
		return start{shut.Until, "a disruption window"}
	}
	return first
}

// span returns how long a group takes by itself, how long its nodes are out all told, and on what basis.
func (c *forecaster) span(pool *snapshot.Pool, going []*departure) (whole, out time.Duration, basis string) {
	course, replaced := c.decision.Courses[pool], 0
	pace, budget := course.Pace, max(1, course.Budget)
	for _, d := range going {
		out += c.drainTime(d) + ending
		if d.Manner != intent.Shrink {
			replaced++
		}
		if d.delegated {
			pace = max(1, pool.RolledAtOnce)
		}
	}
	each := (out / time.Duration(len(going))).Round(time.Second)
	if !slices.ContainsFunc(going, func(d *departure) bool { return !d.Sleep }) {
		// A group goes to sleep all at once, outside the budget.
		budget, out = len(going), 0
	}
	whole = rounds(len(going), budget) * each
	basis = fmt.Sprintf("group %s: %s to drain and end a node, %d out at a time", pool.Name, spec.Duration(each), budget)
	if replaced == 0 {
		return whole, out, basis
	}
	boot, source := bootTime(pool)
	whole = max(boot+whole, rounds(replaced, pace)*(boot+each))
	basis += fmt.Sprintf("; %s to boot one (%s), %d at a time", spec.Duration(boot), source, pace)
	if soak := c.soak(pool); soak > 0 {
		whole += soak
		if pace > 1 && replaced > 1 {
			// The canary boots ahead of the first full round.
			whole += boot
		}
		basis += fmt.Sprintf("; a canary soaks for %s", spec.Duration(soak))
	}
	if slices.ContainsFunc(going, func(d *departure) bool { return d.delegated }) {
		basis += "; another controller sets the real pace"
	}
	return whole, out, basis
}

func rounds(count, atOnce int) time.Duration { return time.Duration((count + atOnce - 1) / atOnce) }

func (c *forecaster) drainTime(d *departure) (longest time.Duration) {
	for _, pod := range d.moved() {
		longest = max(longest, pod.Needs.Grace)
	}
	if d.forced {
		longest += c.DrainTimeout(d.Machine.Pool)
	}
	return longest
}

// bootTime is the median time from launch to Ready. A node that has been NotReady since tells only when it registered.
func bootTime(pool *snapshot.Pool) (time.Duration, string) {
	var times []time.Duration
	for _, m := range pool.Machines {
		if !m.Ready() || m.Instance == nil {
			continue
		}
		for _, joined := range []time.Time{m.Node.ReadySince, m.Node.CreatedAt} {
			if took := joined.Sub(m.Instance.LaunchedAt); took >= 0 && took <= pool.JoinTimeout() {
				times = append(times, took)
				break
			}
		}
	}
	if len(times) == 0 {
		return usualBoot, "assumed"
	}
	slices.Sort(times)
	return max(time.Second, times[len(times)/2].Round(time.Second)), "the median of " + report.Plural(len(times), "node")
}

// soak is what is left of the canary's, if the pool's target is still to be proven.
func (c *forecaster) soak(pool *snapshot.Pool) time.Duration {
	record := c.Record.Groups[pool.Group.Name]
	if record == nil {
		return 0
	}
	trial, settings := record.Rollout, pool.Rollout()
	switch {
	case trial == nil || trial.Proven || settings.Canary == 0:
		return 0
	case trial.Healthy.IsZero():
		return settings.Soak.Std()
	}
	return trial.Healthy.Add(settings.Soak.Std()).Sub(c.Now).Round(time.Second)
}
