package invariant_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	. "github.com/nodetide/nodetide/test/invariant" //nolint:revive // the table reads as the checker's own words
)

var epoch = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

type edit func(*State)

type step struct {
	by    Actor
	after time.Duration
	edit  edit
}

func we(e edit) step      { return step{Nodetide, time.Minute, e} }
func they(e edit) step    { return step{Others, time.Minute, e} }
func quickly(s step) step { return step{s.by, time.Second, s.edit} }

// start has nodes a, b and c in group g, with a pod on each of the first two under a budget that needs both.
func start() State {
	s := State{At: epoch, Groups: []Group{{Name: "g", Min: 2, Max: 5, Desired: 3}}, Budgets: []PodBudget{{Name: "web", Needed: 2}}}
	s.Workloads = []Workload{{Name: "web", Replicas: 2}}
	for _, name := range []string{"a", "b", "c"} {
		join(name)(&s)
	}
	s.Pods = []Pod{{Name: "p", Node: "a", Workload: "web", Budget: "web", Ready: true}, {Name: "q", Node: "b", Budget: "web", Ready: true}}
	return s
}

func join(name string) edit {
	return func(s *State) {
		s.Nodes = append(s.Nodes, Node{Name: name, Instance: name, Ready: true})
		s.Instances = append(s.Instances, Instance{ID: name, Group: "g", Weight: 1})
	}
}

func cordon(n int, on bool) edit { return func(s *State) { s.Nodes[n].Cordoned = on } }
func sicken(n int) edit          { return func(s *State) { s.Nodes[n].Ready = false } }
func end(n int, how End) edit    { return func(s *State) { s.Instances[n].End = how } }
func desire(n int) edit          { return func(s *State) { s.Groups[0].Desired = n } }
func suspend(p ...string) edit   { return func(s *State) { s.Groups[0].Suspended = p } }
func taint(keys ...string) edit  { return func(s *State) { s.Nodes[0].Taints = keys } }
func label(value string) edit {
	return func(s *State) { s.Nodes[0].Labels = map[string]string{"k": value} }
}
func evict(s *State) { s.Pods[0].StopBy = s.At.Add(time.Hour) }

func shrinkBy(n int) edit {
	return func(s *State) { s.Instances[n].End, s.Groups[0].Desired = Terminated, s.Groups[0].Desired-1 }
}

func scale(n int) edit  { return func(s *State) { s.Workloads[0].Replicas = n } }
func lowest(n int) edit { return func(s *State) { s.Groups[0].Min = n } }
func hours(s step) step { return step{s.by, 2 * time.Hour, s.edit} }

// night lets everything sleep for the first hour.
func night(l Limits) Limits {
	l.Asleep, l.Morning = []Interval{{From: epoch, To: epoch.Add(time.Hour)}}, 20*time.Minute
	return l
}

func interrupt(s *State) { s.Instances[0].Involuntary = true }

func minors(first, second, kubelet int) edit {
	return func(s *State) {
		s.Versions = Versions{APIServers: map[string]int{"a": first, "b": second}, Kubelets: map[string]int{"c": kubelet}}
	}
}

func voters(s *State) {
	for _, n := range s.Nodes {
		s.Etcd = append(s.Etcd, Member{ID: n.Name, Node: n.Name, Healthy: true})
	}
}

func stopMember(n int) edit { return func(s *State) { s.Etcd[n].Healthy = false } }

func sized(n int) Limits {
	return Limits{Groups: map[string]GroupLimits{"g": {Size: &Size{Min: n, Max: 5, Desired: &n}}}}
}

func rules(violations []Violation) (found []Rule) {
	for _, v := range violations {
		found = append(found, v.Rule)
	}
	return found
}

func (next step) from(s State) State {
	s.At, s.Nodes, s.Pods, s.Etcd = s.At.Add(next.after), slices.Clone(s.Nodes), slices.Clone(s.Pods), slices.Clone(s.Etcd)
	s.Instances, s.Groups, s.Workloads = slices.Clone(s.Instances), slices.Clone(s.Groups), slices.Clone(s.Workloads)
	next.edit(&s)
	return s
}

func play(limits Limits, steps []step) *Checker {
	limits.Tolerance = 5 * time.Second
	checker, s := New(limits), start()
	checker.Observe(s, Others)
	for _, step := range steps {
		s = step.from(s)
		checker.Observe(s, step.by)
	}
	return checker
}

func TestEachRuleCanFail(t *testing.T) {
	one, always := Limits{MaxUnavailable: Count(1)}, []Interval{{From: epoch}}
	surge := []step{we(desire(5)), they(join("d")), they(join("e"))}
	surged := func(steps ...step) []step { return slices.Concat(surge, steps) }
	for name, c := range map[string]struct {
		limits Limits
		steps  []step
		want   []Rule
	}{
		"a kubelet in step":           {one, []step{they(minors(33, 34, 30)), we(minors(33, 34, 33))}, nil},
		"a kubelet ahead":             {one, []step{they(minors(33, 34, 33)), we(minors(33, 34, 34))}, []Rule{Skew}},
		"a kubelet left behind":       {one, []step{they(minors(33, 33, 30)), we(minors(33, 34, 30))}, []Rule{Skew}},
		"a skipped minor":             {one, []step{they(minors(33, 33, 33)), we(minors(33, 35, 33))}, []Rule{Skew}},
		"one of three members":        {one, []step{they(voters), we(stopMember(0))}, nil},
		"two of three members":        {one, []step{they(voters), they(stopMember(0)), we(stopMember(1))}, []Rule{Quorum}},
		"a member with no successor":  {one, []step{they(voters), we(func(s *State) { s.Etcd = s.Etcd[:2] })}, []Rule{Quorum}},
		"within the budget":           {one, surged(we(cordon(0, true))), nil},
		"cordoned again and again":    {one, surged(we(cordon(0, true)), we(cordon(0, false)), we(cordon(0, true)), we(cordon(0, false)), we(cordon(0, true))), []Rule{NoDithering}},
		"and so within one night":     {night(one), surged(we(cordon(0, true)), we(cordon(0, false)), we(cordon(0, true)), we(cordon(0, false)), we(cordon(0, true))), []Rule{NoDithering}},
		"not as its health changes":   {one, surged(we(cordon(0, true)), they(sicken(0)), we(cordon(0, false)), quickly(we(cordon(0, true))), we(cordon(0, false)), quickly(we(cordon(0, true)))), nil},
		"their toggle is no drain":    {one, surged(they(sicken(1)), they(cordon(0, true)), they(cordon(0, false)), quickly(we(cordon(0, true)))), []Rule{Budget}},
		"past the budget":             {one, surged(we(cordon(0, true)), quickly(we(cordon(1, true)))), []Rule{Budget}},
		"a sick node uses the budget": {one, surged(they(sicken(1)), we(cordon(0, true))), []Rule{Budget}},
		"unless it only just fell":    {one, surged(they(sicken(1)), quickly(we(cordon(0, true)))), nil},
		"a sick node goes for free":   {one, []step{they(sicken(0)), they(sicken(1)), we(cordon(0, true)), we(end(0, Terminated))}, nil},
		"surge widens no percentage":  {Limits{MaxUnavailable: Percent(30)}, surged(we(cordon(0, true)), we(cordon(1, true))), []Rule{Budget}},
		"past a group's budget":       {Limits{Groups: map[string]GroupLimits{"g": {MaxUnavailable: Count(0)}}}, surged(we(cordon(0, true))), []Rule{Budget}},
		"outside the windows":         {Limits{Closed: always}, surged(we(cordon(0, true))), []Rule{Windows}},
		"urgent":                      {Limits{Closed: always, Urgent: []string{"a"}}, surged(we(cordon(0, true))), nil},
		"paused":                      {Limits{Paused: always, Force: true}, surged(we(cordon(0, true)), we(evict), we(end(2, Terminated))), []Rule{Pause, Pause, Pause}},
		"old node first":              {one, []step{we(desire(4)), we(cordon(0, true))}, []Rule{NewNodeFirst}},
		"a shortfall allows that":     {Limits{Groups: map[string]GroupLimits{"g": {Shortfall: 1}}}, []step{we(cordon(0, true))}, nil},
		"so does emptiness":           {Limits{RemovesEmpty: true, Closed: always}, []step{we(cordon(2, true))}, nil},
		"terminated undrained":        {one, []step{we(end(0, Terminated))}, []Rule{DrainFirst}},
		"terminated during a grace":   {Limits{Force: true}, []step{we(evict), we(end(0, Terminated))}, []Rule{DrainFirst}},
		"terminated in a target":      {one, []step{we(func(s *State) { s.Instances[2].End, s.Instances[2].EndedInTargets = Terminated, true })}, []Rule{DrainFirst}},
		"our scale-in":                {one, []step{we(desire(2)), they(end(0, ScaledIn))}, []Rule{DrainFirst}},
		"their scale-in":              {one, []step{they(desire(2)), they(end(0, ScaledIn))}, nil},
		"theirs, past our shrink":     {one, []step{they(desire(4)), they(desire(3)), we(shrinkBy(2)), they(end(0, ScaledIn))}, nil},
		"our rebalance":               {one, []step{we(end(2, Terminated)), they(end(0, Rebalanced))}, []Rule{DrainFirst}},
		"past a pod budget":           {one, []step{we(evict)}, []Rule{PodBudgets}},
		"below the minimum":           {one, []step{we(desire(1))}, []Rule{Minimum}},
		"the source shrinks it":       {sized(2), []step{we(cordon(0, true))}, nil},
		"but no further":              {sized(2), []step{we(cordon(0, true)), we(cordon(1, true)), we(desire(1))}, []Rule{NewNodeFirst, Minimum}},
		"an interrupted machine goes": {Limits{MaxUnavailable: Count(0), Closed: always}, []step{they(interrupt), we(cordon(0, true)), we(end(0, Terminated))}, nil},
		"one at risk needs a slot":    {Limits{MaxUnavailable: Count(0), Closed: always, AtRisk: []string{"a"}}, []step{we(cordon(0, true))}, []Rule{Budget}},
		"their cordon":                {one, []step{they(cordon(0, true)), we(cordon(0, false))}, []Rule{OnlyOurOwn}},
		"their taint":                 {one, []step{they(taint("t")), we(taint())}, []Rule{OnlyOurOwn}},
		"the start-up taint":          {Limits{StartupTaint: "t"}, []step{they(taint("t")), we(taint())}, nil},
		"their label":                 {one, []step{they(label("theirs")), we(label("ours"))}, []Rule{OnlyOurOwn}},
		"a night needs no budget":     {night(one), []step{we(cordon(0, true)), we(cordon(1, true)), we(evict), we(lowest(0)), we(scale(0))}, nil},
		"but the day does":            {night(one), surged(hours(we(cordon(0, true))), we(cordon(1, true))), []Rule{Budget}},
		"and the control plane":       {night(one), []step{they(func(s *State) { s.Nodes[2].Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""} }), we(lowest(0))}, []Rule{Minimum}},
		"a night needs drains":        {night(one), []step{we(end(0, Terminated))}, []Rule{DrainFirst}},
		"but for what keeps running":  {night(Limits{KeepRunning: []string{"web"}}), []step{we(end(0, Terminated))}, nil},
		"what is kept":                {night(Limits{Kept: []string{"web"}}), []step{we(evict), we(scale(0))}, []Rule{PodBudgets, StaysUp}},
		"scaled down by day":          {one, []step{we(scale(0))}, []Rule{StaysUp}},
		"a timely morning":            {night(one), []step{we(lowest(0)), we(scale(0)), we(lowest(2)), we(scale(2)), hours(they(desire(3)))}, nil},
		"a late morning":              {night(one), []step{we(lowest(0)), we(scale(0)), hours(we(lowest(2)))}, []Rule{Morning, Morning}},
		"woken to another size":       {night(one), []step{we(scale(0)), we(scale(1))}, []Rule{OnlyOurOwn}},
		"their workload at zero":      {night(one), []step{they(scale(0)), we(scale(2))}, []Rule{OnlyOurOwn}},
		"their suspension":            {one, []step{they(suspend("Launch")), we(suspend())}, []Rule{OnlyOurOwn}},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, rules(play(c.limits, c.steps).Violations())) })
	}
}

func TestASurgeIsJudgedByTheWindowsOfItsTime(t *testing.T) {
	shut := Limits{Closed: []Interval{{From: epoch}}}
	for name, c := range map[string]struct {
		then Limits
		want []Rule
	}{"open": {Limits{}, nil}, "shut": {shut, []Rule{Windows}}} {
		checker, s := New(c.then), start()
		checker.Observe(s, Others)
		for i, step := range []step{we(desire(4)), they(join("d")), we(cordon(3, true))} {
			if i == 1 {
				checker.SetLimits(s.At, shut)
			}
			s = step.from(s)
			checker.Observe(s, step.by)
		}
		assert.Equal(t, c.want, rules(checker.Violations()), name)
	}
}

func TestLeftovers(t *testing.T) {
	for name, c := range map[string]struct {
		steps []step
		want  int
	}{
		"a taint":             {[]step{we(taint("t"))}, 1},
		"a scheduled action":  {[]step{we(func(s *State) { s.Groups[0].Scheduled = []string{"nodetide-wake", "theirs"} })}, 1},
		"a sleeping workload": {[]step{we(scale(0))}, 1},
		"a surge":             {[]step{we(desire(4))}, 1},
		"a suspension":        {[]step{we(suspend("AZRebalance"))}, 1},
		"all put back":        {[]step{we(taint("t")), we(desire(4)), we(suspend("AZRebalance")), we(taint()), we(desire(3)), we(suspend())}, 0},
		"someone else's":      {[]step{they(taint("t")), they(desire(4)), they(suspend("Launch"))}, 0},
		"an unseen drop lost": {[]step{they(desire(2)), quickly(we(desire(4))), we(desire(3))}, 0},
		"a seen drop lost":    {[]step{they(desire(2)), we(desire(4)), we(desire(3))}, 1},
		"their raise lost":    {[]step{we(desire(4)), they(desire(5)), we(desire(3))}, 1},
	} {
		t.Run(name, func(t *testing.T) { assert.Len(t, play(Limits{}, c.steps).Leftovers(), c.want) })
	}
}
