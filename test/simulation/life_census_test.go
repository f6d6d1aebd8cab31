package simulation

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/awssim"
)

// What a life notes besides its events.
const (
	crashed, deposed            = "a crash", "a lost Lease"
	throttled, failed           = "throttling", "a failed call"
	lagged, unanswered          = "a write that reads hide", "a lost reply"
	recordLost                  = "a record lost at night"
	allStages                   = "writes of all five stages"
	nginxWritten, nlbMade, move = "nginx configured", "an NLB made", "a client moved"
)

var fiveStages = []report.Stage{report.Turndown, report.Lifecycle, report.Rollout, report.LoadBalancer, report.Latency}

func writesOf(stage report.Stage) string { return "writes of " + string(stage) }

// takeNotes records whose writes were made, and which traps sprang.
func (l *life) takeNotes() {
	note := func(what string, happened bool) { l.struck[what] = l.struck[what] || happened }
	stages := map[string]report.Stage{}
	l.Approve = func(p *plan.Plan) error {
		for i, tasks := range p.Tasks {
			l.exemptRollback(&p.Report.Changes[i])
			for _, task := range tasks {
				stages[task.String()] = p.Report.Changes[i].Stage
			}
		}
		return nil
	}
	l.OnPass = func(result reconcile.Result) {
		for _, task := range result.Done() {
			note(writesOf(stages[task]), true)
		}
		for _, call := range l.AWS.Calls() {
			note(throttled, l.busy() && (strings.Contains(call.Error, "Throttl") || call.Error == "RequestLimitExceeded"))
			note(failed, l.busy() && strings.Contains(call.Error, "Internal"))
		}
		l.AWS.ResetCalls()
	}
	l.Kube.OnWrite = func(what string) {
		note(crashed, l.busy() && l.supervisor.crashIn == 1)
		note(deposed, l.busy() && l.judge.deposeIn == 1)
		l.wrote(what)
	}
	l.AWS.OnWrite(func(call awssim.Call) {
		note(unanswered, l.supervisor.running && call.ReplyLost)
		note(lagged, l.supervisor.running && l.faults.Lag > 0)
	})
}

// census counts the lives in which each thing came about, so that the simulation cannot go hollow unnoticed.
type census struct {
	mu     sync.Mutex
	lives  uint64
	counts map[string]uint64
}

func (c *census) add(l *life) {
	l.struck[allStages] = !slices.ContainsFunc(fiveStages, func(stage report.Stage) bool { return !l.struck[writesOf(stage)] })
	for what, write := range map[string]string{nginxWritten: configure, nlbMade: "CreateLoadBalancer", move: repoint} {
		l.struck[what] = len(l.When(write)) > 0
	}
	// What could have happened counts too, as zero.
	expected := []string{crashed, deposed, throttled, failed, lagged, unanswered, recordLost}
	for _, e := range l.events() {
		expected = append(expected, e.name)
	}
	for _, what := range expected {
		l.struck[what] = l.struck[what] || false
	}
	delete(l.struck, "")

	c.mu.Lock()
	defer c.mu.Unlock()
	c.lives++
	if c.counts == nil {
		c.counts = map[string]uint64{}
	}
	for what, happened := range l.struck {
		c.counts[what] += map[bool]uint64{true: 1}[happened]
	}
}

// requireFull asks of a short run only that every stage wrote, since the rarest events need two hundred lives to be sure of.
func (c *census) requireFull(t *testing.T) {
	const many = 200
	t.Logf("in %d lives: %v", c.lives, c.counts)
	if c.lives >= fewSeeds {
		assert.GreaterOrEqual(t, c.counts[allStages], c.lives/3, "lives with %s", allStages)
	}
	for what, count := range c.counts {
		assert.False(t, c.lives >= many && count == 0, "never came about while work was under way: %s", what)
	}
}
