package cost

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// groupAccount is what a group runs while it is awake, before the plan and after it.
type groupAccount struct {
	name          string
	before, after purchase
	// Only an owned group's machines follow the source.
	owned, declared, sleeps bool
}

func groupAccounts(s *snapshot.Snapshot, cloud provider.Cloud) (accounts []groupAccount) {
	for _, pool := range s.Pools {
		a := groupAccount{name: pool.Name, declared: pool.Spec != nil, sleeps: !pool.ControlPlane()}
		entry := inventoryEntry(s, pool)
		switch {
		case pool.ForNight:
			continue
		case pool.Can.Controller != nil:
			a.after.unknown = "the nodes of " + pool.Can.Controller.Name + " are not priced"
		case pool.Spec != nil && pool.Spec.Owned() && !settingsRead(s, cloud, pool):
			unread := purchase{unknown: "group " + pool.Name + " could not be read"}
			a.owned, a.before, a.after = true, unread, unread
		case entry != nil && pool.Spec == nil:
			a.name, a.owned, a.sleeps, a.before = entry.Manifest, true, false, bought(s, cloud, pool, entry)
		case entry != nil:
			a.owned, a.before = true, bought(s, cloud, pool, entry)
			a.after = toBuy(s, cloud, pool, entry)
		case pool.Group != nil && (pool.Ours() || savedSize(s, pool) != nil):
			a.after = runningNow(s, pool)
		case pool.Problem != "":
			a.after.unknown = "group " + pool.Name + " was not found"
		default:
			continue
		}
		accounts = append(accounts, a)
	}
	return accounts
}

// inventoryEntry returns the entry of a group that the plan keeps or deletes. One that it releases has none.
func inventoryEntry(s *snapshot.Snapshot, pool *snapshot.Pool) *state.Owned {
	if pool.Spec != nil {
		if !pool.Spec.Owned() {
			return nil
		}
		return s.Owned(pool)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Record.Owned)) {
		entry := s.Record.Owned[key]
		if entry.Delete && pool.Group != nil && (world.GroupRef{ManagedBy: entry.Cluster, Name: entry.Name}).Matches(pool.Group) {
			return entry
		}
	}
	return nil
}

// savedSize returns what a sleeping group wakes to, or nil.
func savedSize(s *snapshot.Snapshot, pool *snapshot.Pool) *state.SleepingGroup {
	for _, sleep := range s.World.Record.Sleeps {
		if saved := sleep.Groups[pool.Group.Name]; saved != nil && !saved.Restored {
			return saved
		}
	}
	return nil
}

// awakeSize leaves out both the night and our surge.
func awakeSize(s *snapshot.Snapshot, pool *snapshot.Pool) int {
	if saved := savedSize(s, pool); saved != nil {
		return saved.Desired
	}
	size := pool.Group.Size.Desired
	if record := s.World.Record.Groups[pool.Group.Name]; record != nil {
		size -= record.Surge.Extra
	}
	return max(0, size)
}

// bought goes by a group's settings while they are to be had, so that only a change to those shows as one.
func bought(s *snapshot.Snapshot, cloud provider.Cloud, pool *snapshot.Pool, entry *state.Owned) purchase {
	if pool.Group == nil {
		return purchase{}
	}
	launch, _ := cloud.Owner(entry).Launching(s, pool, entry)
	if len(launch.InstanceTypes) == 0 || (pool.Spec == nil && savedSize(s, pool) == nil) {
		return runningNow(s, pool)
	}
	return purchaseOf(launch, awakeSize(s, pool))
}

func toBuy(s *snapshot.Snapshot, cloud provider.Cloud, pool *snapshot.Pool, entry *state.Owned) purchase {
	bounds, template := pool.Spec.Size, &pool.Spec.Template
	size := bounds.Min
	if bounds.Desired != nil {
		size = *bounds.Desired
	} else if pool.Group != nil {
		size = min(max(awakeSize(s, pool), bounds.Min), bounds.Max)
	}
	launch := state.Launch{InstanceTypes: template.InstanceTypes}
	switch spot := template.Spot; {
	case pool.Group != nil && pool.Can.FixedTypes:
		launch, _ = cloud.Owner(entry).Launching(s, pool, entry)
	case entry.Bad != nil && entry.Good != nil:
		launch = entry.Good.Launch
	case spot != nil && (!spot.FollowRecommendations || entry.Advice.At.IsZero() || entry.Advice.Spot):
		launch.SpotPercent, launch.OnDemandBase = spot.Percent, spot.OnDemandBase
	}
	if len(launch.InstanceTypes) == 0 {
		return purchase{unknown: "group " + pool.Name + " names no instance type"}
	}
	return purchaseOf(launch, size)
}

// purchaseOf divides a size as the cloud does: a fraction goes to on demand, which takes the first type.
func purchaseOf(launch state.Launch, size int) (p purchase) {
	spot := max(0, size-launch.OnDemandBase) * launch.SpotPercent / 100
	p.add(lot{count: size - spot, types: launch.InstanceTypes[:1]})
	p.add(lot{count: spot, types: slices.Sorted(slices.Values(launch.InstanceTypes)), spot: true})
	return p
}

// runningNow counts the machines of a group whose settings are not known.
func runningNow(s *snapshot.Snapshot, pool *snapshot.Pool) (p purchase) {
	if saved := savedSize(s, pool); saved != nil {
		return ranLast(pool, saved)
	}
	for _, m := range pool.Machines {
		switch {
		case !m.Live():
		case m.Instance.LaunchedAt.IsZero():
			return purchase{unknown: s.Cloud.Name() + " does not describe instance " + m.Instance.ID + " yet"}
		default:
			p.add(lot{count: 1, types: []string{m.Instance.Type}, spot: m.Instance.Spot})
		}
	}
	return p
}

func settingsRead(s *snapshot.Snapshot, cloud provider.Cloud, pool *snapshot.Pool) bool {
	entry := new(s.Entry(pool))
	_, read := cloud.Owner(entry).Launching(s, pool, entry)
	return read
}

// ranLast counts the machines that a sleeping group had in the evening.
func ranLast(pool *snapshot.Pool, saved *state.SleepingGroup) (p purchase) {
	for i, counts := range []map[string]int{saved.OnDemand, saved.Spot} {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			p.add(lot{count: counts[name], types: []string{name}, spot: i == 1})
		}
	}
	if len(p.lots) == 0 && saved.Desired > 0 {
		p.unknown = "group " + pool.Name + " is asleep, and its machines were not recorded"
	}
	return p
}
