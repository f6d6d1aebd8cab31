package kube

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/nodetide/nodetide/internal/model/state"
)

// nudges lets daemons tell each other to look at the source, through the overrides that all of them watch.
type nudges struct {
	// own starts the stamps of this process.
	own   string
	last  string
	heard chan struct{}
}

func newNudges() *nudges { return &nudges{own: rand.Text()[:8], heard: make(chan struct{}, 1)} }

// see is called by one watch alone.
func (n *nudges) see(stamp string) {
	if stamp != n.last && stamp != "" && !strings.HasPrefix(stamp, n.own) {
		select {
		case n.heard <- struct{}{}:
		default:
		}
	}
	n.last = stamp
}

// Nudge asks every other daemon to look at the source. It needs no Lease.
func (c *Cluster) Nudge(ctx context.Context) error {
	return c.editOverrides(ctx, func(o *state.Overrides) { o.Nudge = c.nudges.own + rand.Text()[:8] })
}

// Nudged receives when another daemon has called Nudge.
func (c *Cluster) Nudged() <-chan struct{} { return c.nudges.heard }
