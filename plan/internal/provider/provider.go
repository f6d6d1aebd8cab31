// Package provider is the seam between the planner and the clouds. The folders under it are the pure half of each
// provider, and only package plan names them. The other half, which reads and writes, is under internal/provider.
package provider

import (
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// Cloud is what the providers of one cloud share.
type Cloud interface {
	snapshot.Cloud
	// Query and ClusterQuery ask for what the cloud's own planning needs to have been read.
	Query(source *spec.Source, cluster *world.Cluster, record state.Record) world.DetailQuery
	ClusterQuery(cloud *world.Cloud, record state.Record, query *world.ClusterQuery)
	Settings(source *spec.Source) Settings
	// Owner returns the provider that creates the groups of an inventory entry.
	Owner(entry *state.Owned) Owner
	// Finish plans what is no one group's, once they all have been planned.
	Finish(s *snapshot.Snapshot, wants *intent.Wants)
	// Queue names where the source has notices of interruptions sent, if anywhere.
	Queue(source *spec.Source) string
	// OwnsHook reports whether a termination hook waits for nothing but a drain.
	OwnsHook(source *spec.Source, pool *snapshot.Pool, hook string) bool
	// NightGroup describes a group for a night's host after one that sleeps, or is nil if that one cannot be copied.
	NightGroup(s *snapshot.Snapshot, from *snapshot.Pool, host spec.TurndownHost) *state.NightGroup
	// Misplaced says why the cluster is not the one that the source locates in the cloud, if its facts show that.
	Misplaced(s *snapshot.Snapshot) string
	// Refused reports whether the cloud has given up on making the group of a NodeGroup.
	Refused(s *snapshot.Snapshot, name string) bool
	Network(balancers *traffic.Set) Network
}

// Settings is what the Cluster says of the cloud.
type Settings struct {
	// Given is false if it says nothing. Account is the one that the credentials must be for, if it names one.
	Given   bool
	Account string
	// GKE is the cluster's name, where an account and a region do not locate its groups.
	GKE string
	// These are for messages: the section of the manifest, its fields, and what picks the credentials.
	Section, AccountField, RegionField, Credentials string
}

// Owner is a provider whose groups nodetide creates, changes and deletes.
type Owner interface {
	// Keep makes a pool's group as its manifest says.
	Keep(s *snapshot.Snapshot, wants *intent.Wants, pool *snapshot.Pool) Result
	// Delete has the group drained to nothing, and then deletes it.
	Delete(s *snapshot.Snapshot, wants *intent.Wants, pool *snapshot.Pool, entry *state.Owned) Result
	// Launching returns what the group is set to launch now, and whether that has been read.
	Launching(s *snapshot.Snapshot, pool *snapshot.Pool, entry *state.Owned) (state.Launch, bool)
}

// Images is an Owner whose templates may look an image up by the version of Kubernetes.
type Images interface {
	// Missing names what the pool's template would look up for that minor version, if that is known not to exist.
	Missing(s *snapshot.Snapshot, pool *snapshot.Pool, minor int) string
}

// Result says what is to become of a group's nodes. With neither field they are left alone.
type Result struct {
	Target *Target
	// Hold is why it cannot be told what they should be.
	Hold *report.Outcome
}

// Target is what a group's nodes are to be.
type Target struct {
	ID string
	// Cause is that of its nodes' changes, and Origin that of the target itself, where the two differ.
	Cause, Origin report.Cause
	// Behind says how a machine falls short, if it does.
	Behind func(*snapshot.Machine) string
	// Problem is why that cannot be told now.
	Problem string
	// Pending is set until what the group launches is the target.
	Pending *report.Outcome
	// Proven targets need no canary. A Rollback is one, and waits for no window either.
	Proven, Rollback bool
	// Build and Owned are set where we keep the template.
	Build *state.Build
	Owned *state.Owned
}

// AsLaunched is the target where another tool keeps the template. A group that no manifest names is rolled only on request.
func AsLaunched(pool *snapshot.Pool) *Target {
	target := &Target{ID: pool.Group.Revision, Cause: report.ByDrift, Behind: func(*snapshot.Machine) string { return "" }}
	if pool.Spec != nil && pool.Group.LeftTo == "" {
		target.Behind, target.Problem = func(m *snapshot.Machine) string { return m.Instance.Behind }, pool.Group.RevisionProblem
	}
	return target
}

// Network plans a cloud's load balancers, DNS names and firewalls, for one pass.
type Network interface {
	KeepBalancers()
	// KeepNames must follow every kind of balancer.
	KeepNames()
	// OpenPort lets the cluster's network reach the control nodes' API port, and notes in the endpoint what it added.
	OpenPort(endpoint *state.Endpoint, port int) *procedure.Gap
	// ClosePorts takes back those that are no longer used, once the balancer has the endpoint.
	ClosePorts(endpoint *state.Endpoint, lb *traffic.Balancer, used func(port int) bool) *procedure.Gap
}
