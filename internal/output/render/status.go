package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// Status draws what is in force, under way and awaited.
func (p *Printer) Status(s *report.Status, now time.Time) {
	if s.Plan == nil {
		if s.Damaged {
			p.line("The stored status is damaged, until a writer replaces it. `nodetide plan` shows how the cluster stands.")
		} else {
			p.line("nodetide has not run on this cluster. `nodetide plan` shows what it would do.")
		}
		p.list("Interventions", s.Overrides, newClock("", now))
		return
	}
	r := *s.Plan
	c := newClock(r.TimeZone, now)
	label := func(name string) styled { return p.strong.Render(name) }
	if r.Revision.ID != "" {
		p.line("%s   %s", label("Cluster"), r.Cluster)
		p.line("%s  %s", label("In force"), revision(r.Revision))
	} else {
		p.line("%s  nothing", label("In force"))
	}
	if problem := r.SourceProblem; problem != nil {
		if problem.Revision != nil {
			p.line("%s  %s", p.states[report.Blocked].Render("Rejected"), revision(*problem.Revision))
		} else {
			p.line("%s    cannot be read", p.states[report.Blocked].Render("Source"))
		}
		for _, fault := range problem.Faults {
			p.line("          %s", fault)
		}
	}
	if s.Writer != "" {
		p.line("%s    %s, last heard from at %s; last change at %s", label("Writer"), s.Writer, c.show(s.WriterSeen), c.show(s.UpdatedAt))
	} else {
		p.line("%s    none is running; what follows is as of %s", label("Writer"), c.show(s.UpdatedAt))
	}
	if r.Revision.ID == "" {
		p.list("Interventions", s.Overrides, c)
		return
	}
	if r.Kubernetes != nil {
		p.line("%s   %s", label("Version"), r.Kubernetes.Describe(now))
	}
	if profile := r.Latency; profile != nil {
		p.line("%s   %s", label("Latency"), strings.TrimSuffix(fmt.Sprintf("%s, %s: %s", cmp.Or(profile.Profile, "as found"), profile.State, profile.Reason), ": "))
	}
	var groups []string
	for _, group := range r.Groups {
		line := fmt.Sprintf("%s: %d of %d Ready", group.Name, group.Ready, group.Machines)
		if group.Unknown {
			line = group.Name + ": unknown, since the cloud cannot be read"
		}
		if group.Asleep {
			line += "; asleep"
		}
		if group.Failure() != "" {
			line += "; its rollout failed"
		} else if group.Rollout != nil {
			line += "; " + group.Rollout.String() + " replaced"
		}
		if work := group.Maintenance; work != nil && work.Failure != "" {
			line += "; its maintenance failed"
		} else if work != nil {
			line += "; " + work.String() + " maintained"
		}
		groups = append(groups, line)
	}
	p.list("Groups", groups, c)
	r.Overrides = s.Overrides
	p.body(&r, c)
}
