//go:build alltools

package e2e

import (
	"context"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/web"
	"github.com/nodetide/nodetide/spec"
)

// scene is a page that shows whatever a test says.
type scene struct {
	*browser
	page *web.Page

	mu      sync.Mutex
	status  report.Status
	history []report.Entry
}

const pageDaemonName = "daemon/here/1"

func newScene(t *testing.T) *scene {
	t.Parallel()
	text := manifest("Cluster", "dev", "platform: generic", "timeZone: Asia/Tokyo") + lifecycle("expireAfter: 30d") +
		manifest("Turndown", "nights", "nodeGroups: all", "sleep: [{start: 2090-01-01, end: 2090-01-02}]")
	source, err := spec.Load(fstest.MapFS{"a.yaml": {Data: []byte(text)}}, ".")
	require.NoError(t, err)
	s := &scene{browser: newBrowser(t)}
	s.set(func(*report.Status) {})
	s.page = web.New(web.Config{
		Identity: pageDaemonName, Now: time.Now, Leading: func() bool { return false },
		Status:  func(context.Context, time.Time) (report.Status, error) { return locked(s, &s.status), nil },
		History: func(context.Context) ([]report.Entry, error) { return locked(s, &s.history), nil },
		Source: func(context.Context) (report.Revision, *spec.Source, error) {
			return locked(s, &s.status).Plan.Revision, source, nil
		},
		Savings: func(context.Context, *spec.Source) ([]report.Saving, error) { return nil, nil },
	})
	server := httptest.NewServer(s.page.Handler("127.0.0.1"))
	t.Cleanup(server.Close)
	s.do(chromedp.Navigate(server.URL))
	return s
}

func locked[T any](s *scene, value *T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *value
}

// set shows a settled cluster of two nodes, as edited.
func (s *scene) set(edit func(*report.Status)) {
	status := report.Status{Writer: "daemon/there/2", Plan: &report.Report{
		Cluster: "dev", TimeZone: "Asia/Tokyo", Revision: report.Revision{ID: "abc"}, Turndowns: []string{"nights"},
		Groups: []report.Group{{Name: "workers", Nodes: report.Nodes{report.NodeReady: {"n1", "n2"}}}},
	}}
	edit(&status)
	status.Plan.Summary = report.Summarize(status.Plan.Changes)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}

func (s *scene) note(node, what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history = append(slices.Clone(s.history), report.Entry{At: time.Now(), Object: report.Object{Kind: "node", Name: node}, What: what})
}

func TestThePagesHeadlineIsTheWorstTrueThing(t *testing.T) {
	s := newScene(t)
	s.shows("h1.good", "The cluster matches")
	s.set(func(status *report.Status) {
		status.Plan.Groups = []report.Group{{Name: "workers", Unknown: true}}
		status.Plan.Changes = []report.Change{{Stage: report.Setup, Object: report.Object{Kind: "cloud", Name: "AWS"}, Outcome: report.Block("no credentials")}}
	})
	s.shows("h1.bad", "Unknown: the cloud cannot be read")
	assert.NotRegexp(t, "Settled|No machines", evaluate[string](s.browser, "document.body.innerText"))
	for headline, edit := range map[string]func(*report.Status){
		"The newest revision is rejected": func(status *report.Status) {
			status.Plan.SourceProblem = &report.SourceProblem{Revision: &report.Revision{ID: "def"}}
		},
		"The source cannot be read": func(status *report.Status) { status.Plan.SourceProblem = &report.SourceProblem{} },
		"1 node not ready":          func(status *report.Status) { status.Plan.Groups[0].Nodes[report.NodeNotReady] = []string{"n3"} },
	} {
		s.set(edit)
		s.shows("h1.bad", headline)
	}
	s.set(func(status *report.Status) { status.Writer = pageDaemonName })
	s.shows("h1.bad", "no daemon is at work")
	s.shows("#leader", "Nobody")
}

// busyCluster has a drain that a budget holds up, behind other changes.
func busyCluster(status *report.Status) {
	for i := range 5 {
		status.Plan.Changes = append(status.Plan.Changes, report.Change{Stage: report.Rollout, Why: strconv.Itoa(i), Outcome: report.Do("wait for `nodetide resume`")})
	}
	held := report.Await(report.Progress, "PodDisruptionBudget shop/cart allows no eviction", time.Now().Add(time.Hour), "the drain halts")
	status.Plan.Changes = append(status.Plan.Changes, report.Change{Stage: report.Rollout, Object: report.Object{Kind: "node", Name: "n1"}, Outcome: held},
		report.Change{Stage: report.Lifecycle, Outcome: report.Block("stuck")}, report.Change{Stage: report.Latency, Outcome: report.Await(report.Window, "a window", time.Time{}, "")})
	status.Plan.Groups[0].Nodes = report.Nodes{report.NodeDraining: {"n1"}, report.NodeReady: {"n2"}, report.NodeNotReady: {"n3"}, report.NodeDue: {"n4"}}
	status.Plan.Groups[0].Rollout = &report.RolloutProgress{Done: 3, Total: 8}
	status.Nodes = []report.Node{{Name: "n1", Group: "workers", ImageName: "al2023-v7", Why: "launched from version 1", Outcome: held}}
	status.Forced = []report.Override{{Asleep: true, From: time.Now().Add(-time.Hour), Until: time.Date(2080, 5, 6, 0, 0, 0, 0, time.UTC)}}
}

func TestThePageGivesReasonsAndTimes(t *testing.T) {
	s := newScene(t)
	s.note("n1", "terminate instance i-1")
	s.set(busyCluster)
	s.shows("#stages .change", "PodDisruptionBudget shop/cart")
	s.shows("#stages code", "nodetide resume")
	s.shows("#nodes", "3 of 8")
	s.shows("#nodes", "al2023-v7")
	s.shows("#history", "node n1: terminate")
	s.shows(".notice.asleep", "Asleep until Mon 6 May 2080 09:00")
	s.shows("#clock", "Asia/Tokyo")
	assert.Equal(t, 1, s.count("#week .onwards"))
	assert.NotContains(t, evaluate[string](s.browser, "document.body.innerText"), "`")

	s.do(chromedp.SendKeys(chromedp.ID("find"), "ready"))
	s.shows("#found", "n2: ready")
	assert.Equal(t, "n2: ready", evaluate[string](s.browser, "found.textContent"))
	evaluate[bool](s.browser, "document.querySelector('.cells .draining').click(), true")
	s.shows("#found", "Due: launched from version 1")

	for _, scheme := range []string{"light", "dark"} {
		s.prefer(scheme)
		assert.Empty(t, evaluate[string](s.browser, faintThings), scheme)
	}
}

// faintThings lists the text below WCAG's contrast of 4.5, and the marks of nodes below 3.
const faintThings = `(() => {
  const pen = Object.assign(document.createElement("canvas"), {width: 1, height: 1}).getContext("2d");
  const light = (colours) => {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  const contrast = (colour, e) => { const a = light(behind(e)), b = light([...behind(e), colour]); return Math.max(a / b, b / a); };
  const hasText = (e) => [...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim());
  const texts = [...document.querySelectorAll("body *")].filter((e) => e.checkVisibility() && hasText(e) && contrast(getComputedStyle(e).color, e) < 4.5);
  const marks = ["--serving", "--due", "--sleep"].filter((name) => contrast(getComputedStyle(document.body).getPropertyValue(name), nodes) < 3);
  return [...texts.map((e) => e.outerHTML), ...marks].join("\n");
})()`

func TestThePageKeepsFocusAndSelectionAsItChanges(t *testing.T) {
	s := newScene(t)
	for i := range 6 {
		s.note("n"+strconv.Itoa(i), "cordon")
	}
	s.shows("#earlier summary", "2 earlier")
	evaluate[bool](s.browser, "document.querySelector('#earlier summary').focus(), true")
	s.note("n6", "cordon")
	s.set(func(status *report.Status) { status.Overrides = []string{"pause"} })
	s.shows("#earlier summary", "3 earlier")
	assert.Equal(t, "3 earlier", evaluate[string](s.browser, "document.activeElement.textContent"))

	evaluate[bool](s.browser, "getSelection().selectAllChildren(document.querySelector('.history p')), true")
	selected := evaluate[string](s.browser, "getSelection().toString()")
	s.note("n7", "cordon")
	s.set(busyCluster)
	s.shows("h1", "not ready")
	assert.Contains(t, selected, "n6")
	assert.Equal(t, selected, evaluate[string](s.browser, "getSelection().toString()"))
	evaluate[bool](s.browser, "getSelection().removeAllRanges(), true")
	s.shows("#history", "n7")

	s.do(chromedp.SendKeys(chromedp.ID("search"), "n0"))
	s.shows("#searched", "1 of the latest 8")
	s.shows(".history li", "node n0")
}
