package invariant_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	. "github.com/nodetide/nodetide/test/invariant" //nolint:revive // the table reads as the checker's own words
)

func pod(change func(*Pod)) edit   { return func(s *State) { change(&s.Pods[0]) } }
func node(change func(*Node)) edit { return func(s *State) { change(&s.Nodes[2]) } }
func holding(disks ...Disk) edit   { return func(s *State) { s.Disks = disks } }
func unbudgeted(s *State)          { s.Budgets = nil }

func TestEachRuleOfWorkloadsCanFail(t *testing.T) {
	var (
		ends, drains = we(end(2, Terminated)), we(cordon(0, true))
		local        = they(holding(Disk{Name: "data", Node: "c"}))
		short        = Limits{Groups: map[string]GroupLimits{"g": {Shortfall: 2}}}
		etcd         = Limits{Groups: map[string]GroupLimits{"g": {Etcd: true, Shortfall: 2}}}
		control      = they(func(s *State) { promote(s); s.Nodes[2].Labels = s.Nodes[0].Labels })
		roll         = we(func(s *State) { s.Groups[0].Rolling = true })
		canary       = they(func(s *State) { join("d")(s); s.Instances[3].Image = "new" })
		soak         = Limits{Groups: map[string]GroupLimits{"g": {Soak: 10 * time.Minute}}}
		sibling      = they(func(s *State) { s.Pods[1].Workload = "web" })
		leaves       = they(func(s *State) { s.Pods = s.Pods[1:] })
	)
	for name, c := range map[string]struct {
		limits Limits
		steps  []step
		want   []Rule
	}{
		"a local volume":          {Limits{}, []step{local, ends}, []Rule{DataStays}},
		"with consent":            {Limits{Discards: true}, []step{local, ends}, nil},
		"a deleted claim":         {Limits{}, []step{local, we(holding())}, []Rule{DataStays}},
		"a bare pod":              {Limits{}, []step{they(pod(func(p *Pod) { p.Unique = true })), we(evict)}, []Rule{DataStays}},
		"a stranded volume":       {Limits{}, []step{they(join("d")), they(pod(func(p *Pod) { p.Zone = "z" })), drains}, []Rule{DataStays}},
		"a protected pod":         {Limits{}, []step{they(pod(func(p *Pod) { p.Protected = true })), we(evict)}, []Rule{DoNotDisrupt}},
		"a protected node":        {Limits{}, []step{they(node(func(n *Node) { n.Protected = true })), ends}, []Rule{DoNotDisrupt}},
		"an attached volume":      {Limits{}, []step{they(node(func(n *Node) { n.Detaching = "data" })), ends}, []Rule{DetachFirst}},
		"the last pod":            {Limits{}, []step{they(pod(func(p *Pod) { p.Surges = true })), we(evict)}, []Rule{ComeBack}},
		"one that may not surge":  {Limits{}, []step{we(evict)}, nil},
		"the next drain too soon": {short, []step{sibling, drains, we(evict), leaves, we(end(0, Terminated)), we(cordon(1, true))}, []Rule{ComeBack}},
		"too great a surge":       {Limits{MaxSurge: Count(1)}, []step{we(desire(4)), we(desire(5))}, []Rule{MaxSurge}},
		"no soak":                 {soak, []step{we(desire(4)), canary, we(cordon(2, true)), ends}, []Rule{CanaryFirst}},
		"a soak":                  {soak, []step{we(desire(4)), canary, we(cordon(2, true)), hours(ends)}, nil},
		"a member left in etcd":   {Limits{}, []step{control, ends}, []Rule{Quorum}},
		"one that leaves it":      {etcd, []step{control, ends}, nil},
		"no quorum":               {etcd, []step{control, they(sicken(1)), ends}, []Rule{Quorum}},
		"two control nodes":       {etcd, []step{control, drains, we(cordon(2, true))}, []Rule{Quorum}},
		"a roll past the budget":  {Limits{MaxUnavailable: Count(0)}, []step{roll}, []Rule{Delegated}},
		"a roll over data":        {Limits{}, []step{local, roll}, []Rule{DataStays}},
		"silent for a moment":     {Limits{NotReadyFor: time.Hour}, []step{they(sicken(0)), we(end(0, Terminated))}, []Rule{Silence}},
		"silent for long":         {Limits{NotReadyFor: time.Hour}, []step{they(sicken(0)), hours(we(end(0, Terminated)))}, nil},
		"silent together":         {Limits{MaxSilent: Count(1)}, []step{they(sicken(0)), they(sicken(1)), we(end(0, Terminated))}, []Rule{Silence}},
		"a deleted Node":          {Limits{}, []step{they(func(s *State) { s.Nodes = s.Nodes[:2] }), ends}, []Rule{Silence}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, rules(play(c.limits, append([]step{they(unbudgeted)}, c.steps...)).Violations()))
		})
	}
}

func TestAMovedWorkloadIsDownUntilItIsWhole(t *testing.T) {
	steps := []step{they(unbudgeted), we(evict), they(func(*State) {})}
	assert.Equal(t, []string{"web"}, play(Limits{}, steps).Down())
	back := they(func(s *State) { s.Pods = append(s.Pods, Pod{Name: "r", Node: "c", Workload: "web", Ready: true}) })
	assert.Empty(t, play(Limits{}, append(steps, back)).Down())
	assert.Empty(t, play(Limits{}, append(steps, they(func(s *State) { s.Workloads = nil }))).Down(), "its owner has deleted it")
}
