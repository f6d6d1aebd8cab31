package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// Vacancy returns the source that wants nothing. Reconciling it undoes every mark of ours, which is what `uninstall` does.
func Vacancy(ctx context.Context, cluster Cluster) (Candidate, error) {
	if err := cmp.Or(RefuseNewer(ctx, cluster), refuseNewerMarks(cluster.Facts().Nodes)); err != nil {
		return Candidate{}, err
	}
	record, _, err := cluster.LoadRecord(ctx)
	lost := record.Binding.UID == ""
	if err != nil && !errors.Is(err, state.ErrDamaged) {
		return Candidate{}, err
	}
	// Uninstalling leaves balancers as they are, so that node would never get traffic again.
	if node := cmp.Or(cmp.Or(record.Latency, &state.Latency{}).Withdrawn, record.Upgrade().Node); node != "" {
		return Candidate{}, fmt.Errorf("control node %s is out of the balancers for a restart; run `nodetide apply` until it is back, and then uninstall", node)
	}
	record.Binding.UID = cluster.Facts().UID
	// Only unfinished work needs the cloud, so a settled cluster is cleaned without credentials.
	source, err := bareSource(record.Binding, slices.ContainsFunc(record.Unfinished(), world.InCloud))
	if err != nil {
		return Candidate{}, err
	}
	// Giving back a surge drains a node, for which the last budget still holds. Without a stored source, the default does.
	if stored, err := Stored(ctx, cluster); err == nil {
		last, vacant := &stored.Source.Cluster.Spec, &source.Cluster.Spec
		if vacant.GCP == nil {
			vacant.Platform = last.Platform
		}
		vacant.TimeZone, vacant.Disruption, vacant.Hosts = last.TimeZone, last.Disruption, last.Hosts
		if lost || ((record.Latency != nil || len(record.Works)+len(record.Repairs) > 0) && last.HostAccess().Transport == spec.TransportSSM) {
			vacant.AWS, vacant.GCP = last.AWS, last.GCP
		}
		if lost {
			// Only their names lead to a controller's groups, and so to the originals on them.
			vacant.ClusterAPI = last.ClusterAPI
			source.NodeGroups = slices.DeleteFunc(stored.Source.NodeGroups, func(g spec.NodeGroup) bool { return !g.Spec.Provider.IsController() })
		}
		vacant.Disruption.Allow, vacant.Disruption.Deny = nil, nil
		if vacant.AWS != nil && last.AWS != nil {
			vacant.AWS.ClusterName = last.AWS.ClusterName
		}
	}
	return Candidate{Source: source, Revision: report.Revision{Origin: "uninstall"}}, nil
}

// PreviewUninstall plans for the vacancy, and adds the removal of the stored objects that follows it.
func (r *Reconciler) PreviewUninstall(ctx context.Context, vacancy Candidate, stored []report.Object) (report.Report, error) {
	p, _, err := r.Preview(ctx, vacancy.Source, time.Time{})
	preview := p.Report
	preview.Revision, preview.Notes, preview.Forecast = vacancy.Revision, nil, nil
	preview.Changes = slices.DeleteFunc(preview.Changes, func(c report.Change) bool { return c.Stage == report.Setup && c.Outcome.State == report.Ready })
	var removals []report.Change
	for _, object := range stored {
		removals = append(removals, report.Change{
			ID: fmt.Sprintf("%s/uninstall/%s/%s", report.Setup, object.Kind, object.Name), Stage: report.Setup, Action: report.Remove,
			Object: object, Cause: report.ByRequest, Why: "nodetide's own", Outcome: report.Do("delete, once everything else is put back"),
		})
	}
	preview.Changes = append(removals, preview.Changes...)
	preview.Summary = report.Summarize(preview.Changes)
	return preview, err
}
