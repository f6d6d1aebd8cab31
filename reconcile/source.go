package reconcile

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing/fstest"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

// Candidate is one attempt to read the source.
type Candidate struct {
	// Revision has no ID if the source could not be fetched.
	Revision report.Revision
	// Source is nil if there are Faults.
	Source *spec.Source
	Faults []string
	// Asked is when Follow began this attempt.
	Asked time.Time
	// bare marks a Source that stands in for one that is lost. What it lacks is not taken to be removed.
	bare bool
}

// sources tracks the source in force, and why a newer one is not.
type sources struct {
	inForce Candidate
	problem *report.SourceProblem
	// stored is the last good source in the cluster, once that has been read.
	stored *state.Source
	// bare is the Source of a bare Candidate.
	bare *spec.Source
	// only is set for a one-shot run, which was agreed to for one source and falls back on no other.
	only bool
}

// Offer hands over the latest reading of the source. Until the first, nothing is done: acting on
// the stored source could start what a newer commit has already reverted.
func (r *Reconciler) Offer(candidate Candidate) {
	r.mu.Lock()
	r.offered = &candidate
	r.mu.Unlock()
	r.config.Wake()
}

func (r *Reconciler) chooseSource(ctx context.Context) error {
	r.mu.Lock()
	offered := r.offered
	r.mu.Unlock()
	if offered == nil {
		return nil
	}
	if err := r.consider(ctx, *offered); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.offered == offered {
		r.offered = nil
	}
	return nil
}

func (r *Reconciler) consider(ctx context.Context, candidate Candidate) error {
	s := &r.sources
	if candidate.bare {
		s.inForce, s.bare = candidate, candidate.Source
		return nil
	}
	if candidate.Source != nil && s.inForce.Source != nil && candidate.Revision == s.inForce.Revision {
		// The stored copy of a revision lacks the files of its playbooks.
		s.inForce, s.problem = candidate, nil
		return nil
	}
	if candidate.Source != nil {
		earlier, err := r.lastSigned(ctx)
		if err != nil {
			return err
		}
		fault := r.vet(ctx, candidate.Source)
		if fault == nil && earlier != "" {
			fault = r.config.Lineage.CheckDescent(ctx, candidate.Revision.ID, earlier)
		}
		if fault == nil {
			// Any other failure to store it will pass, but this one would keep the last good source out of force for good.
			fault = r.accept(ctx, candidate)
			if !errors.Is(fault, state.ErrTooLarge) {
				return fault
			}
		}
		candidate.Faults = []string{fault.Error()}
	}
	if s.only {
		return unapproved{errors.New(candidate.Faults[0])}
	}
	s.problem = &report.SourceProblem{Faults: candidate.Faults}
	if candidate.Revision.ID != "" {
		s.problem.Revision = &candidate.Revision
	}
	if s.inForce.Source != nil {
		return nil
	}
	return r.fallBack(ctx)
}

func (r *Reconciler) signedRef() string {
	if r.config.Lineage == nil {
		return ""
	}
	return r.config.Lineage.SignedRef()
}

// lastSigned returns the commit from which the next must descend, if there is one.
func (r *Reconciler) lastSigned(ctx context.Context) (string, error) {
	if r.signedRef() == "" {
		return "", nil
	}
	if err := r.loadStored(ctx); err != nil {
		return "", err
	}
	const hashLength = 40
	stored := r.sources.stored
	if stored.Signed == nil && len(stored.Revision.ID) == hashLength {
		return stored.Revision.ID, nil
	}
	return stored.Signed[r.signedRef()], nil
}

// vet finds what validation cannot: that a source is meant for somewhere else.
func (r *Reconciler) vet(ctx context.Context, source *spec.Source) error {
	cluster := r.config.Cluster.Facts()
	bound, err := plan.Identify(source, cluster.UID, r.record)
	if err != nil {
		return err
	}
	if !bound && !r.config.Bind && !r.readOnly() {
		return plan.Unbound(source, cluster.UID, r.record)
	}
	view := r.providersOf(ctx, source)
	if view.cloud == nil {
		return nil
	}
	site, before := siteOf(source), boundSite(r.record.Binding)
	moving := before != world.Site{} && before != site
	if moving || !view.cloud.everRead() {
		if err := view.cloud.read(ctx, plan.Query(source, &cluster, r.record).For("")); err != nil && moving {
			return fmt.Errorf("the cluster is bound to %s, and %s could not be read: %w", before, site, err)
		}
	}
	w, _, _ := r.observe(ctx, source, view)
	if misplaced := plan.Build(source, w, r.config.Now()).Misplaced; misplaced != "" {
		return errors.New(misplaced)
	}
	return nil
}

// accept puts a source in force once it is stored, so that a restart never goes back to an earlier one.
func (r *Reconciler) accept(ctx context.Context, candidate Candidate) error {
	s := &r.sources
	if !r.readOnly() && !r.config.Dismantle {
		manifests, err := spec.Render(candidate.Source)
		if err != nil {
			return fmt.Errorf("%w: %w", state.ErrTooLarge, err)
		}
		if err := r.loadStored(ctx); err != nil {
			return err
		}
		next := state.Source{Revision: candidate.Revision, Manifests: string(manifests), Signed: s.stored.Signed}
		next.Binding = state.Binding{Cluster: candidate.Source.Cluster.Metadata.Name, UID: r.config.Cluster.Facts().UID}
		if ref := r.signedRef(); ref != "" {
			next.Signed = op.MapEdit{ref: &candidate.Revision.ID}.Apply(next.Signed)
		}
		if !reflect.DeepEqual(*s.stored, next) {
			if !r.config.MayWrite() {
				return errNotWriter
			}
			s.stored = nil
			if err := r.config.Cluster.SaveSource(ctx, next); err != nil {
				return err
			}
			s.stored = &next
		}
	}
	s.inForce, s.problem = candidate, nil
	r.executor.Renew()
	r.config.Log.Info("source in force", "revision", candidate.Revision.Short(), "subject", candidate.Revision.Subject)
	return nil
}

func (r *Reconciler) loadStored(ctx context.Context) error {
	if r.sources.stored != nil {
		return nil
	}
	stored, err := r.config.Cluster.LoadSource(ctx)
	if errors.Is(err, state.ErrDamaged) {
		r.config.Log.Warn("the stored source is damaged, and will be replaced", "error", err)
		stored, err = state.Source{}, nil
	}
	if err == nil {
		r.sources.stored = &stored
	}
	return err
}

// fallBack puts the stored last good source in force, if there is one and it is this cluster's.
func (r *Reconciler) fallBack(ctx context.Context) error {
	if err := r.loadStored(ctx); err != nil {
		return err
	}
	stored := r.sources.stored
	source, err := parse(stored.Manifests)
	if err != nil {
		if stored.Manifests != "" {
			r.config.Log.Warn("the stored source is not valid in this release", "error", err)
		}
		return r.fallBackOnRecord()
	}
	if bound, _ := plan.Identify(source, r.config.Cluster.Facts().UID, r.record); bound {
		r.sources.inForce = Candidate{Revision: stored.Revision, Source: source}
		r.config.Log.Info("stored source in force", "revision", stored.Revision.Short())
	}
	return nil
}

// fallBackOnRecord lets the nights that have begun end, with no source at all.
func (r *Reconciler) fallBackOnRecord() error {
	if len(r.record.Sleeps) == 0 || r.record.Binding.UID != r.config.Cluster.Facts().UID {
		return nil
	}
	source, err := bareSource(r.record.Binding, true)
	r.sources.inForce, r.sources.bare = Candidate{Source: source, bare: true}, source
	r.config.Log.Warn("there is no source, so nothing is done but to wake the cluster")
	return err
}

// Stored returns the last good source.
func Stored(ctx context.Context, cluster Cluster) (Candidate, error) {
	stored, err := cluster.LoadSource(ctx)
	if err != nil {
		return Candidate{}, err
	}
	if stored.Manifests == "" {
		return Candidate{}, errors.New("no source is stored in this cluster")
	}
	source, err := parse(stored.Manifests)
	if err != nil {
		return Candidate{}, fmt.Errorf("reading the stored source: %w", err)
	}
	return Candidate{Revision: stored.Revision, Source: source}, nil
}

func parse(manifests string) (*spec.Source, error) {
	const name = "stored.yaml"
	return spec.Load(fstest.MapFS{name: {Data: []byte(manifests)}}, name)
}
