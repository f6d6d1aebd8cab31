// Package later says what a change of schedules, budgets and lifecycles will do in the days to come.
package later

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// Side is the world as one version of the source sees it.
type Side struct {
	*snapshot.Snapshot
	// PlanAt returns the changes that would be due at another time.
	PlanAt func(time.Time) []report.Change
}

// Compare returns nil if no such setting differs, and then looks at no node.
func Compare(was, is *spec.Source, look func(*spec.Source) Side, nodes int) *report.Later {
	later := &report.Later{Settings: changedSettings(was, is)}
	if len(later.Settings) == 0 {
		return nil
	}
	before, after := look(was), look(is)
	later.Weeks, later.Expiries = changedWeeks(before.Source, after.Source, after.Now), changedExpiries(before.Snapshot, after.Snapshot)
	allowed := func(side Side) int { return side.Source.Cluster.Spec.Disruption.MaxUnavailable.Of(nodes) }
	if allowed(before) != allowed(after) {
		later.Budget = &report.BeforeAfter[int]{Before: allowed(before), After: allowed(after)}
	}
	if slices.ContainsFunc(later.Settings, func(s report.Setting) bool { return s.Object.Kind == string(spec.KindTurndown) }) {
		slept, sleeps := before.sleepers(), after.sleepers()
		later.Sleeps = missing(sleeps, slept)
		later.Wakes = slices.DeleteFunc(missing(slept, sleeps), func(o report.Object) bool { return o.Kind != "group" })
	}
	return later
}

// sleepers returns the groups and workloads that the Turndowns' next nights would stop.
func (s Side) sleepers() map[report.Object]bool {
	found, planned := map[report.Object]bool{}, map[int64]bool{}
	for _, turndown := range s.Source.Turndowns {
		schedule := turndown.Spec.Schedule()
		at, ever := schedule.Next(s.Now)
		if schedule.Contains(s.Now) {
			at, ever = s.Now, true
		}
		if !ever {
			continue
		}
		for _, pool := range s.Pools {
			if snapshot.Sleeps(&turndown.Spec, pool) && pool.Ours() && !pool.ControlPlane() && (pool.Spec == nil || pool.Spec.Provider != spec.ProviderStatic) {
				found[pool.Object()] = true
			}
		}
		if planned[at.Unix()] {
			continue
		}
		planned[at.Unix()] = true
		for _, change := range s.PlanAt(at) {
			topic := report.TopicOf(change.ID)
			if change.Stage == report.Turndown && (topic == report.TopicScale || topic == report.TopicStop) && change.Object.Kind != "node" {
				found[change.Object] = true
			}
		}
	}
	return found
}

func missing(all, other map[report.Object]bool) []report.Object {
	objects := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(o report.Object) bool { return other[o] })
	// Groups, whose kind is in lower case, come first.
	slices.SortFunc(objects, func(x, y report.Object) int { return cmp.Or(cmp.Compare(y.Kind, x.Kind), cmp.Compare(x.Name, y.Name)) })
	return objects
}

func changedExpiries(before, after *snapshot.Snapshot) (expiries []report.Expiry) {
	was := map[string]time.Time{}
	for _, m := range before.Machines {
		was[m.Name()] = m.Expires()
	}
	for _, m := range after.Machines {
		if m.Class == snapshot.Member && !m.Expires().Equal(was[m.Name()]) {
			expiries = append(expiries, report.Expiry{Node: m.Name(), Before: was[m.Name()], After: m.Expires()})
		}
	}
	slices.SortStableFunc(expiries, func(x, y report.Expiry) int {
		if x.After.IsZero() || y.After.IsZero() {
			return y.After.Compare(x.After)
		}
		return x.After.Compare(y.After)
	})
	return expiries
}
