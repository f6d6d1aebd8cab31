// Package gke is the pure half of the provider of GKE's node pools.
package gke

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/gke"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/provider/group"
	"github.com/nodetide/nodetide/plan/internal/provider/static"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/traffic"
	"github.com/nodetide/nodetide/spec"
)

// Cloud is one GKE cluster.
type Cloud struct{ Record state.Record }

func (Cloud) Name() string { return gke.CloudName }

func (c Cloud) Provider(manifest *spec.NodeGroupSpec, g *world.Group) group.Planner {
	switch {
	case g != nil:
		planner := Planner{Scheduled: g.Unscheduled == ""}
		if record := c.Record.Groups[g.Name]; record != nil {
			planner.BeforeSurge = record.ZoneSizes
		}
		return planner
	case manifest != nil && manifest.Provider == spec.ProviderGKEPool:
		return Planner{}
	}
	return static.Planner{}
}

func (Cloud) Settings(source *spec.Source) provider.Settings {
	settings := provider.Settings{Section: "spec.gcp", AccountField: "spec.gcp.project", RegionField: "spec.gcp.location", Credentials: "spec.gcp.project"}
	if given := source.Cluster.Spec.GCP; given != nil {
		settings.Given, settings.Account, settings.GKE = true, given.Project, given.ClusterName
	}
	return settings
}

// Misplaced keeps us off the pools of another cluster, whose machines would all seem never to have joined.
func (c Cloud) Misplaced(s *snapshot.Snapshot) string {
	cloud, nodes, name := &s.World.Cloud, s.World.Cluster.Nodes, c.ClusterName(s.Source)
	bound := s.Record.Binding.UID == s.World.Cluster.UID && s.Record.Binding.GKE == name && s.Record.Binding.Account == cloud.Account && s.Record.Binding.Region == cloud.Region
	found := slices.ContainsFunc(s.Machines, func(m *snapshot.Machine) bool {
		return m.Node != nil && m.CloudInstance() != nil && m.CloudInstance().Phase != world.Unlisted
	})
	// With neither a Node here nor a machine there, nothing tells. The first Node to be Ready does.
	strangers := s.CloudCurrent && slices.ContainsFunc(nodes, func(n *world.Node) bool { return n.Ready && gke.MachineID(n) != "" })
	if found || (!strangers && (bound || len(s.Machines) == 0)) {
		return ""
	}
	return fmt.Sprintf("wrong cluster: none of the nodes is in GKE cluster %s of project %s in %s; check spec.gcp and --context", name, cloud.Account, cloud.Region)
}

// Entry names the pool of a night's host, which is the only kind that we make.
func (Cloud) Entry(_ *spec.Source, name string, _ *spec.NodeGroupSpec) state.Owned {
	const longest = 40
	pool := "nodetide-" + name
	if len(pool) > longest {
		digest := fmt.Sprintf("-%.3x", sha256.Sum256([]byte(name)))
		pool = strings.TrimRight(pool[:longest-len(digest)], "-") + digest
	}
	return state.Owned{Manifest: name, Name: pool}
}

func (c Cloud) EntryOf(source *spec.Source, name string, _ *world.Group) state.Owned {
	return c.Entry(source, name, nil)
}

func (Cloud) ClusterName(source *spec.Source) string {
	if settings := source.Cluster.Spec.GCP; settings != nil {
		return settings.ClusterName
	}
	return source.Cluster.Metadata.Name
}

func (Cloud) MachineID(node *world.Node) string { return gke.MachineID(node) }

func (Cloud) VirtualOwner(*world.Node) string { return "" }

func (Cloud) ControlPlane(*spec.Source) *snapshot.ControlPlane {
	timings := snapshot.NamedTimings(spec.ProfileDefault)
	timings.Lease, timings.Grace = spec.Duration(40*time.Second), spec.Duration(50*time.Second)
	return &snapshot.ControlPlane{Service: "GKE", Timings: timings}
}

// TakesTuning is false, since a pool's kubelet settings include none of the timings.
func (Cloud) TakesTuning(*spec.Template) bool { return false }

func (Cloud) Query(source *spec.Source, cluster *world.Cluster, _ state.Record) world.DetailQuery {
	var query gke.Query
	for _, node := range cluster.Nodes {
		if id := gke.MachineID(node); id != "" {
			query.Machines = append(query.Machines, id)
		}
	}
	slices.Sort(query.Machines)
	if settings := source.Cluster.Spec.GCP; settings != nil && len(source.Turndowns) > 0 {
		query.WakeAccount = settings.WakeServiceAccount
	}
	return query
}

func (Cloud) ClusterQuery(*world.Cloud, state.Record, *world.ClusterQuery) {}

// Finish says what a night cannot count on.
func (Cloud) Finish(s *snapshot.Snapshot, wants *intent.Wants) {
	for i := range s.Source.Turndowns {
		turndown := &s.Source.Turndowns[i]
		at := slices.IndexFunc(s.Pools, func(pool *snapshot.Pool) bool {
			return pool.Group != nil && pool.Group.Unscheduled != "" && snapshot.Sleeps(&turndown.Spec, pool)
		})
		if at >= 0 {
			wants.Note("Turndown %s: only nodetide can wake the pools, since %s", turndown.Metadata.Name, s.Pools[at].Group.Unscheduled)
		}
		if gke.Of(&s.World.Cloud).CreatesPools {
			wants.Note("Turndown %s: node auto-provisioning may make new pools at night for pods that wait; those are put to sleep in turn", turndown.Metadata.Name)
		}
	}
}

func (Cloud) Queue(*spec.Source) string { return "" }

func (Cloud) OwnsHook(*spec.Source, *snapshot.Pool, string) bool { return false }

func (Cloud) Network(*traffic.Set) provider.Network { return noNetwork{} }

// noNetwork has nothing to plan, since validation refuses the balancers and names that would need it.
type noNetwork struct{}

func (noNetwork) KeepBalancers() {}

func (noNetwork) KeepNames() {}

func (noNetwork) OpenPort(*state.Endpoint, int) *procedure.Gap {
	return procedure.Hold(report.Cannot("GKE owns the API endpoint"))
}

func (noNetwork) ClosePorts(*state.Endpoint, *traffic.Balancer, func(int) bool) *procedure.Gap {
	return nil
}
