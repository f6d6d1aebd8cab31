package promote_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/internal/promote"
	"github.com/nodetide/nodetide/internal/source/forge"
	"github.com/nodetide/nodetide/test/awssim"
)

// desk keeps the requests for staging, after dev has soaked v2.
type desk struct {
	*estate
	pulls      []forge.Pull
	base, head string
	writes     int
}

func newDesk(t *testing.T) *desk {
	d := &desk{estate: newEstate(t)}
	d.takes("dev")
	require.Equal(t, report.PromotionProposed, d.run().State)
	return d
}

func (d *desk) PullsFrom(context.Context, string) ([]forge.Pull, error) {
	return slices.Clone(d.pulls), nil
}

func (d *desk) SavePull(_ context.Context, pull forge.Pull) (forge.Pull, error) {
	if d.writes++; pull.Number == 0 {
		pull.Number, pull.URL, d.pulls = len(d.pulls)+1, fmt.Sprint(len(d.pulls)+1), append(d.pulls, pull)
	}
	pull.Commit = d.head
	d.pulls[pull.Number-1] = pull
	return pull, nil
}

func (d *desk) run() *report.Promotion {
	d.writes = 0
	requests := promote.Requests{Forge: d, Base: "main", Describe: render.MarkdownPromotion}
	requests.Commit = func(edit promote.Edit, _ string) (string, func(context.Context, string) error, error) {
		id := fmt.Sprintf("%x", sha256.Sum256(append(edit.Content, d.base...)))
		return id, func(context.Context, string) error { d.head, d.writes = id, d.writes+1; return nil }, nil
	}
	p := d.promotion("staging/workers")
	require.NoError(d.t, requests.Keep(d.t.Context(), d.fleet(), p))
	return p
}

func (d *desk) devRuns(from, to string) {
	d.edit("dev", "ami-"+from, "ami-"+to)
	d.runs("dev", to, 2*day)
}

func (d *desk) newerImage() {
	d.clouds["us-east-1"].RegisterImage(awssim.Image{ID: "ami-3", Name: "node-1.34-v3", Created: now})
	d.devRuns("2", "3")
}

func TestARequestIsWrittenOnlyOnChange(t *testing.T) {
	d := newDesk(t)
	assert.Contains(t, d.pulls[0].Body, "dev/workers has run node-1.34-v2 since 2026-03-18T09:00:00Z, now on 3 nodes: 2d healthy and awake, of the 1d needed")
	d.runs("dev", "2", 3*day)
	d.run()
	assert.Zero(t, d.writes)
	before := d.head
	d.base = "moved"
	d.run()
	assert.NotEqual(t, before, d.head)
	d.newerImage()
	d.run()
	require.Len(t, d.pulls, 1)
	assert.Equal(t, "Promote ami-3 to staging/workers", d.pulls[0].Title)
}

func TestAClosedRequestDeclinesThatImageAlone(t *testing.T) {
	for _, reverted := range []bool{false, true} {
		d := newDesk(t)
		d.pulls[0].Open, d.pulls[0].Merged = false, reverted
		assert.Equal(t, report.PromotionDeclined, d.run().State)
		assert.Zero(t, d.writes)
		d.newerImage()
		assert.Equal(t, "2", d.run().Request)
	}
}

func TestOnlyARollbackWithdrawsARequest(t *testing.T) {
	d := newDesk(t)
	d.runs("dev", "2", 2*day).Release.Paused = "it is asleep"
	d.run()
	delete(d.statuses, "dev")
	d.run()
	require.True(t, d.pulls[0].Open)
	d.devRuns("2", "1")
	assert.Equal(t, "1", d.run().Withdrawn)
	assert.False(t, d.pulls[0].Open)
	d.devRuns("1", "2")
	assert.Equal(t, "2", d.run().Request, "a withdrawal declines nothing")
}

func TestSomeonesCommitsAreNotOverwritten(t *testing.T) {
	d := newDesk(t)
	d.head, d.pulls[0].Commit, d.base = "theirs", "theirs", "moved"
	assert.Contains(t, d.run().Detail, "someone has added to its branch")
	assert.Zero(t, d.writes)
	d.newerImage()
	assert.Equal(t, "2", d.run().Request)
	assert.Equal(t, "theirs", d.pulls[0].Commit)
}
