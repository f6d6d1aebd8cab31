package metrics

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/nodetide/nodetide/internal/model/report"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	revisionInfo   = describe("nodetide_revision_info", "The revision in force, as a label.", "revision")
	sourceRejected = describe("nodetide_source_rejected", "1 if the newest revision is rejected.")
	changes        = describe("nodetide_changes", "Changes in the plan.", "stage", "state")
	budgetAllowed  = describe("nodetide_budget_allowed_nodes", "Nodes that the cluster's budget lets be out at once.")
	budgetOut      = describe("nodetide_budget_out_nodes", "Nodes that count against the cluster's budget.")
	nodeCount      = describe("nodetide_nodes", "Machines by group and state. Those of no group have an empty one.", "group", "state")
	groupAsleep    = describe("nodetide_group_asleep", "1 from when a group starts to sleep until it is put back.", "group")
	wakeFailed     = describe("nodetide_wake_failed", "1 if a Turndown is not back by its deadline.", "turndown")
	drainsStuck    = describe("nodetide_drains_stuck", "Nodes of a group that should go, and cannot be drained.", "group", "reason")
	rolloutHalted  = describe("nodetide_rollout_halted", "1 if a group's rollout has failed, rolled back or not, or its maintenance. A failed upgrade of the control plane has no group.", "group")

	states       = []report.State{report.Ready, report.Waiting, report.Blocked, report.Refused, report.Unsupported}
	drainReasons = map[report.Trouble]string{report.DrainObstructed: "obstructed", report.DrainHalted: "halted", report.DrainOverdue: "overdue"}
)

// series is a metric with the values of its labels.
type series struct {
	metric *prometheus.Desc
	labels [2]string
	count  int
}

func of(metric *prometheus.Desc, labels ...string) series {
	s := series{metric: metric}
	s.count = copy(s.labels[:], labels)
	return s
}

// planCollector gives the series of the latest plan and no others, so that none outlives its group.
type planCollector struct {
	mu     sync.Mutex
	values map[series]float64
}

func (c *planCollector) Describe(out chan<- *prometheus.Desc) {
	for _, metric := range []*prometheus.Desc{
		revisionInfo, sourceRejected, changes, budgetAllowed, budgetOut, nodeCount, groupAsleep, wakeFailed, drainsStuck, rolloutHalted,
	} {
		out <- metric
	}
}

func (c *planCollector) Collect(out chan<- prometheus.Metric) {
	c.mu.Lock()
	values := c.values
	c.mu.Unlock()
	for s, value := range values {
		metric, err := prometheus.NewConstMetric(s.metric, prometheus.GaugeValue, value, s.labels[:s.count]...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(s.metric, err)
		}
		out <- metric
	}
}

func (c *planCollector) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values = nil
}

func (c *planCollector) show(r *report.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	values := map[series]float64{of(sourceRejected): oneIf(r.SourceProblem != nil && r.SourceProblem.Revision != nil)}
	// With no source in force there is no plan, and zeros would pass for a healthy cluster.
	if r.Revision.ID != "" {
		values[of(revisionInfo, r.Revision.ID)] = 1
		values[of(budgetAllowed)], values[of(budgetOut)] = float64(r.Budget.Allowed), float64(r.Budget.Out)
		for _, name := range r.Turndowns {
			values[of(wakeFailed, name)] = 0
		}
		for i := range r.Groups {
			countGroup(values, c.values, &r.Groups[i])
		}
		if len(r.Ungrouped) > 0 {
			countNodes(values, "", r.Ungrouped)
		}
		countChanges(values, r.Changes)
	}
	c.values = values
}

func countGroup(values, before map[series]float64, group *report.Group) {
	countNodes(values, group.Name, group.Nodes)
	values[of(groupAsleep, group.Name)] = oneIf(group.Asleep)
	for _, reason := range drainReasons {
		values[of(drainsStuck, group.Name, reason)] = 0
	}
	halted := of(rolloutHalted, group.Name)
	values[halted] = oneIf(slices.ContainsFunc(group.Conditions, func(c report.Condition) bool { return c.Type == report.RolloutFailed && c.Holds }))
	if group.Unknown {
		// A cloud that cannot be read has not mended a rollout.
		values[halted] = before[halted]
	}
}

func countNodes(values map[series]float64, group string, nodes report.Nodes) {
	for _, state := range report.NodeStates() {
		values[of(nodeCount, group, string(state))] += float64(len(nodes[state]))
	}
}

func countChanges(values map[series]float64, all []report.Change) {
	for _, stage := range report.Stages() {
		for _, state := range states {
			values[of(changes, string(stage), string(state))] = 0
		}
	}
	for i := range all {
		change := &all[i]
		values[of(changes, string(change.Stage), string(change.Outcome.State))]++
		switch change.Trouble {
		case report.WakeFailed:
			values[of(wakeFailed, change.Object.Name)] = 1
		case report.RolloutHalted:
			values[of(rolloutHalted, change.Object.Group)] = 1
		case report.DrainObstructed, report.DrainHalted, report.DrainOverdue:
			values[of(drainsStuck, change.Object.Group, drainReasons[change.Trouble])]++
		}
	}
}
