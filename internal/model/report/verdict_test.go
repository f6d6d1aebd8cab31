package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestHowAClusterStands(t *testing.T) {
	in := func(group string, o Outcome) Change { return Change{Object: Object{Group: group}, Outcome: o} }
	blocked, moving, shut := in("a", Block("no")), in("b", Do("evict")), in("b", Await(Window, "a window", time.Time{}, ""))
	for name, c := range map[string]struct {
		changes []Change
		edit    func(*Status)
		group   string
		want    Standing
	}{
		"nothing to do":            {changes: []Change{in("a", Cannot("no"))}, want: Settled},
		"a window":                 {changes: []Change{shut}, want: Pending},
		"blocked":                  {changes: []Change{blocked, shut}, want: Stuck},
		"blocked, and at work":     {changes: []Change{blocked, moving}, want: Pending},
		"the group is blocked":     {changes: []Change{blocked, moving}, group: "a", want: Stuck},
		"another group is blocked": {changes: []Change{blocked}, group: "b", want: Settled},
		"the cloud is unreadable":  {changes: []Change{{Stage: Setup, Outcome: Block("no")}}, group: "b", want: Stuck},
		"more than are listed":     {edit: func(s *Status) { s.Plan.Summary.Waiting = 1 }, want: Pending},
		"no writer":                {edit: func(s *Status) { s.Writer = "" }, want: Unknown},
		"an intervention is new":   {edit: func(s *Status) { s.Unheard = true }, want: Pending},
		"Git is down":              {edit: func(s *Status) { s.Plan.SourceProblem = &SourceProblem{} }, want: Unknown},
		"a commit is rejected":     {edit: func(s *Status) { s.Plan.SourceProblem = &SourceProblem{Revision: &Revision{}} }, want: Rejected},
	} {
		status := &Status{Writer: "daemon", Plan: &Report{Groups: []Group{{Name: "a"}, {Name: "b"}}, Changes: c.changes, Summary: Summarize(c.changes)}}
		if c.edit != nil {
			c.edit(status)
		}
		assert.Equal(t, c.want, status.Judge(c.group).Standing, name)
	}
}
