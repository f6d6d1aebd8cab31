package reconcile

import (
	"context"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

const (
	readTimeout = time.Minute
	idleFactor  = 20
	// readTries is how many failed reads in a row it takes to conclude that the cloud, or a machine, cannot be read.
	readTries = 3
	// renewalWait bounds how long work waits for fresher facts.
	renewalWait = 5 * time.Second
)

// cloudView keeps the facts of one region, or of one controller, fresh without ever holding up a pass. A nil view is no cloud.
type cloudView struct {
	config *Config
	cloud  Provider
	// broken is why there is no cloud to read.
	broken error
	// unmetered is set for a controller, whose reads count against no limit of an account.
	unmetered bool

	mu       sync.Mutex
	reading  bool
	asked    world.CloudQuery
	readAt   time.Time
	took     time.Duration
	failures int
	// wantedAt is when a pass first found the facts too old to start work on.
	wantedAt time.Time

	listening bool
	listenAt  time.Time
}

func siteOf(source *spec.Source) (site world.Site) {
	switch cluster := &source.Cluster.Spec; {
	case cluster.GCP != nil:
		return world.Site{Region: cluster.GCP.Location, Project: cluster.GCP.Project, GKE: cluster.GCP.ClusterName}
	case cluster.AWS != nil:
		site.Region = cluster.AWS.Region
	}
	return site
}

func boundSite(binding state.Binding) world.Site {
	if binding.GKE != "" {
		return world.Site{Region: binding.Region, Project: binding.Account, GKE: binding.GKE}
	}
	return world.Site{Region: binding.Region}
}

func (r *Reconciler) cloudOf(ctx context.Context, source *spec.Source) *cloudView {
	site := siteOf(source)
	if site == (world.Site{}) {
		return nil
	}
	view := r.clouds[site]
	if view == nil || view.broken != nil {
		view = &cloudView{config: &r.config}
		view.cloud, view.broken = r.config.Cloud(ctx, site)
		r.clouds[site] = view
	}
	return view
}

func (v *cloudView) adapter() Provider {
	if v == nil || v.broken != nil {
		return nil
	}
	return v.cloud
}

func (v *cloudView) facts() world.Cloud {
	switch {
	case v == nil:
		return world.Cloud{Read: world.NotThere(), TargetsRead: world.NotThere()}
	case v.broken != nil:
		return world.Cloud{Read: world.Failed(v.broken)}
	}
	return v.cloud.Facts()
}

// read reads the cloud now, trying a few times.
func (v *cloudView) read(ctx context.Context, query world.CloudQuery) (err error) {
	if v == nil {
		return nil
	}
	if v.broken != nil {
		return v.broken
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for range readTries {
		err = v.refresh(ctx, query)
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}

func (v *cloudView) refresh(ctx context.Context, query world.CloudQuery) error {
	began := v.config.Now()
	err := v.cloud.Refresh(ctx, query)
	v.mu.Lock()
	defer v.mu.Unlock()
	v.asked, v.readAt, v.wantedAt = query, v.config.Now(), time.Time{}
	v.took = v.readAt.Sub(began)
	v.failures++
	if err == nil {
		v.failures = 0
	}
	return err
}

func (v *cloudView) everRead() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return !v.readAt.IsZero()
}

// renewing reports whether work should wait a moment for fresher facts.
func (v *cloudView) renewing(now time.Time) bool {
	if v.adapter() == nil {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.failures > 0 || now.Sub(v.readAt) <= v.config.CloudPoll+renewalWait {
		return false
	}
	if v.wantedAt.IsZero() {
		v.wantedAt = now
	}
	return now.Before(v.wantedAt.Add(renewalWait))
}

// poll starts a read if one is due, and returns when to ask again.
func (v *cloudView) poll(ctx context.Context, query world.CloudQuery, now time.Time, working bool) time.Time {
	if v == nil {
		return time.Time{}
	}
	if v.broken != nil {
		return now.Add(idleFactor * v.config.CloudPoll)
	}
	v.mu.Lock()
	interval := v.config.CloudPoll
	switch {
	case v.failures > 0:
		interval *= time.Duration(min(v.failures, idleFactor))
	case !working && v.wantedAt.IsZero():
		interval = v.idleInterval()
	}
	next := v.readAt.Add(interval)
	start := !v.reading && (!now.Before(next) || (v.failures == 0 && !query.Equal(v.asked)))
	v.reading = v.reading || start
	if v.reading {
		// The read's end wakes us; only a wait for fresher facts has a deadline of its own.
		next = v.wantedAt.Add(renewalWait)
		if !next.After(now) {
			next = time.Time{}
		}
	}
	v.mu.Unlock()
	if start {
		v.config.Spawn(func() { v.refreshInBackground(ctx, query) })
	}
	return next
}

// idleInterval is shorter for a controller, so that a new template is soon seen, as long as reading it takes a hundredth of the time.
func (v *cloudView) idleInterval() time.Duration {
	const shortest, share = 4, 100
	usual := idleFactor * v.config.CloudPoll
	if !v.unmetered {
		return usual
	}
	return min(usual, max(shortest*v.config.CloudPoll, share*v.took))
}

func (v *cloudView) refreshInBackground(ctx context.Context, query world.CloudQuery) {
	limited, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if err := v.refresh(limited, query); err != nil && ctx.Err() == nil {
		v.config.Log.Warn("the cloud could not be read", "error", err)
	}
	v.mu.Lock()
	v.reading = false
	v.mu.Unlock()
	v.config.Wake()
}

// conclusive reports whether facts are final: they have answered the query, or cannot be had.
func (v *cloudView) conclusive(answered bool) bool {
	if v.adapter() == nil || answered {
		return true
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.failures >= readTries
}
