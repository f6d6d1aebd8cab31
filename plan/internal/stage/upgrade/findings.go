package upgrade

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// findings are what stands in an upgrade's way, each under the name by which it is waived.
type findings map[string]finding

type finding struct{ what, cure string }

// note keeps the first of a name.
func (f findings) note(name, what, cure string) {
	if _, known := f[name]; !known {
		f[name] = finding{what, cure}
	}
}

// refusal is what no waiver lifts.
func (u *Stage) refusal() *report.Outcome {
	if u.servers.unknown != nil {
		return nil
	}
	oldest, newest, target := world.MinorOf(u.servers.oldest), world.MinorOf(u.servers.newest), world.MinorOf(u.target)
	switch {
	case target > oldest+1:
		return new(report.Block("the control plane runs %s, and skips no minor version; commit %s first, and then each in turn", u.servers.oldest, world.MinorVersion(oldest+1)))
	case target >= newest:
		return nil
	case u.ControlPlane != nil:
		return u.noRollback()
	}
	return new(report.Refuse("an API server runs %s, and a minor version is never lowered, since etcd's data may not go back; commit %[1]s again, or restore etcd's snapshot by hand", u.servers.newest))
}

// findInNodes finds the kubelets that the target could not serve, and the nodes that could not follow it.
func (u *Stage) findInNodes(f findings) {
	now, target := world.MinorOf(u.servers.oldest), world.MinorOf(u.target)
	skewed := func(what, cure string, test func(m *snapshot.Machine, minor int) bool) {
		for _, b := range u.batches(func(m *snapshot.Machine) bool { return u.kubeletOf(m) != "" && test(m, world.MinorOf(m.Node.Kubelet)) }) {
			f.note("skew."+b.name, fmt.Sprintf("%s, such as %s, at kubelet %s, %s", report.Plural(len(b.machines), "node"), b.machines[0].Name(), u.versionsOf(b), what), cure)
		}
	}
	skewed("ahead of the oldest API server", "take them back to "+world.MinorVersion(now), func(_ *snapshot.Machine, minor int) bool { return minor > now })
	skewed("would be more than three minor versions behind", "upgrade or delete them first", func(m *snapshot.Machine, minor int) bool {
		return minor+snapshot.MostBehind < target && (u.manner(m) == "" || !m.Ready())
	})
	skewed("in a managed group, which must be at the control plane's version", "update the group to "+world.MinorVersion(now)+" first", func(m *snapshot.Machine, minor int) bool {
		return minor < now && target > now && m.Live() && m.Pool.Group.Managed != nil && u.manner(m) == ""
	})
	for _, m := range u.Machines {
		if u.manner(m) == "" || !u.differs(m, u.target) {
			continue
		}
		if stop := u.obstruction(m, u.manner(m)); stop != nil {
			f.note("drain."+m.Name(), "node "+m.Name()+" could not be drained", stop.Detail)
		}
	}
	for _, pool := range u.Pools {
		if !u.FollowsVersion(pool) {
			continue
		}
		if images, indirect := u.cloud.Owner(new(u.Entry(pool))).(provider.Images); indirect {
			if missing := images.Missing(u.Snapshot, pool, target); missing != "" {
				f.note("image."+pool.Name, "group "+pool.Name+" has no image for "+world.MinorVersion(target), "publish "+missing)
			}
		}
	}
}

// findRemoved takes the APIs that something calls, and the way to make that record end.
func (u *Stage) findRemoved(f findings, apis []world.DeprecatedAPI, seen, clears string) {
	for _, api := range apis {
		if api.RemovedIn <= world.MinorOf(u.servers.oldest) || api.RemovedIn > world.MinorOf(u.target) {
			continue
		}
		what := fmt.Sprintf("%s removes this API, and %s", world.MinorVersion(api.RemovedIn), seen)
		if len(api.Callers) > 0 {
			what += " from " + report.Some(api.Callers)
		}
		f.note(api.Name, what, "move its callers to a version that stays ("+clears+")")
	}
}

// judge puts the findings that are not waived in the plan, and returns the outcome of a step that has any.
func (u *Stage) judge(f findings) *report.Outcome {
	var open, waived []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if slices.Contains(u.settings.Waive, name) {
			waived = append(waived, name)
			continue
		}
		open = append(open, name)
		u.wants.Add(change(report.Object{Kind: "finding", Name: name}, f[name].what).With(report.Block("%s; or add %s to spec.kubernetes.waive", f[name].cure, name)))
	}
	if len(waived) > 0 {
		u.wants.Note("waived for Kubernetes %s: %s", u.target, strings.Join(waived, ", "))
	}
	if len(open) == 0 {
		return nil
	}
	return new(report.Block("%s in the way: %s", report.Plural(len(open), "finding"), report.Some(open)))
}

// nodesUnread is the wait for what findInNodes looks at.
func (u *Stage) nodesUnread() *report.Outcome {
	if slices.ContainsFunc(u.Machines, func(m *snapshot.Machine) bool { return m.Class == snapshot.Unread }) {
		return new(u.Reading("the cloud"))
	}
	return u.WorkloadsUnread()
}
