package render_test

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
)

func TestMarkdown(t *testing.T) {
	r := sample()
	r.Changes[0].Preexisting = true
	r.Base = &report.Base{Ref: "main", Dropped: r.Changes[1:2]}
	r.Forecast = &report.Forecast{
		Replaced: 3, PodsMoved: 12, Timing: &report.Timing{Seconds: 600, Basis: []string{"a node joins in 2m"}},
		Blockers: []report.Finding{{Subject: "PodDisruptionBudget shop/cart", Detail: "it never allows an eviction"}},
		Cost:     &report.Cost{Currency: "USD", Change: new(73.0), NotCounted: "disks", Groups: []report.GroupCost{{Group: "workers", Change: new(73.0), Before: report.Bill{Machines: "3 m5.large", Monthly: new(210.0)}, After: report.Bill{Machines: "3 m7i.large", Monthly: new(283.0)}}}},
	}
	golden(t, "plan.md", render.Markdown(r, nil))
}

// prose returns what is outside fenced code by CommonMark's rules, and fails if a fence is left open.
func prose(t require.TestingT, document string) string {
	var outside strings.Builder
	open := 0
	for line := range strings.Lines(strings.ReplaceAll(document, "\r", "\n")) {
		require.False(t, strings.HasPrefix(line, "/"), "a quick action: %s", line)
		trimmed := strings.TrimSpace(line)
		rest := strings.TrimLeft(trimmed, "`")
		switch run := len(trimmed) - len(rest); {
		case open == 0 && run >= 3:
			open = run
		case open == 0:
			outside.WriteString(line)
		case run >= open && rest == "":
			open = 0
		}
	}
	require.Zero(t, open)
	return outside.String()
}

func TestFiveThousandChangesFitAComment(t *testing.T) {
	for _, destructive := range []int{20, 4000} {
		r := sample()
		r.Changes, r.Forecast = nil, &report.Forecast{Removed: destructive}
		for i := range 5000 {
			change := report.Change{Action: report.Update, Object: report.Object{Kind: "node", Name: "ノード```é"}, Why: fmt.Sprintf("`理由` %d ````", i), Outcome: report.Do("go on")}
			if i >= 5000-destructive {
				change.Action = report.Remove
			}
			r.Changes = append(r.Changes, change)
		}
		r.Summary = report.Summarize(r.Changes)
		document := render.Markdown(r, nil)

		assert.LessOrEqual(t, len(document), render.MarkdownLimit)
		assert.Greater(t, len(document), render.MarkdownLimit*9/10)
		assert.True(t, utf8.ValidString(document))
		assert.Regexp(t, `(?s)^### Plan[^#]*5000 changes[^#]*#### Destructive changes.*#### Forecast.*nodes removed.*#### Changes`, document)
		removals, updates, cut := strings.Count(document, "\n- remove"), strings.Count(document, "\n~ update"), 0
		for _, match := range regexp.MustCompile(`lack of room: (\d+) change`).FindAllStringSubmatch(prose(t, document), -1) {
			count, _ := strconv.Atoi(match[1])
			cut += count
		}
		assert.Equal(t, 5000, removals+updates+cut)
		assert.True(t, removals == destructive || updates == 0, "no destructive change gives way to another")
	}
}

func TestForeignTextStaysCode(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"@ada", "<b>", "[a](b)", "`", "```", "\n", "\r", "\u2028", "\u202e", "/merge", " ", "é", "\xff", strings.Repeat("`", 500), strings.Repeat("𝄞", 500)})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 1, 8).Draw(t, "text"), "")
		change := report.Change{Object: report.Object{Kind: text, Name: text, Group: text}, Why: text, Outcome: report.Block("%s", text)}
		for range rapid.IntRange(0, 40).Draw(t, "fields") {
			change.Fields = append(change.Fields, report.Field{Name: text, Before: text, After: text})
		}
		findings := []report.Finding{{Subject: text, Detail: text}}
		r := &report.Report{
			Cluster: text, Changes: []report.Change{change}, Notes: []string{text}, Overrides: []string{text},
			Base:     &report.Base{Ref: text, Problem: text, Dropped: []report.Change{change}},
			Forecast: &report.Forecast{Blockers: findings, Risks: findings, Caveats: []string{text}, Timing: &report.Timing{Wait: text, Basis: []string{text}}},
		}
		for _, document := range []string{render.Markdown(r, errors.New(text)), render.MarkdownFailure(text, errors.New(text))} {
			require.LessOrEqual(t, len(document), render.MarkdownLimit)
			require.True(t, utf8.ValidString(document))
			require.False(t, strings.ContainsAny(document, "\u2028\u202e"))
			heading, rest, _ := strings.Cut(prose(t, document), "\n")
			require.False(t, strings.ContainsAny(rest, "@<[é𝄞"), rest)
			runs := regexp.MustCompile("`+").FindAllString(heading, -1)
			require.True(t, strings.HasSuffix(heading, runs[0]))
			require.NotContains(t, runs[1:len(runs)-1], runs[0], "the name's code span ends early")
		}
	})
}
