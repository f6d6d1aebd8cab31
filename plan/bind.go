package plan

import (
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// Identify reports whether a source is meant for this cluster. It returns an error if it names
// another, and false if nothing ties the two together yet, so that a person must confirm it.
func Identify(desired *spec.Source, uid string, record state.Record) (bool, error) {
	if err := desired.Unfilled(); err != nil {
		return false, err
	}
	id, name := desired.Cluster.Spec.ID, desired.Cluster.Metadata.Name
	if id != "" && id != uid {
		return false, fmt.Errorf("wrong cluster: Cluster %s has spec.id %s, but this cluster's kube-system UID is %s; check --context", name, id, uid)
	}
	return id != "" || (record.Binding.UID == uid && record.Binding.Cluster == name), nil
}

// Unbound is the error for a source that nothing ties to the cluster with that UID.
func Unbound(desired *spec.Source, uid string, record state.Record) error {
	name := desired.Cluster.Metadata.Name
	if bound := record.Binding; bound.UID == uid && bound.Cluster != "" {
		return fmt.Errorf("this cluster is bound to Cluster %s, not %s; check --context, or pass --bind if you renamed it", bound.Cluster, name)
	}
	return fmt.Errorf("nothing ties Cluster %s to this cluster; if it is the right one, set spec.id to %s, or pass --bind", name, uid)
}

// bind records whose cluster this is.
func bind(s *snapshot.Snapshot, settings provider.Settings, wants *intent.Wants, refusal string) {
	cluster, cloud, stored := &s.Source.Cluster, &s.World.Cloud, s.Record.Binding
	object := report.Object{Kind: "cluster", Name: cluster.Metadata.Name}
	change := intent.NewChange(report.Setup, "bind", report.Update, object, report.ByCommit, "nodetide records which source and account manage a cluster")
	if refusal != "" {
		wants.Add(change.With(report.Refuse("%s", refusal)))
		return
	}
	if stored.UID != "" && stored.UID != s.World.Cluster.UID {
		// The record was restored from another cluster's backup, and its claims are on that cluster's machines.
		s.Record, stored = state.Record{}.Clone(), state.Binding{}
	}
	binding := state.Binding{Cluster: cluster.Metadata.Name, UID: s.World.Cluster.UID, Account: stored.Account, Region: stored.Region, GKE: stored.GKE}
	if cloud.HasAccount() {
		binding.Account, binding.Region, binding.GKE = cloud.Account, cloud.Region, settings.GKE
	}
	if binding.Account != stored.Account || binding.Region != stored.Region {
		// What was seen in one place says nothing of what another does not list.
		s.Record.Joined, s.Record.Unjoined = nil, map[string]time.Time{}
	}
	// A first binding only repeats a source that names its cluster and account, so there is nothing to approve.
	pinned := cluster.Spec.ID != "" && (!settings.Given || settings.Account != "")
	s.Record.Binding = binding
	if binding != stored && (!pinned || stored != state.Binding{}) {
		change.Fields = report.Differ(nil, "name", stored.Cluster, binding.Cluster)
		change.Fields = report.Differ(change.Fields, "uid", stored.UID, binding.UID)
		change.Fields = report.Differ(change.Fields, "account", stored.Account, binding.Account)
		change.Fields = report.Differ(change.Fields, "region", stored.Region, binding.Region)
		outcome := report.Do("bind the cluster to this source")
		if tied, _ := Identify(s.Source, binding.UID, s.World.Record); !tied && stored.Cluster != "" && !s.World.Operator.Bind {
			outcome = report.Refuse("%v", Unbound(s.Source, binding.UID, s.World.Record))
		}
		wants.Add(change.With(outcome))
	}
}

func wrongPlace(s *snapshot.Snapshot, providers provider.Cloud) string {
	if _, err := Identify(s.Source, s.World.Cluster.UID, s.Record); err != nil {
		return err.Error()
	}
	cloud, stored, settings := &s.World.Cloud, s.Record.Binding, providers.Settings(s.Source)
	if !cloud.Read.Known() || !settings.Given {
		return ""
	}
	if settings.Account != "" && settings.Account != cloud.Account {
		return fmt.Sprintf("wrong account: %s is %s, but the credentials are for %s; check %s", settings.AccountField, settings.Account, cloud.Account, settings.Credentials)
	}
	if misplaced := providers.Misplaced(s); misplaced != "" {
		return misplaced
	}
	moved := stored.UID == s.World.Cluster.UID && stored.Account != "" && (stored.Account != cloud.Account || stored.Region != cloud.Region)
	if moved && !holdsNodes(s) {
		return fmt.Sprintf("wrong account or region: the cluster is bound to %s in %s, and none of its nodes is in %s in %s; check %s and %s",
			stored.Account, stored.Region, cloud.Account, cloud.Region, settings.Credentials, settings.RegionField)
	}
	return ""
}

// holdsNodes reports whether the cloud that was read runs any of the cluster's nodes.
func holdsNodes(s *snapshot.Snapshot) bool {
	for _, node := range s.World.Cluster.Nodes {
		if instance := s.World.Cloud.Instances[s.Cloud.MachineID(node)]; instance != nil && instance.Phase != world.Unlisted {
			return true
		}
	}
	return false
}
