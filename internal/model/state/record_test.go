package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestACloneSharesNothing(t *testing.T) {
	at := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	record := func() Record {
		return Record{
			Retirements: map[string]*Retirement{"i-1": {Since: at, Left: []Target{{Port: 80}}, Halt: &Halt{At: at}}},
			Latency:     &Latency{Hop: &Hop{Began: at}},
		}
	}
	original := record()
	clone := original.Clone()
	assert.True(t, clone.Equal(original))

	claim := clone.Retirements["i-1"]
	claim.Why, claim.Left[0].Port, claim.Halt.Blocker, clone.Latency.Hop.Began = "edited", 443, "a pod", at.Add(time.Hour)
	clone.Retirements["i-2"], clone.Group("workers").Asked = &Retirement{}, at
	assert.Equal(t, record(), original)
}
