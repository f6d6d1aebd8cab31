package state_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/state"
)

func TestFormatOneOpensWhole(t *testing.T) {
	const stored = `{"version":1,"data":{"drainSince":"2027-01-05T10:00:00Z","cordon":true,"pinned":true}}`
	marks, err := state.Decode[state.Marks]([]byte(stored))
	require.NoError(t, err)
	assert.Equal(t, state.Marks{DrainSince: time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC), Cordon: true, Pinned: true}, marks)
	assert.JSONEq(t, stored, string(state.Encode(marks)))
}

func TestWhatCannotBeReadIsAnErrorAndNeverEmpty(t *testing.T) {
	for stored, want := range map[string]string{
		``:                        "damaged",
		`{}`:                      "no format version",
		`{"version":1}`:           "damaged",
		`{"version":1,"data":[]}`: "damaged",
		`{"version":3,"data":{}}`: "newer release",
	} {
		_, err := state.Decode[state.Record]([]byte(stored))
		assert.ErrorContains(t, err, want, stored)
	}
}

func TestResumeEndsOnlyItsScope(t *testing.T) {
	now := time.Date(2027, 1, 5, 10, 0, 0, 0, time.UTC)
	request := state.Request{At: now, Reason: "incident"}
	o := state.Overrides{StandBy: &request}
	o.Pause(state.Pause{Request: request, Group: "batch"})
	o.Pause(state.Pause{Request: request, Until: now.Add(time.Hour)})

	o.Resume("batch", now)
	assert.Equal(t, []string{
		"pause of every group until 2027-01-05T11:00:00Z, requested: incident",
		"daemons stand by until `nodetide resume`, requested: incident",
	}, o.Describe(now))
	assert.Len(t, o.Describe(now.Add(time.Hour)), 1, "a pause ends by itself")
	o.Resume("", now)
	assert.Empty(t, o.Describe(now))
}
