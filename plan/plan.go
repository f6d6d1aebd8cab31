// Package plan works out what to do. It is pure: it does no I/O and reads no clock.
//
// Its functions take and return internal types, and are not for other modules to call; the plan's
// public form is the JSON that `nodetide plan -o json` prints.
package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/disruption"
	"github.com/nodetide/nodetide/plan/internal/forecast"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/plan/internal/stage/balancer"
	"github.com/nodetide/nodetide/plan/internal/stage/etcd"
	"github.com/nodetide/nodetide/plan/internal/stage/gate"
	"github.com/nodetide/nodetide/plan/internal/stage/latency"
	"github.com/nodetide/nodetide/plan/internal/stage/lifecycle"
	"github.com/nodetide/nodetide/plan/internal/stage/maintenance"
	"github.com/nodetide/nodetide/plan/internal/stage/rollout"
	"github.com/nodetide/nodetide/plan/internal/stage/turndown"
	"github.com/nodetide/nodetide/plan/internal/stage/upgrade"
	"github.com/nodetide/nodetide/spec"
)

// Plan is what one pass found.
type Plan struct {
	Report report.Report
	// Tasks holds the writes of each of the report's changes, at the same index.
	Tasks [][]op.Task
	// Record must be stored before any task starts.
	Record state.Record
	// Hosts is what must be read on machines. The plan is provisional until the world answers it.
	Hosts []world.HostAsk
	// Wake is when the clock next changes the plan, or zero.
	Wake time.Time
	// Timely is set when a later reading could change the plan, even one that shows the same.
	Timely bool
	// WaitingSince is for the next pass's World.
	WaitingSince map[string]time.Time
	// Misplaced is set when the source is not meant for this cluster or account. Nothing may then be written.
	Misplaced string
	// Launches holds, by group, what it launches, where another tool keeps its template.
	Launches map[string]string
	// Explain tells of every machine. It looks at each pod, so it is left until someone wants it, and has a Wake of its own.
	Explain func() (nodes []report.Node, wake time.Time)
}

// Query says what Build needs to have been read from the cloud.
func Query(desired *spec.Source, cluster *world.Cluster, record state.Record) world.CloudQuery {
	providers := providersOf(desired, record)
	desired = snapshot.WithNightGroups(desired, record)
	query := snapshot.Query(providers, desired, cluster, record)
	query.Details = providers.Query(desired, cluster, record)
	return query
}

// Controllers lists the providers that must be read beside the cloud: those of the source, and those with unfinished work.
func Controllers(desired *spec.Source, record state.Record) (controllers []spec.Provider) {
	for i := range desired.NodeGroups {
		controllers = append(controllers, desired.NodeGroups[i].Spec.Provider)
	}
	for _, group := range record.Unfinished() {
		controller, _ := world.ControllerOf(group)
		controllers = append(controllers, controller)
	}
	slices.Sort(controllers)
	return slices.DeleteFunc(slices.Compact(controllers), func(p spec.Provider) bool { return !p.IsController() })
}

// ClusterQuery says which optional parts of the cluster Build needs.
func ClusterQuery(desired *spec.Source, cloud *world.Cloud, record state.Record) world.ClusterQuery {
	providers := providersOf(desired, record)
	query := snapshot.ClusterQuery(providers, desired, record)
	providers.ClusterQuery(cloud, record, &query)
	query.Deprecated = cloud.ControlPlane.Read.Known() && world.MinorOf(cloud.ControlPlane.Version) < world.MinorOf(desired.Cluster.Spec.Version())
	return query
}

// Build plans the next steps from the world towards what is desired.
func Build(desired *spec.Source, w *world.World, now time.Time) Plan {
	return build(desired, w, now, false)
}

// Preview is Build with a forecast.
func Preview(desired *spec.Source, w *world.World, now time.Time) Plan {
	return build(desired, w, now, true)
}

// runStages adds what each stage wants, in the order of their claims on the budget.
func runStages(s *snapshot.Snapshot, providers provider.Cloud, wants *intent.Wants) (*report.LatencyStatus, *report.Kubernetes) {
	wants.Merge(turndown.Plan(s, providers))
	if s.World.Operator.WakeOnly {
		return nil, nil
	}
	wants.Merge(lifecycle.Plan(s))
	wants.Merge(etcd.Plan(s))
	versions := upgrade.Survey(s, providers, disruption.Obstruction(s))
	wants.Merge(rollout.Plan(s, providers, wants))
	wants.Merge(maintenance.Plan(s, versions.Kubelets()))
	balancing, api := balancer.Plan(s, providers, wants)
	wants.Merge(balancing)
	upgrading, version := versions.Plan(api)
	wants.Merge(upgrading)
	procedure.KeepOutput(s, wants)
	tuning, profile := latency.Plan(s, wants, api)
	wants.Merge(tuning)
	return profile, version
}

func build(desired *spec.Source, w *world.World, now time.Time, preview bool) Plan {
	providers := providersOf(desired, w.Record)
	s, wants := snapshot.New(providers, snapshot.WithNightGroups(desired, w.Record), w, now.UTC()), intent.NewWants()
	var decision disruption.Decision
	var profile *report.LatencyStatus
	var version *report.Kubernetes
	misplaced := wrongPlace(s, providers)
	bind(s, providers.Settings(desired), wants, misplaced)
	if misplaced == "" {
		checkSetup(s, providers.Settings(desired), wants)
		s.FollowJoins()
		s.FollowMoves()
		s.FollowGates()
		profile, version = runStages(s, providers, wants)
		decision = disruption.Decide(s, wants)
		wants.Merge(gate.Plan(s))
	}
	s.Record.Compact()

	wants.Changes = inReadingOrder(wants.Changes)
	nodes := nodesByPool(s, wants)
	plan := Plan{Record: s.Record, Hosts: s.HostAsks(), Misplaced: misplaced, Report: report.Report{
		Version: report.FormatVersion, Cluster: desired.Cluster.Metadata.Name, At: s.Now, TimeZone: desired.Cluster.Spec.TimeZone,
		Budget: decision.Budget, Latency: profile, Kubernetes: version, Groups: groups(s, wants, nodes), Ungrouped: nodes[nil],
		Changes: make([]report.Change, 0, len(wants.Changes)), Overrides: outstanding(s).Describe(s.Now), Notes: wants.Notes,
	}}
	plan.Launches, plan.WaitingSince = launches(s), s.WaitingSince
	for _, change := range wants.Changes {
		s.Reached(change.Outcome.Until)
		plan.Report.Changes = append(plan.Report.Changes, change.Change)
		plan.Tasks = append(plan.Tasks, change.Tasks)
	}
	for _, g := range s.Gates {
		plan.Report.Gates = append(plan.Report.Gates, g.Gate)
	}
	for i := range desired.Turndowns {
		plan.Report.Turndowns = append(plan.Report.Turndowns, desired.Turndowns[i].Metadata.Name)
	}
	for _, pause := range s.World.Overrides.Pauses {
		s.Reached(pause.Until)
	}
	plan.Report.Summary, plan.Wake, plan.Timely = report.Summarize(plan.Report.Changes), s.Wake(), s.Timely()
	if misplaced != "" {
		plan.Explain = func() ([]report.Node, time.Time) { return nil, time.Time{} }
		return plan
	}
	plan.Explain = func() ([]report.Node, time.Time) { return explain(s, wants, decision, &plan.Report, nodes), s.Wake() }
	if preview {
		plan.Report.Forecast = forecast.Make(s, wants, decision)
	}
	return plan
}

// inReadingOrder sorts by stage. Within one, what destroys machines comes first, but for the steps of an upgrade, which keep their order.
func inReadingOrder(changes []intent.Change) []intent.Change {
	type place struct{ stage, destroys, at int }
	stages, places := report.Stages(), make([]place, len(changes))
	for i := range changes {
		places[i] = place{stage: slices.Index(stages, changes[i].Stage), at: i}
		if report.TopicOf(changes[i].ID) != report.TopicUpgrade {
			places[i].destroys = changes[i].Impact.Nodes
		}
	}
	slices.SortFunc(places, func(x, y place) int { return cmp.Or(x.stage-y.stage, y.destroys-x.destroys, x.at-y.at) })
	sorted := make([]intent.Change, len(changes))
	for i, place := range places {
		sorted[i] = changes[place.at]
	}
	return sorted
}

func groups(s *snapshot.Snapshot, wants *intent.Wants, nodes map[*snapshot.Pool]report.Nodes) []report.Group {
	var groups []report.Group
	for _, pool := range s.Pools {
		group := report.Group{Name: pool.Name, Machines: len(pool.Machines), Asleep: s.Asleep(pool), Nodes: nodes[pool], Conditions: wants.Conditions[pool]}
		group.Rollout, group.Maintenance = wants.Rollouts[pool], wants.Maintained[pool]
		group.Unknown = s.ReadOf(pool).Unknown()
		if pool.Group != nil {
			group.CloudName = pool.Group.Name
		}
		for _, m := range pool.Machines {
			if m.Ready() {
				group.Ready++
			}
		}
		group.Release = releaseOf(s, pool, &group)
		groups = append(groups, group)
	}
	return groups
}

func launches(s *snapshot.Snapshot) map[string]string {
	revisions := map[string]string{}
	for _, pool := range s.Pools {
		if pool.Group != nil && (pool.Spec == nil || !pool.Spec.Owned()) {
			revisions[pool.Name] = pool.Group.Revision
		}
	}
	return revisions
}

// outstanding returns the interventions less the requests that have been fulfilled.
func outstanding(s *snapshot.Snapshot) state.Overrides {
	o := s.World.Overrides
	o.Retire = slices.DeleteFunc(slices.Clone(o.Retire), func(r state.RetireRequest) bool {
		return !s.World.Cluster.HasNode(r.NodeUID) || s.Record.HasReturned(r)
	})
	o.Reboot = slices.DeleteFunc(slices.Clone(o.Reboot), func(r state.RebootRequest) bool {
		return !slices.ContainsFunc(s.World.Cluster.Nodes, func(n *world.Node) bool { return n.UID == r.NodeUID && n.BootID == r.BootID })
	})
	o.Roll = slices.DeleteFunc(slices.Clone(o.Roll), func(r state.RollRequest) bool {
		return !slices.ContainsFunc(s.Machines, func(m *snapshot.Machine) bool { return m.Live() && m.Pool.Within(r.Group) && r.Covers(m.Born()) })
	})
	return o
}
