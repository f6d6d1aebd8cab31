package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

const (
	self     = "daemon/here/1"
	loopback = "127.0.0.1:8080"
	nights   = `---
apiVersion: nodetide.dev/v1alpha1
kind: Turndown
metadata: {name: nights}
spec: {nodeGroups: all, sleep: [{from: "20:00", to: "08:00"}]}
`
)

func load(t *testing.T, clusterSpec, more string) *spec.Source {
	text := "apiVersion: nodetide.dev/v1alpha1\nkind: Cluster\nmetadata: {name: dev}\n" +
		"spec: {platform: eks, aws: {region: us-east-1}, timeZone: Europe/Berlin, " + clusterSpec + "}\n" + more
	source, err := spec.Load(fstest.MapFS{"a.yaml": {Data: []byte(text)}}, "a.yaml")
	require.NoError(t, err)
	return source
}

func planOf(revision string, changes ...report.Change) report.Report {
	return report.Report{
		Cluster: "dev", At: time.Now(), TimeZone: "Europe/Berlin", Revision: report.Revision{ID: revision},
		Turndowns: []string{"nights"}, Changes: changes, Summary: report.Summarize(changes),
	}
}

// rig is a page, and what its reads find. It needs a synctest bubble.
type rig struct {
	*Page
	t       *testing.T
	source  *spec.Source
	leading bool
	stored  report.Status
	history []report.Entry
	saving  report.Saving
	outage  error

	statusReads, sourceReads, historyReads, pricings atomic.Int32
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, source: load(t, "", nights), saving: report.Saving{Turndown: "nights", HoursAsleep: 365, Bill: report.Bill{Monthly: new(1234.5678)}}}
	r.Page = New(Config{
		Identity: self, Now: time.Now, Leading: func() bool { return r.leading },
		Status: func(context.Context, time.Time) (report.Status, error) {
			r.statusReads.Add(1)
			return r.stored, r.outage
		},
		Source: func(context.Context) (report.Revision, *spec.Source, error) {
			r.sourceReads.Add(1)
			return r.stored.Plan.Revision, r.source, nil
		},
		History: func(context.Context) ([]report.Entry, error) {
			r.historyReads.Add(1)
			return r.history, r.outage
		},
		Savings: func(context.Context, *spec.Source) ([]report.Saving, error) {
			r.pricings.Add(1)
			return []report.Saving{r.saving}, r.outage
		},
	})
	return r
}

func (r *rig) ask(address string, request *http.Request) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	r.Handler(address).ServeHTTP(answer, request)
	synctest.Wait()
	return answer
}

// look returns a new drawing.
func (r *rig) look() string {
	time.Sleep(freshFor)
	answer := r.ask(loopback, httptest.NewRequest(http.MethodGet, "http://localhost/", nil))
	require.Equal(r.t, http.StatusOK, answer.Code, answer.Body.String())
	return answer.Body.String()
}

func (r *rig) reads() [4]int32 {
	return [4]int32{r.statusReads.Load(), r.sourceReads.Load(), r.historyReads.Load(), r.pricings.Load()}
}

func TestWhoIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for _, c := range []struct {
			address, method, url string
			status               int
		}{
			{loopback, "GET", "http://127.0.0.1:8080/", 200},
			{loopback, "HEAD", "http://LocalHost:9999/", 200},
			{loopback, "GET", "http://[::1]/page.js", 200},
			{loopback, "GET", "http://192.0.2.1:9999/page.css", 200},
			{loopback, "GET", "http://rebound.example:8080/", 421},
			{loopback, "GET", "http://localhost.rebound.example/", 421},
			{"localhost:1", "GET", "http://127.0.0.1.rebound.example/", 421},
			{"[::1]:1", "GET", "http://rebound.example/icon.svg", 421},
			{":8080", "GET", "http://nodetide.example/", 200},
			{loopback, "POST", "http://localhost/", 405},
			{loopback, "DELETE", "http://localhost/page.js", 405},
			{loopback, "GET", "http://localhost/page.html", 404},
		} {
			answer := r.ask(c.address, httptest.NewRequest(c.method, c.url, nil))
			assert.Equal(t, c.status, answer.Code, "%+v", c)
			assert.Contains(t, answer.Header().Get("Content-Security-Policy"), "default-src 'none'")
		}
	})
}

func TestOnlyALookCostsARead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.leading = true
		r.Observe(Pass{Report: planOf("one"), Source: r.source})
		time.Sleep(time.Hour)
		assert.Zero(t, r.reads())

		assert.Contains(t, r.look(), "Reading prices")
		assert.Contains(t, r.look(), "$1,235")
		again := httptest.NewRequest(http.MethodGet, "http://localhost/", nil)
		again.Header.Set("If-None-Match", r.ask(loopback, again).Header().Get("ETag"))
		assert.Equal(t, http.StatusNotModified, r.ask(loopback, again).Code)
		time.Sleep(time.Hour)
		assert.Equal(t, [4]int32{0, 0, 2, 1}, r.reads(), "viewers share a drawing, and the leader reads only history and prices")

		r.saving.Bill = report.Bill{Unknown: "no such price"}
		assert.Contains(t, r.look(), "$1,235", "an old price is shown while it is renewed")
		assert.Regexp(t, "unknown.*no such price", r.look())
		assert.Contains(t, r.look(), "has finished no pass since")
		r.Observe(Pass{Report: planOf("two"), Source: r.source})
		assert.Contains(t, r.look(), "Reading prices", "one revision's savings are not another's")
	})
}

func TestAFollowerShowsWhatIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		assert.Contains(t, r.look(), "Waiting for the first plan")

		r.Observe(Pass{Report: planOf("of-a-past-term"), Source: r.source})
		r.stored = report.Status{Writer: "daemon/there/2", Plan: new(planOf("one")), Overrides: []string{"pause until 2000-01-03T08:00:00Z, by ada"}}
		for _, text := range []string{">one<", "daemon/there/2", "This daemon follows", "Sleep · nights", "pause until Mon 3 Jan 09:00, by ada"} {
			assert.Contains(t, r.look(), text)
		}
		assert.EqualValues(t, 1, r.sourceReads.Load(), "the source is read once for a revision")

		r.stored.Writer = ""
		assert.Contains(t, r.look(), "Nobody holds the Lease")
		r.stored, r.outage = report.Status{}, errors.New("no route")
		assert.Regexp(t, "(?s)>one<.*The cluster cannot be read: no route", r.look())
	})
}

func TestADryRunShowsItsOwnPlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.config.DryRun, r.stored = true, report.Status{Writer: "daemon/there/2", Plan: new(planOf("theirs"))}
		assert.NotContains(t, r.look(), "theirs")
		r.Observe(Pass{Report: planOf("ours", report.Change{Stage: report.Rollout, Outcome: report.Do("drain")}), Source: r.source})
		assert.Regexp(t, "(?s)1 change would be made.*>ours<.*Dry run", r.look())
	})
}

func TestAStageThatWasNotStoredIsNotCalledSettled(t *testing.T) {
	plan := planOf("one", report.Change{Stage: report.Lifecycle, Outcome: report.Block("no")})
	plan.Summary.Waiting = 7
	var verdicts []string
	for _, stage := range newView(&Config{}, &facts{status: report.Status{Plan: &plan}}, time.Now()).Stages {
		verdicts = append(verdicts, stage.Verdict.Text)
	}
	assert.Equal(t, []string{"Settled", "Needs attention", "Not listed", "Not listed", "Not listed"}, verdicts)
}

func TestEveryNameStaysText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const x = `"'></title><script>`
		r, revision := newRig(t), report.Revision{ID: x, Origin: x, Subject: x}
		change := report.Change{
			Stage: report.Rollout, Action: x, Object: report.Object{Kind: x, Name: x, Group: x}, Why: x,
			Fields: []report.Field{{Name: x, Before: x, After: x}}, Outcome: report.Await(report.Timer, x, time.Now(), x),
		}
		plan := planOf(x, change, change)
		plan.Cluster, plan.Revision, plan.Notes = x, revision, []string{x}
		plan.SourceProblem = &report.SourceProblem{Revision: &revision, Faults: []string{x}}
		plan.Groups = []report.Group{{Name: x, Nodes: report.Nodes{report.NodeDue: {x}}, Conditions: []report.Condition{{Type: report.RolloutFailed, Holds: true, Message: x}}}}
		r.stored = report.Status{Writer: x, Plan: &plan, Overrides: []string{x}}
		r.history = []report.Entry{{Revision: x, What: x, Why: x, Event: x, Writer: x}}
		r.saving = report.Saving{Turndown: x, Bill: report.Bill{Machines: x, Unknown: x}}
		r.look()
		page := r.look()
		assert.NotContains(t, page, "<script>")
		assert.NotContains(t, page, `"'`)
		assert.Greater(t, strings.Count(page, "&lt;script&gt;"), 25)
	})
}

func TestFiveThousandNodes(t *testing.T) {
	plan := planOf("one")
	plan.Ungrouped = report.Nodes{}
	for i := range 5000 {
		name, states := fmt.Sprintf("ip-10-0-%d-%d.eu-central-1.compute.internal", i/250, i%250), report.NodeStates()
		plan.Ungrouped[states[i%len(states)]] = append(plan.Ungrouped[states[i%len(states)]], name)
		plan.Changes = append(plan.Changes, report.Change{Stage: report.Rollout, Object: report.Object{Name: name}, Outcome: report.Block("%d", i)})
	}
	drawn, err := draw(newView(&Config{}, &facts{status: report.Status{Plan: &plan}}, time.Now()))
	require.NoError(t, err)
	assert.Equal(t, 5000, strings.Count(string(drawn.plain), `title="ip-`))
	assert.Equal(t, changesMost, strings.Count(string(drawn.plain), `class="change `))
	assert.Less(t, len(drawn.packed), 50<<10)
}

func TestAGroupShowsHowItsMaintenanceGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, plan := newRig(t), planOf("one")
		plan.Groups = []report.Group{
			{Name: "going", Maintenance: &report.MaintenanceProgress{Done: 2, Total: 5}},
			{Name: "stopped", Maintenance: &report.MaintenanceProgress{Total: 3, Failure: "script patch.verify ended with status 1"}},
		}
		r.config.DryRun = true
		r.Observe(Pass{Report: plan, Source: r.source})
		assert.Regexp(t, "(?s)going.*2 of 5 maintained.*stopped.*Maintenance failed", r.look())
	})
}
