package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
)

func TestAPlanAgainstItsBase(t *testing.T) {
	r, base := sample(), sample().Changes
	// The request lifts the block on a, calls off e, and surges further.
	base[0].Outcome, base[4].Fields = report.Block("stuck"), []report.Field{{Name: "desired", Before: "4", After: "4"}}
	base = append(base, report.Change{ID: "e", Action: report.Remove, Object: report.Object{Kind: "node", Name: "e"}})
	r.Base = &report.Base{Ref: "main", Revision: report.Revision{ID: strings.Repeat("cd", 20)}, Dropped: report.Separate(r.Changes, base)}
	r.Forecast = &report.Forecast{Cost: &report.Cost{
		NotCounted: "tax",
		Groups:     []report.GroupCost{{Group: "workers", Before: report.Bill{Machines: "1 m5.large", Monthly: new(70.08)}, After: report.Bill{Machines: "1 x9.large", Unknown: "it has no price"}}},
		Savings:    []report.Saving{{Turndown: "nights", HoursAsleep: 365, Bill: report.Bill{Machines: "1 x9.large", Unknown: "it has no price"}}},
	}}
	var out strings.Builder
	render.New(&out).Plan(r)
	golden(t, "base.txt", out.String())

	out.Reset()
	r.Base.Problem = "it does not validate"
	render.New(&out).Plan(r)
	assert.Contains(t, out.String(), "Not compared with main (cdcdcdcdcdcd), as it does not validate")
	assert.NotContains(t, out.String(), "Caused by")
}
