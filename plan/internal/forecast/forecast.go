// Package forecast says what will happen to nodes and pods until the cluster matches the source.
// It reads what the stages wanted and what was decided in one pass, and changes none of it.
package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/disruption"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// departure is a machine that will go.
type departure struct {
	disruption.Going
	// delegated machines are drained by another controller.
	delegated bool
	// blocked ones wait for something to be mended, and forced ones for the drain's deadline.
	blocked, forced bool
}

type forecaster struct {
	*snapshot.Snapshot
	wants      *intent.Wants
	decision   disruption.Decision
	out        *report.Forecast
	departures []*departure
	leaving    map[*snapshot.Machine]*departure
	// inPlace holds the drains whose machines come back.
	inPlace []*departure
	// launches counts the machines that each pool has yet to start.
	launches map[*snapshot.Pool]int
}

// Make forecasts from what the stages want and what was decided.
func Make(s *snapshot.Snapshot, wants *intent.Wants, decision disruption.Decision) *report.Forecast {
	c := &forecaster{Snapshot: s, wants: wants, decision: decision, out: &report.Forecast{}, leaving: map[*snapshot.Machine]*departure{}, launches: map[*snapshot.Pool]int{}}
	for _, pool := range s.Pools {
		c.countNodes(pool)
	}
	c.noteUncounted()
	c.countInPlace()
	if len(c.departures) > 0 {
		c.findBlockers()
		c.countPods()
		c.departures = slices.DeleteFunc(c.departures, (*departure).inPlace)
	}
	if len(c.departures) > 0 {
		c.findUnplaced()
		c.estimate()
	}
	if len(c.inPlace) > 0 {
		c.estimateInPlace()
	}
	return c.out
}

func (c *forecaster) caveat(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.out.Caveats, text) {
		c.out.Caveats = append(c.out.Caveats, text)
	}
}

func (c *forecaster) countNodes(pool *snapshot.Pool) {
	group, size := report.GroupForecast{Name: pool.Name}, c.wants.NewGroups[pool]
	var going []*departure
	if course := c.decision.Courses[pool]; course != nil {
		size = course.Size
		for _, g := range course.Going {
			if g.Veto == nil || g.Sleep {
				going = append(going, &departure{Going: g})
			}
		}
	}
	for _, request := range c.wants.Later {
		if request.Machine.Pool == pool && request.Manner != intent.InPlace {
			going = append(going, &departure{Going: disruption.Going{Retire: request}})
		}
	}
	for _, request := range c.wants.Delegated {
		if request.Machine.Pool == pool && request.Machine.Live() {
			going = append(going, &departure{Going: disruption.Going{Retire: request}, delegated: true})
		}
	}
	for _, d := range going {
		if c.leaving[d.Machine] != nil {
			continue
		}
		c.departures, c.leaving[d.Machine] = append(c.departures, d), d
		if d.Manner == intent.Shrink {
			group.Removed++
		} else {
			group.Replaced++
		}
		group.Nodes, group.Reasons = append(group.Nodes, d.Machine.Name()), append(group.Reasons, d.Why)
	}
	for _, m := range pool.Machines {
		if m.Live() && c.leaving[m] == nil {
			size--
		}
	}
	c.launches[pool] = max(0, size)
	// What a group is short of by itself is none of the source's doing.
	if _, sized := c.wants.Bounds[pool]; sized || pool.Group == nil {
		group.Added = max(0, size-group.Replaced)
	}
	if group.Replaced+group.Removed+group.Added == 0 {
		return
	}
	slices.Sort(group.Nodes)
	slices.Sort(group.Reasons)
	group.Reasons = slices.Compact(group.Reasons)
	c.out.Groups = append(c.out.Groups, group)
	c.out.Replaced, c.out.Removed, c.out.Added = c.out.Replaced+group.Replaced, c.out.Removed+group.Removed, c.out.Added+group.Added
}

// noteUncounted names the changes that may take nodes which cannot be told yet.
func (c *forecaster) noteUncounted() {
	if c.World.Cloud.Read.Unknown() {
		c.caveat("the cloud could not be read, so no group's nodes are counted")
	}
	for _, pool := range c.Pools {
		if c.World.Cloud.Read.Known() && c.ReadOf(pool).Unknown() {
			c.caveat("group %s could not be read, so its nodes are not counted", pool.Name)
		}
	}
	for i := range c.wants.Changes {
		change := &c.wants.Changes[i]
		stuck := change.Outcome.State == report.Blocked || change.Outcome.State == report.Refused
		switch {
		case change.Object.Kind != "group":
		case change.Outcome.State == report.Refused && change.Action == report.Remove:
			c.caveat("the deletion of group %s is refused, so its %s not counted", change.Object.Name, are(change.Impact.Nodes, "node"))
		case stuck && !slices.ContainsFunc(c.out.Groups, func(g report.GroupForecast) bool { return g.Name == change.Object.Name }):
			c.caveat("a change to group %s is %s, and what follows once that is mended may not be counted", change.Object.Name, change.Outcome.State)
		case change.Action == report.Update && slices.ContainsFunc(change.Fields, func(f report.Field) bool { return f.Name == "subnets" }):
			c.caveat("group %s changes its subnets; nodes in a zone that it leaves are replaced too, and are not counted", change.Object.Name)
		}
	}
	for _, pool := range c.Pools {
		if !c.Asleep(pool) || pool.Spec == nil || !pool.Spec.Owned() {
			continue
		}
		if owned := c.Owned(pool); owned != nil && owned.Matched != c.Digest(pool) {
			c.caveat("group %s is asleep; nodes that it replaces after waking are not counted", pool.Name)
		}
	}
}

func are(count int, noun string) string {
	if count == 1 {
		return report.Plural(count, noun) + " is"
	}
	return report.Plural(count, noun) + " are"
}

// tally gathers findings, and adds up the pods of those that say the same.
type tally map[report.Finding]int

func (t tally) add(kind report.FindingKind, subject, detail string, pods int) {
	t[report.Finding{Kind: kind, Subject: subject, Detail: detail}] += pods
}

func (t tally) sorted() (findings []report.Finding) {
	for finding, pods := range t {
		finding.Pods = pods
		findings = append(findings, finding)
	}
	slices.SortFunc(findings, byKindAndSubject)
	return findings
}

func byKindAndSubject(x, y report.Finding) int {
	return cmp.Or(cmp.Compare(x.Kind, y.Kind), strings.Compare(x.Subject, y.Subject), strings.Compare(x.Detail, y.Detail))
}
