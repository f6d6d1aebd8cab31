package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// gateView is a gate, with a chart on the leader's page. Its coordinates are percentages, from the top left.
type gateView struct {
	*report.Gate
	Tone tone
	// Lines holds the points of each stretch of readings that have a value.
	Lines  []string
	Limits []float64
	Drains []drainMark
	// From, Top and Bottom label the axes.
	From, Top, Bottom string
}

type drainMark struct {
	Left  float64
	Label string
}

func gateViews(plan *report.Report, history []report.Entry, c clock) (views []gateView) {
	for i := range plan.Gates {
		g := &plan.Gates[i]
		v := gateView{Gate: g, Tone: map[report.GateAnswer]tone{report.GatePasses: good, report.GateFails: bad, report.GateUnknown: wait}[g.Answer]}
		if g.At.IsZero() && !g.Holds {
			v.Tone = quiet
		}
		if len(g.Readings) > 1 && g.Limit() != "" {
			v.chart(drainsUnder(g, history), c)
		}
		views = append(views, v)
	}
	return views
}

func drainsUnder(g *report.Gate, history []report.Entry) []report.Entry {
	return slices.DeleteFunc(slices.Clone(history), func(e report.Entry) bool {
		return !strings.HasSuffix(e.What, " (cordon)") || e.At.Before(g.Readings[0].At) || (len(g.Groups) > 0 && !slices.Contains(g.Groups, e.Object.Group))
	})
}

func (v *gateView) chart(drains []report.Entry, c clock) {
	const lead, margin = 20, 8
	readings := v.Readings
	if len(drains) > 0 {
		first, _ := slices.BinarySearchFunc(readings, drains[0].At, func(r report.GateReading, at time.Time) int { return r.At.Compare(at) })
		readings = readings[max(0, first-lead):]
	}
	values := []*float64{new(0.0), v.Min, v.Max}
	for _, reading := range readings {
		values = append(values, reading.Value)
	}
	values = slices.DeleteFunc(values, func(value *float64) bool { return value == nil })
	order := func(a, b *float64) int { return cmp.Compare(*a, *b) }
	low, high, from := *slices.MinFunc(values, order), *slices.MaxFunc(values, order), readings[0].At
	// Halves cannot overflow.
	y := func(value float64) float64 {
		return 100 - margin - (value/2-low/2)/cmp.Or(high/2-low/2, 1)*(100-2*margin)
	}
	x := func(at time.Time) float64 {
		return min(100, 100*at.Sub(from).Seconds()/max(1, v.At.Sub(from).Seconds()))
	}
	v.From, v.Top, v.Bottom, v.Lines = c.Exact(from), report.Figure(high), report.Figure(low), []string{""}
	for _, reading := range readings {
		if last := &v.Lines[len(v.Lines)-1]; reading.Value != nil {
			*last += fmt.Sprintf("%.2f,%.2f ", x(reading.At), y(*reading.Value))
		} else if *last != "" {
			v.Lines = append(v.Lines, "")
		}
	}
	for _, limit := range []*float64{v.Min, v.Max} {
		if limit != nil {
			v.Limits = append(v.Limits, y(*limit))
		}
	}
	for _, drain := range drains {
		v.Drains = append(v.Drains, drainMark{x(drain.At), c.Exact(drain.At) + ": drain of " + drain.Object.Name})
	}
}
