package render_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
)

func TestForecastText(t *testing.T) {
	draw := func(f *report.Forecast) string {
		var out strings.Builder
		render.New(&out).Plan(&report.Report{Cluster: "dev", At: noon, TimeZone: "Europe/Berlin", Revision: report.Revision{Origin: "fleet", ID: "ab"}, Forecast: f})
		return out.String()
	}
	assert.Equal(t, draw(nil), draw(&report.Forecast{}))
	golden(t, "forecast.txt", draw(&report.Forecast{
		Replaced: 3, Removed: 1, PodsMoved: 5, Blocked: 1, Groups: []report.GroupForecast{{Name: "workers", Replaced: 3, Removed: 1}},
		Workloads: []report.MovedWorkload{{WorkloadRef: report.WorkloadRef{Kind: "Deployment", Namespace: "shop", Name: "web"}, Pods: 5, Of: 6}},
		Blockers:  []report.Finding{{Subject: "Pod shop/job", Detail: "has \x1b[2J, which lapses at 2027-01-05T13:00:00Z", Pods: 1}},
		Unplaced:  []report.Finding{{Subject: "Deployment shop/web", Detail: "no node will be left to take pods", Pods: 2}},
		Risks:     []report.Finding{{Subject: "Deployment shop/web", Detail: "loses what is in emptyDir cache", Pods: 5}},
		Timing:    &report.Timing{Start: noon.Add(9 * time.Hour), Wait: "a disruption window", Seconds: 8800, Basis: []string{"group workers: 1m to boot one"}},
		Caveats:   []string{"not modelled: host ports, of Deployment shop/web"},
	}))
}
