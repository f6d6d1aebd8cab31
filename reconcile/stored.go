package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

func (r *Reconciler) loadRecord(ctx context.Context) error {
	// A reader does not own the record, so its copy is never known to be current.
	if !r.recordKnown || r.readOnly() {
		if err := r.readRecord(ctx); err != nil {
			return err
		}
	}
	// What the writer before us had in flight is as doubtful as a write of ours whose reply was lost.
	if !r.readOnly() && r.resizes.Since.IsZero() {
		r.resizes = world.GroupWrites{Since: r.config.Now(), Last: map[string]time.Time{}}
		r.terminations = r.resizes
		r.executor.Inherit(r.record)
	}
	return nil
}

// readRecord goes on without a record that is damaged or gone, since the morning must come: with the copy
// that this writer still has, or else with the status's inventory, to which planning adds the marks that it finds.
func (r *Reconciler) readRecord(ctx context.Context) error {
	record, version, err := r.config.Cluster.LoadRecord(ctx)
	damaged := errors.Is(err, state.ErrDamaged)
	if err != nil && !damaged {
		return err
	}
	stored := state.Encode(record)
	if (damaged || version == "") && !r.readOnly() {
		record, err = r.standIn(ctx, err)
		if err != nil {
			return err
		}
	}
	if damaged {
		record.Damaged = r.config.Now().UTC()
	}
	r.record, r.recordText, r.recordVersion, r.recordKnown = record, stored, version, true
	return nil
}

func (r *Reconciler) standIn(ctx context.Context, damage error) (state.Record, error) {
	if damage != nil && r.config.MayWrite() {
		// A copy that cannot be made is no reason to stay asleep.
		r.config.Log.Error("the record is damaged, and is put aside", "error", errors.Join(damage, r.config.Cluster.PutRecordAside(ctx)))
	}
	if r.record.Binding.UID != "" {
		return r.record, nil
	}
	status, err := r.config.Cluster.LoadStatus(ctx)
	if status.Inventory.Binding.UID != "" || (err != nil && !errors.Is(err, state.ErrDamaged)) {
		return status.Inventory, err
	}
	if err := r.loadStored(ctx); err != nil {
		return state.Record{}, err
	}
	return state.Record{Binding: r.sources.stored.Binding}, nil
}

func (r *Reconciler) overrides(ctx context.Context) (state.Overrides, error) {
	if !r.readOnly() && r.config.MayWrite() {
		if err := r.config.Cluster.KeepOverrides(ctx); err != nil {
			r.config.Log.Warn("the interventions could not be stored", "error", err)
		}
	}
	overrides, err := r.config.Cluster.Overrides()
	if errors.Is(err, state.ErrDamaged) {
		return state.InPlaceOfDamaged(time.Time{}), nil
	}
	return overrides, err
}

// ForWaking returns the last good source or, without one, what is enough to end the nights that have begun.
func ForWaking(ctx context.Context, cluster Cluster) (Candidate, error) {
	stored, storedErr := Stored(ctx, cluster)
	if storedErr == nil || errors.Is(storedErr, state.ErrNewer) {
		return stored, storedErr
	}
	record, _, err := cluster.LoadRecord(ctx)
	if errors.Is(err, state.ErrDamaged) || (err == nil && record.Binding.UID == "") {
		var status state.Status
		status, err = cluster.LoadStatus(ctx)
		record = status.Inventory
	}
	if err != nil || record.Binding.UID != cluster.Facts().UID {
		return Candidate{}, errors.Join(storedErr, err, errors.New("nor is there a record to go by; run `nodetide apply` with the source"))
	}
	source, err := bareSource(record.Binding, true)
	return Candidate{Source: source, Revision: report.Revision{Origin: "no source"}, bare: true}, err
}

// bareSource returns the source that names the cluster and, if asked, its cloud, and wants nothing.
func bareSource(binding state.Binding, withCloud bool) (*spec.Source, error) {
	source, err := parse(fmt.Sprintf("{apiVersion: %s, kind: Cluster, metadata: {name: unbound}, spec: {platform: generic}}", spec.APIVersion))
	if err != nil {
		return nil, err
	}
	source.Cluster.Spec.ID, source.Cluster.Metadata.Name = binding.UID, cmp.Or(binding.Cluster, source.Cluster.Metadata.Name)
	switch {
	case !withCloud:
	case binding.GKE != "":
		source.Cluster.Spec.Platform = spec.PlatformGKE
		source.Cluster.Spec.GCP = &spec.GCP{Project: binding.Account, Location: binding.Region, ClusterName: binding.GKE}
	case binding.Region != "":
		source.Cluster.Spec.AWS = &spec.AWS{Region: binding.Region, AccountID: binding.Account, ClusterName: binding.Cluster}
	}
	return source, nil
}
