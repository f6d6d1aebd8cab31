package simulation

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/invariant"
)

func march(day, hour int) time.Time { return time.Date(2026, 3, day, hour, 0, 0, 0, time.UTC) }

func TestExpiryAwaitsItsWindow(t *testing.T) {
	const berlin = "allow: [{from: '04:00', to: '06:00', timeZone: Europe/Berlin}]"
	for name, c := range map[string]struct {
		windows      string
		start, opens time.Time
	}{
		"at night":                    {"allow: [{from: '02:00', to: '04:00'}]", march(2, 14), march(3, 2)},
		"on Mondays":                  {"allow: [{days: [Mon]}]", march(5, 9), march(9, 0)},
		"in winter time":              {berlin, march(27, 9), march(28, 3)},
		"on the first day of summer":  {berlin, march(28, 9), march(29, 2)},
		"a freeze beats what allowed": {berlin + ", deny: [{start: 2026-03-03, end: 2026-03-04}]", march(2, 9), march(5, 3)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := New(t, Options{Start: c.start})
			old := addWorkers(s, 3)
			s.Commit(Source{Disruption: c.windows, Closed: []invariant.Interval{{To: c.opens}}, Lifecycle: expiry.Lifecycle})
			s.Expect(report.Waiting, "a disruption window", time.Minute)
			s.Settle()
			assert.WithinDuration(t, c.opens, s.Plan().Changes[0].Outcome.Until, 0)
			s.Wait(c.opens.Sub(s.Now()))
			s.Converge()
			assert.WithinRange(t, first(s, "SetDesiredCapacity"), c.opens, c.opens.Add(10*time.Second))
			assert.Empty(t, s.Surviving(old))
		})
	}
}

func TestWorkStopsWhenTheWindowClosesAndGoesOnInTheNext(t *testing.T) {
	s, old := workers(t, 6)
	web(s, 6)
	closed := []invariant.Interval{{From: march(2, 9).Add(5 * time.Minute), To: march(2, 12)}}
	s.Commit(Source{Disruption: "allow: [{from: '09:00', to: '09:05'}, {from: '12:00', to: '14:00'}]", Closed: closed, Lifecycle: expiry.Lifecycle})
	s.Wait(2 * time.Hour)
	assert.NotEmpty(t, s.Surviving(old))
	assert.Empty(t, s.Cordoned())
	s.Wait(time.Hour)
	s.Converge()
	assert.Empty(t, s.Surviving(old))
}

func TestRetireRequests(t *testing.T) {
	s, nodes := workers(t, 3, oneZone)
	web(s, 3)
	s.Commit(Source{Disruption: "allow: [{from: '12:00', to: '14:00'}]", Closed: []invariant.Interval{{To: march(2, 12)}}})
	s.Retire(nodes[0], false)
	s.Retire(nodes[1], true)
	s.Settle()
	assert.Equal(t, []string{nodes[0], nodes[2]}, s.Surviving(nodes))
	s.Wait(3 * time.Hour)
	s.Converge()
	assert.Equal(t, nodes[2:], s.Surviving(nodes))
}
