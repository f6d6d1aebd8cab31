package invariant_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	. "github.com/nodetide/nodetide/test/invariant" //nolint:revive // the table reads as the checker's own words
)

func TestEachRuleOfWritesCanFail(t *testing.T) {
	const all = `{"a", "c", "g", "web"}`
	roll := func(s *State) { s.Groups[0].Rolling = true }
	pooled := func(s *State) { s.Nodes[0].Labels = map[string]string{"karpenter.sh/nodepool": "default"} }
	karpenter := func(s *State) { pooled(s); s.Instances[0].Group = "" }
	deleteNode := func(s *State) { s.Nodes = s.Nodes[1:] }
	for name, c := range map[string]struct {
		records []string
		steps   []step
		want    []Rule
	}{
		"saved first":              {[]string{all}, []step{we(cordon(0, true)), we(end(2, Terminated)), we(scale(0)), we(suspend("Launch"))}, nil},
		"never saved":              {nil, []step{we(cordon(0, true)), we(end(2, Terminated)), we(scale(0)), we(suspend("Launch"))}, []Rule{SaveFirst, SaveFirst, SaveFirst, SaveFirst}},
		"saved and forgotten":      {[]string{all, "{}"}, []step{we(cordon(0, true))}, []Rule{SaveFirst}},
		"only just forgotten":      {[]string{all, "{}"}, []step{quickly(we(cordon(0, true)))}, nil},
		"the Node of a live one":   {nil, []step{we(deleteNode)}, []Rule{Doubt}},
		"held by a finalizer":      {nil, []step{we(func(s *State) { s.Nodes[0].Deleting = true })}, []Rule{Doubt}},
		"the Node of a lost one":   {nil, []step{they(end(0, Lost)), we(deleteNode)}, nil},
		"Karpenter drains its own": {nil, []step{they(karpenter), we(deleteNode)}, nil},
		"and we do not":            {[]string{all}, []step{they(karpenter), we(cordon(0, true))}, []Rule{NoFights}},
		"unless it is a NodeGroup": {[]string{all}, []step{they(pooled), we(cordon(0, true))}, nil},
		"while it removes one":     {[]string{all}, []step{they(pooled), they(taint("karpenter.sh/disrupted")), we(cordon(0, true))}, []Rule{NoFights}},
		"the autoscaler's":         {[]string{all}, []step{they(taint("ToBeDeletedByClusterAutoscaler")), we(cordon(0, true))}, []Rule{NoFights}},
		"during their roll":        {[]string{all}, []step{they(roll), we(cordon(0, true))}, []Rule{NoFights}},
		"which only just began":    {[]string{all}, []step{they(roll), quickly(we(cordon(0, true)))}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			checker, s := New(night(Limits{Tolerance: 5 * time.Second})), start()
			checker.Observe(s, Others)
			for _, record := range c.records {
				checker.Saved(s.At, record)
			}
			for _, step := range c.steps {
				s = step.from(s)
				if step.by == Nodetide {
					checker.ObserveWrite(s)
				} else {
					checker.Observe(s, Others)
				}
			}
			assert.Equal(t, c.want, rules(checker.Violations()))
		})
	}
}
