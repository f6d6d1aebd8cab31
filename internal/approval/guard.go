package approval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan"
)

// Unapproved lists what is needed and was not shown.
type Unapproved []string

func (u Unapproved) Error() string {
	const most = 10
	text := "this is now needed, and the saved plan did not show it:\n  " + strings.Join(u[:min(most, len(u))], "\n  ")
	if len(u) > most {
		text += fmt.Sprintf("\n  and %d more", len(u)-most)
	}
	return text
}

func (u Unapproved) orNil() error {
	if len(u) == 0 {
		return nil
	}
	return u
}

// Guard holds one run to a saved plan. Its methods are for one goroutine.
type Guard struct {
	file   *File
	shown  map[string]Change
	stages map[report.Stage]bool
	groups map[string]*group
	// retiring holds the names of the machines that are approved to go.
	retiring map[string]bool
	// moving is set if any node is to come or go, and upgrading if the control plane is to change.
	moving, upgrading bool
}

// group is what is approved of one node group.
type group struct {
	// topics counts the changes shown by topic, and nodes the machines that they terminate.
	topics map[report.Topic]int
	nodes  int
	fields []report.Field
	// active groups gain or lose nodes, rolling ones have a template to reach, and handedOver ones are rolled by another controller.
	active, rolling, handedOver bool
	// forNight marks the group that a Turndown makes for the night.
	forNight bool
	// removed holds the machines that have gone to make it smaller.
	removed map[string]bool
}

// NewGuard returns the guard for one run.
func NewGuard(f *File) *Guard {
	g := &Guard{file: f, shown: map[string]Change{}, stages: map[report.Stage]bool{}, groups: map[string]*group{}, retiring: map[string]bool{}}
	for _, c := range f.Changes {
		g.shown[c.ID], g.stages[c.stage()] = c, true
		in := g.group(c.Object.Group)
		in.topics[c.topic()]++
		in.nodes, in.fields = in.nodes+c.Nodes, append(in.fields, c.Fields...)
		g.note(c)
	}
	return g
}

func (g *Guard) group(name string) *group {
	if g.groups[name] == nil {
		g.groups[name] = &group{topics: map[report.Topic]int{}, removed: map[string]bool{}}
	}
	return g.groups[name]
}

// note widens the approval to what an approved change brings about.
func (g *Guard) note(c Change) {
	in, rollout := g.group(c.Object.Group), c.stage() == report.Rollout
	if c.onMachine() && c.Action != report.Update {
		g.retiring[c.Object.Name] = true
	}
	in.rolling = in.rolling || (rollout && c.is(report.TopicTemplate, report.TopicStale, report.TopicHandover))
	in.handedOver = in.handedOver || (!c.onMachine() && c.retires())
	in.active = in.active || in.rolling || c.retires() || g.retiring[c.Object.Name] || c.stage() == report.Turndown ||
		(c.onMachine() && c.is(report.TopicMaintain, report.TopicRepair, report.TopicRequested)) ||
		(rollout && c.is(report.TopicCreate, report.TopicSize, report.TopicDelete)) || c.is(report.TopicSurge, report.TopicSurplus, report.TopicRebalance)
	in.active = in.active || (c.Object.Kind == "group" && c.is(report.TopicUpgrade))
	g.moving, g.upgrading = g.moving || in.active, g.upgrading || c.is(report.TopicUpgrade)
}

// Start judges the plan from before the first write, which must hold nothing that the file does not.
func (g *Guard) Start(p *plan.Plan) error {
	faults, nodes := g.relaunched(p), map[string]int{}
	for _, c := range needed(p) {
		nodes[c.Object.Group] += c.Nodes
		if shown, ok := g.shown[c.ID]; ok {
			faults = append(faults, otherTargets(c, shown)...)
		} else if !g.standsIn(c) && !g.tidies(c) {
			faults = append(faults, describe(c))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if approved := g.group(name).nodes; nodes[name] > approved && len(faults) == 0 {
			faults = append(faults, tooMany(name, nodes[name], approved))
		}
	}
	return faults.orNil()
}

// standsIn allows for a shrinking group's choice of nodes, which changes as pods move.
func (g *Guard) standsIn(c Change) bool {
	in := g.group(c.Object.Group)
	return c.onMachine() && in.topics[report.TopicResize] > 0 && (c.is(report.TopicResize) || (g.retiring[c.Object.Name] && in.topics[c.topic()] > 0))
}

// relaunched finds the groups whose template another tool has changed since.
func (g *Guard) relaunched(p *plan.Plan) (faults Unapproved) {
	for _, name := range slices.Sorted(maps.Keys(g.file.Launches)) {
		if was, now := g.file.Launches[name], p.Launches[name]; now != "" && now != was {
			faults = append(faults, fmt.Sprintf("group %s launches %s, not %s", name, now, was))
		}
	}
	return faults
}

func otherTargets(c, shown Change) (faults []string) {
	for _, field := range c.Fields {
		if !targets(shown.Fields, field) {
			faults = append(faults, describeField(c, field, shown.Fields))
		}
	}
	// A template is set as a whole, so a value that no longer changes makes it another one.
	for _, field := range shown.Fields {
		if c.is(report.TopicTemplate) && len(faults) == 0 && ofTemplate(field) && !targets(c.Fields, field) {
			faults = append(faults, fmt.Sprintf("%s %s: %s no longer becomes %q", c.Action, c.Object, field.Name, field.After))
		}
	}
	return faults
}

func targets(fields []report.Field, wanted report.Field) bool {
	return slices.ContainsFunc(fields, func(f report.Field) bool { return f.Name == wanted.Name && f.After == wanted.After })
}

func ofTemplate(field report.Field) bool { return strings.HasPrefix(field.Name, "template.") }

func describe(c Change) string { return fmt.Sprintf("%s %s: %s", c.Action, c.Object, c.Why) }

func describeField(c Change, field report.Field, shown []report.Field) string {
	text := fmt.Sprintf("%s %s: %s becomes %q", c.Action, c.Object, field.Name, field.After)
	if at := slices.IndexFunc(shown, func(f report.Field) bool { return f.Name == field.Name }); at >= 0 {
		text += fmt.Sprintf(", not %q", shown[at].After)
	}
	return text
}

func tooMany(group string, now, approved int) string {
	return fmt.Sprintf("group %s loses %s, not %d", group, report.Plural(now, "node"), approved)
}
