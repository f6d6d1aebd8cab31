package render

import (
	"fmt"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
)

// causes draws the changes, apart by whether the request or its base brings them about.
func (p *Printer) causes(r *report.Report, c clock) {
	base := r.Base
	if base == nil {
		p.stages(r.Changes, c)
		return
	}
	name := base.Ref
	if base.Revision.ID != "" {
		name += " (" + base.Revision.Short() + ")"
	}
	if base.Problem != "" {
		p.line("\n%s", fmt.Sprintf("Not compared with %s, as %s", name, base.Problem))
		p.stages(r.Changes, c)
		return
	}
	section := func(heading string, changes []report.Change) {
		p.line("\n%s", p.strong.Render(fmt.Sprintf("== %s: %s ==", heading, report.Plural(len(changes), "change"))))
		p.stages(changes, c)
	}
	section("Caused by this request", slices.DeleteFunc(slices.Clone(r.Changes), func(c report.Change) bool { return c.Preexisting }))
	section("Already needed at "+name, slices.DeleteFunc(slices.Clone(r.Changes), func(c report.Change) bool { return !c.Preexisting }))
	var dropped []string
	for i := range base.Dropped {
		dropped = append(dropped, title(&base.Dropped[i]))
	}
	if len(dropped) > 0 {
		p.line("\nNo longer needed with this request: %s.", report.Some(dropped))
	}
}
