package simulation

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/test/awssim"
)

// costLines leaves out the last, which says what is not counted.
func (s *Sim) costLines(source Source) []string {
	_, p := s.pricedPreview(source)
	lines := render.CostLines(p.Report.Forecast.Cost)
	return lines[:max(0, len(lines)-1)]
}

func extraGroup(types, spot string) string {
	return document("NodeGroup", "extra", "provider: autoScaling, size: {min: 2, max: 9}, subnets: ["+awssim.Subnet("a")+"], "+
		"template: {image: "+imageA+", instanceProfile: nodes, instanceTypes: ["+types+"], "+spot+"}")
}

// An m5.large costs $70.08 a month on demand, and 0.4 of that as spot.
func TestTheCostOfAPlan(t *testing.T) {
	g := pool(3)
	g.Delete = true
	s, _ := owning(t, g)
	with := func(edit func(*Owned)) Source {
		edited := g
		edit(&edited)
		return only(edited)
	}
	for name, c := range map[string]struct {
		source Source
		want   []string
	}{
		"no change": {only(g), nil},
		"an image":  {with(func(g *Owned) { g.Image = imageB }), nil},
		"growth":    {with(func(g *Owned) { g.Desired = new(5) }), []string{"Monthly cost: +$140.16", "group pool: 3 m5.large ($210.24) -> 5 m5.large ($350.40)"}},
		"a lower maximum": {with(func(g *Owned) { g.Desired, g.Max = nil, 2 }), []string{
			"Monthly cost: -$70.08", "group pool: 3 m5.large ($210.24) -> 2 m5.large ($140.16)",
		}},
		"a spot share, whose fraction stays on demand": {with(func(g *Owned) { g.Template = "spot: {percent: 50}" }), []string{
			"Monthly cost: -$42.05", "group pool: 3 m5.large ($210.24) -> 2 m5.large + 1 spot m5.large ($168.19)",
		}},
		"one group for another": {Source{More: extraGroup("m5.xlarge, m5.large", "spot: {onDemandBase: 1}")}, []string{
			"Monthly cost: -$28.03",
			"group extra: no machines ($0.00) -> 1 m5.xlarge + 1 spot (mean of m5.large, m5.xlarge) ($182.21): +$182.21",
			"group pool: 3 m5.large ($210.24) -> no machines ($0.00): -$210.24",
		}},
		"a type without a price": {Source{More: extraGroup("x9.large", "")}, []string{
			"Monthly cost: unknown",
			"group extra: no machines ($0.00) -> 2 x9.large (unknown); AWS lists no on-demand price for x9.large in us-east-1",
			"group pool: 3 m5.large ($210.24) -> no machines ($0.00): -$210.24",
		}},
		"half of each day asleep": {Source{Owned: []Owned{g}, Turndowns: []Turndown{{Name: "nights", Strategy: "external", Sleep: "{from: '20:00', to: '08:00'}"}}}, []string{
			"Turndown nights saves up to $105.12 a month, with 3 m5.large asleep for 365 of 730 hours",
		}},
	} {
		assert.Equal(t, strings.Join(c.want, "\n"), strings.Join(s.costLines(c.source), "\n"), name)
	}

	g.Image = imageB
	s.Commit(only(g))
	s.Until("a surge", time.Hour, func() bool { return len(s.Members(g.CloudName())) == 4 })
	assert.Empty(t, s.costLines(only(g)), "a surge is not a saving to come")
}

func TestASleepingGroupIsPricedAsItWakes(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{"created host": "with 4 m5.large asleep", "external": "with 4 m5.large asleep"} {
		t.Run(name, func(t *testing.T) {
			w := townOf(t, name)
			assert.Contains(t, w.costLines(w.source)[0], "saves up to")
			w.sleep()
			lines := w.costLines(w.source)
			require.Len(t, lines, 1)
			assert.Contains(t, lines[0], want)
		})
	}
}

func TestABaseSetsApartWhatWasAlreadyNeeded(t *testing.T) {
	s, g := followingParameter(t)
	s.Stop(true)
	compare := func(request, base Source) (caused, already, dropped []string, reads int) {
		reader, p := s.pricedPreview(request)
		s.AWS.ResetCalls()
		reader.Compare(context.Background(), &reconcile.Base{Source: s.loaded(base)}, &p.Report)
		require.Empty(t, p.Report.Base.Problem)
		for _, c := range p.Report.Changes {
			if topic := strings.Split(c.ID, "/")[1]; c.Preexisting {
				already = append(already, topic)
			} else {
				caused = append(caused, topic)
			}
		}
		for _, c := range p.Report.Base.Dropped {
			dropped = append(dropped, c.ID)
		}
		return caused, already, dropped, len(s.AWS.Calls())
	}
	wider := g
	wider.Max++
	caused, already, dropped, reads := compare(only(wider), only(g))
	assert.Equal(t, []string{"size"}, caused)
	assert.Subset(t, already, []string{"template", "stale"})
	assert.Empty(t, dropped)
	assert.Zero(t, reads, "one reading serves both")

	pinned := g
	pinned.Image, pinned.Template = imageA, ""
	caused, already, dropped, _ = compare(only(pinned), only(g))
	assert.Empty(t, append(caused, already...))
	assert.Contains(t, dropped, "rollout/template/group/pool", "the base's parameter is read for it")

	pinned.Image = imageC
	caused, _, _, _ = compare(only(pinned), only(g))
	assert.Equal(t, []string{"template"}, caused, "the same change to another value is the request's")
}
