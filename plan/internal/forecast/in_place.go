package forecast

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/disruption"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/spec"
)

// usualWork stands in for scripts and a reboot, whose time cannot be known.
const usualWork = 5 * time.Minute

func (d *departure) inPlace() bool { return d.Manner == intent.InPlace }

func (c *forecaster) countInPlace() {
	drains := slices.Clone(c.decision.InPlace)
	for _, request := range c.wants.Later {
		if request.Manner == intent.InPlace {
			drains = append(drains, disruption.Going{Retire: request})
		}
	}
	for _, going := range drains {
		if going.Veto != nil && !going.Veto.Stuck() {
			continue
		}
		d, name := &departure{Going: going}, going.Machine.Object().Group
		c.departures, c.inPlace = append(c.departures, d), append(c.inPlace, d)
		c.out.InPlace++
		if name == "" {
			continue
		}
		at := slices.IndexFunc(c.out.Groups, func(g report.GroupForecast) bool { return g.Name == name })
		if at < 0 {
			at, c.out.Groups = len(c.out.Groups), append(c.out.Groups, report.GroupForecast{Name: name})
		}
		c.out.Groups[at].InPlace++
		if !slices.Contains(c.out.Groups[at].Reasons, d.Why) {
			c.out.Groups[at].Reasons = append(c.out.Groups[at].Reasons, d.Why)
		}
	}
}

// estimateInPlace adds to the time of any replacements, with which they share the budget.
func (c *forecaster) estimateInPlace() {
	var control, others, soak time.Duration
	for _, d := range c.inPlace {
		if d.Machine.ControlPlane() {
			control += c.drainTime(d) + usualWork
		} else {
			others += c.drainTime(d) + usualWork
		}
	}
	for i := range c.Source.Maintenances {
		task := &c.Source.Maintenances[i]
		if record := c.Record.Canaries[task.Metadata.Name]; record != nil && !record.Proven && len(c.inPlace) > task.Spec.Canary {
			soak = max(soak, task.Spec.Soak.Std())
		}
	}
	if c.out.Timing == nil {
		first := c.startOf(c.inPlace[0].Machine.Pool, c.inPlace)
		c.out.Timing = &report.Timing{Start: first.at, Wait: first.wait}
	}
	atOnce := max(1, c.decision.Budget.Allowed)
	c.out.Timing.Seconds += int((soak + max(control, usualWork, (control+others)/time.Duration(atOnce))) / time.Second)
	basis := fmt.Sprintf("in place: %s for the work on a node (assumed), %d out at a time", spec.Duration(usualWork), atOnce)
	if soak > 0 {
		basis += fmt.Sprintf("; a canary soaks for %s", spec.Duration(soak))
	}
	c.out.Timing.Basis = append(c.out.Timing.Basis, basis)
}
