package web

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheWeekFollowsTheClustersClockThroughItsChange(t *testing.T) {
	source := load(t, `disruption: {allow: [{days: [Mon], from: "10:00", to: "15:00"}]}`, nights+`---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: db}
spec: {provider: autoScaling, existing: {name: db}, disruption: {allow: [{from: "14:00", to: "18:00"}]}}
---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata: {name: never}
spec: {provider: autoScaling, existing: {name: never}, disruption: {allow: [{days: [Tue]}]}}
`)
	// In Berlin this is 00:30 on the Saturday before a Sunday of 23 hours.
	w := newWeek(source, nil, newClock("Europe/Berlin", time.Date(2027, 3, 26, 23, 30, 0, 0, time.UTC)))
	const hour = 100.0 / (7*24 - 1)
	assert.InDelta(t, hour/2, w.Now, 1e-9)
	assert.Equal(t, "Sun 28", w.Days[1].Label)
	assert.InDelta(t, 23*hour, w.Days[1].Width, 1e-9)

	require.Len(t, w.Lanes, 4)
	var outlooks []string
	for _, l := range w.Lanes {
		outlooks = append(outlooks, l.Outlook)
	}
	assert.Equal(t, []string{"Asleep until 08:00", "Shut until Mon 29 Mar 10:00", "Shut until Mon 29 Mar 14:00", "Shut with no end in sight"}, outlooks)
	require.Len(t, w.Lanes[0].Stretches, 8)
	assert.InDelta(t, 11*hour, w.Lanes[0].Stretches[1].Width, 1e-9)
	assert.InDelta(t, 4*hour, w.Lanes[0].Stretches[7].Width, 1e-9)
	require.Len(t, w.Lanes[2].Stretches, 1, "a group's windows hold only inside the cluster's")
	assert.Equal(t, "Mon 29 Mar 14:00 to Mon 29 Mar 15:00", w.Lanes[2].Stretches[0].Label)
	assert.InDelta(t, (24+23+14)*hour, w.Lanes[2].Stretches[0].Left, 1e-9)
}
