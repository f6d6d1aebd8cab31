// Package web is the read-only status page. It reads the cluster only while someone looks.
package web

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/spec"
)

const (
	// freshFor is how long one drawing serves everyone who looks.
	freshFor = time.Second
	// readTimeout is short, so that a cluster which does not answer is not taken for a lost daemon.
	readTimeout = 4 * time.Second
)

// Config is what a Page knows of its daemon, and how it reads the rest.
type Config struct {
	// Identity is the daemon's name in the Lease, and Version its release.
	Identity, Version string
	DryRun            bool
	Leading           func() bool
	// Status and Source read what the writer stored, for a daemon that makes no passes of its own.
	Status  func(context.Context, time.Time) (report.Status, error)
	Source  func(context.Context) (report.Revision, *spec.Source, error)
	History func(context.Context) ([]report.Entry, error)
	Savings func(context.Context, *spec.Source) ([]report.Saving, error)
	Now     func() time.Time
}

// Page draws the state of a cluster.
type Page struct {
	config  Config
	latest  atomic.Pointer[Pass]
	savings savingsKeeper
	stored  storedStatus

	mu sync.Mutex
	// known outlasts a failed read.
	known facts
	drawn *document
}

// Pass is the outcome of one of this daemon's passes.
type Pass struct {
	Report report.Report
	// Source is nil while none is in force.
	Source *spec.Source
	Nodes  []report.Node
	Forced []report.Override
}

// facts is everything that one drawing shows.
type facts struct {
	status report.Status
	// own means that the plan is this daemon's latest pass, and not the stored one.
	own bool
	// source is that of the revision in force, or nil.
	source   *spec.Source
	sourceOf report.Revision
	history  []report.Entry
	savings  savings
	// The failures are those of the latest reads.
	statusFailure, sourceFailure, historyFailure error
}

// New returns a Page that has read nothing yet.
func New(config Config) *Page { return &Page{config: config} }

// Observe takes the outcome of a pass, and returns at once.
func (p *Page) Observe(pass Pass) {
	if pass.Source != nil || pass.Report.SourceProblem != nil {
		p.latest.Store(&pass)
	}
}

func (p *Page) document(ctx context.Context) (*document, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn != nil && p.config.Now().Sub(p.drawn.at) < freshFor {
		return p.drawn, nil
	}
	// What is read serves others too, so it outlives a request that is given up.
	p.read(context.WithoutCancel(ctx))
	drawn, err := draw(newView(&p.config, &p.known, p.config.Now()))
	if err != nil {
		return nil, err
	}
	drawn.at, p.drawn = p.config.Now(), drawn
	return drawn, nil
}

func (p *Page) read(lasting context.Context) {
	ctx, cancel := context.WithTimeout(lasting, readTimeout)
	defer cancel()
	f, latest := &p.known, p.latest.Load()
	f.statusFailure, f.sourceFailure = nil, nil
	f.own = latest != nil && (p.config.DryRun || p.config.Leading())
	if f.own {
		f.status = report.Status{Plan: &latest.Report, UpdatedAt: latest.Report.At, Overrides: latest.Report.Overrides, Nodes: latest.Nodes, Forced: latest.Forced}
		f.source, f.sourceOf = latest.Source, latest.Report.Revision
		if !p.config.DryRun {
			f.status.Writer = p.config.Identity
		}
	} else if !p.config.DryRun {
		p.readStored(ctx)
	}
	var history []report.Entry
	history, f.historyFailure = p.config.History(ctx)
	if f.historyFailure == nil {
		f.history = history
	}
	f.savings = p.savings.get(lasting, &p.config, f.sourceOf, f.source)
}

func (p *Page) readStored(ctx context.Context) {
	f := &p.known
	status, err := p.config.Status(ctx, p.config.Now())
	f.statusFailure = err
	if err != nil {
		f.status.Writer = ""
		return
	}
	// The Lease may still bear this daemon's name after it has lost the right to write.
	if status.Writer == p.config.Identity && !p.config.Leading() {
		status.Writer = ""
	}
	f.status = status
	switch {
	case status.Plan == nil || status.Plan.Revision.ID == "":
		f.source, f.sourceOf = nil, report.Revision{}
	case f.source == nil || f.sourceOf != status.Plan.Revision:
		f.sourceOf, f.source, f.sourceFailure = p.config.Source(ctx)
	}
}
