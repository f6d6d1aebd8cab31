package upgrade

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

const (
	// About how long one node takes, for the plan.
	replaceTime, kubeletTime = 6 * time.Minute, 3 * time.Minute
	// canaryTime is how long the first node that has a new kubelet must be back in service.
	canaryTime = 2 * time.Minute
	// ailmentTime is how long a control plane may be unwell before someone should look.
	ailmentTime = 30 * time.Minute
)

// kubeletOf returns a node's version as exactly as the target is written, or nothing if it has none.
func (u *Stage) kubeletOf(m *snapshot.Machine) string {
	switch {
	case m.Node == nil || m.Class == snapshot.Orphaned || world.MinorOf(m.Node.Kubelet) == 0:
		return ""
	case u.ControlPlane != nil:
		return world.MinorVersion(world.MinorOf(m.Node.Kubelet))
	}
	return world.ReleaseOf(m.Node.Kubelet)
}

// newestKubelet is where nodes are taken to stand when nothing is recorded, so that no template moves either way.
func (u *Stage) newestKubelet() (newest string) {
	for _, m := range u.Machines {
		switch kubelet := u.kubeletOf(m); {
		case kubelet == u.servers.oldest:
			return kubelet
		case older(newest, kubelet):
			newest = kubelet
		}
	}
	return newest
}

func older(a, b string) bool {
	x, aErr := version.ParseGeneric(a)
	y, bErr := version.ParseGeneric(b)
	return bErr == nil && (aErr != nil || x.LessThan(y))
}

// soak lets the nodes follow once the control plane has been healthy for long enough.
func (u *Stage) soak() {
	r := u.record
	switch {
	case r == nil || u.servers.unknown != nil:
		return
	case r.Nodes == r.ControlPlane || !u.steady() || (r.ControlPlane != u.target && u.NodeMinor() == world.MinorOf(r.ControlPlane)):
		r.Healthy = time.Time{}
		return
	}
	if ailment := u.platform.ailment(); ailment != "" {
		r.Healthy, u.soaking = time.Time{}, new(u.ExpectWithin(ailment, ailmentTime, "the soak begins once all is well"))
		return
	}
	r.Healthy = cmp.Or(r.Healthy, u.Now)
	if soaked := r.Healthy.Add(u.settings.Soak.Std()); !u.Reached(soaked) {
		u.soaking = new(report.Await(report.Timer, "the control plane to stay healthy at "+r.ControlPlane, soaked, "the nodes follow"))
	} else {
		u.soaking = u.rest()
	}
	if u.soaking == nil {
		r.Nodes, r.Healthy = r.ControlPlane, time.Time{}
	}
}

// inPlace leaves out the machines of a cloud group, whose successors would come with the old kubelet.
func (u *Stage) inPlace(m *snapshot.Machine) bool {
	return u.ControlPlane == nil && m.Class == snapshot.Static && m.Node != nil
}

// manner says how a machine gets a new kubelet. It is empty for one that we cannot give any.
func (u *Stage) manner(m *snapshot.Machine) intent.Manner {
	switch {
	case u.inPlace(m) && world.MinorOf(m.Node.Kubelet) <= world.MinorOf(u.target):
		return intent.InPlace
	case m.Live() && u.FollowsVersion(m.Pool):
		return intent.Replace
	}
	return ""
}

// differs reports whether a node is to get that version. An image brings whichever patch it has.
func (u *Stage) differs(m *snapshot.Machine, from string) bool {
	kubelet := u.kubeletOf(m)
	return kubelet != "" && (world.MinorOf(kubelet) != world.MinorOf(from) || (u.inPlace(m) && from == u.target && kubelet != from))
}

// Kubelets returns the work in place that is due now, or nil.
func (u *Stage) Kubelets() *intent.Work {
	if u.target == "" || u.record == nil || u.record.Nodes != u.record.ControlPlane || !u.steady() {
		return nil
	}
	due := func(m *snapshot.Machine) bool {
		return u.inPlace(m) && u.differs(m, u.record.Nodes) && world.MinorOf(m.Node.Kubelet) <= u.NodeMinor()
	}
	task := &spec.Maintenance{Spec: spec.MaintenanceSpec{
		Prepare: string(op.Fetch), Run: string(op.UpgradeKubelet), Timeout: spec.Duration(scriptTime), Canary: 1, Soak: min(u.settings.Soak, spec.Duration(canaryTime)),
	}}
	// No manifest can have a name with a capital.
	task.Metadata.Name = "Kubelet"
	atWork := func(w *state.Work) bool { return w.Tasks[task.Metadata.Name] != "" }
	if !slices.ContainsFunc(u.Machines, due) && !slices.ContainsFunc(slices.Collect(maps.Values(u.Record.Works)), atWork) {
		return nil
	}
	hold := cmp.Or(u.servers.unknown, u.noScripts(), u.rest(), u.otherEdits())
	return &intent.Work{Maintenance: task, Kubelet: &intent.Kubelet{Step: u.step("", u.record.Nodes), Covers: u.inPlace, Due: due, Hold: hold}}
}

// catchUp returns the wait for the nodes of the last upgrade, which go before the next minor version.
func (u *Stage) catchUp() *report.Outcome {
	minor := world.MinorOf(u.servers.newest)
	if world.MinorOf(u.target) <= minor {
		return nil
	}
	for _, m := range u.Machines {
		if u.manner(m) != "" && m.Ready() && u.kubeletOf(m) != "" && world.MinorOf(m.Node.Kubelet) < minor {
			what := "the nodes to reach " + world.MinorVersion(minor) + " first"
			if u.soaking != nil {
				return new(u.behind(&step{Change: change(report.Object{Kind: "soak", Name: u.record.ControlPlane}, "").With(*u.soaking)}))
			}
			return new(intent.AwaitTurn(what))
		}
	}
	return nil
}

// batch is the nodes of a group that are not at the target.
type batch struct {
	pool     *snapshot.Pool
	name     string
	manner   intent.Manner
	machines []*snapshot.Machine
}

// batches goes by owner for the nodes of other controllers, and a static node that is ahead is one by itself.
func (u *Stage) batches(include func(*snapshot.Machine) bool) (batches []*batch) {
	byName := map[string]*batch{}
	for _, m := range u.Machines {
		if m.Class == snapshot.Unread || (m.Class == snapshot.Member && !m.Live()) || !include(m) {
			continue
		}
		name := cmp.Or(m.Object().Group, m.Owner, "none")
		if u.inPlace(m) && u.manner(m) == "" {
			name = m.Name()
		}
		if byName[name] == nil {
			byName[name] = &batch{pool: m.Pool, name: name, manner: u.manner(m)}
			batches = append(batches, byName[name])
		}
		byName[name].machines = append(byName[name].machines, m)
	}
	slices.SortFunc(batches, func(x, y *batch) int { return cmp.Compare(x.name, y.name) })
	return batches
}

func (u *Stage) versionsOf(b *batch) string {
	var versions []string
	for _, m := range b.machines {
		versions = append(versions, u.kubeletOf(m))
	}
	slices.Sort(versions)
	return strings.Join(slices.Compact(versions), ", ")
}

// planNodes shows what the nodes have to come, for as long as no other stage does.
func (u *Stage) planNodes() {
	held := u.record.Nodes != u.target
	if held {
		soak := change(report.Object{Kind: "soak", Name: u.target}, "no node moves until the control plane has been healthy for "+u.settings.Soak.String())
		if u.soaking != nil && (len(u.steps) == 0 || u.record.ControlPlane != u.target) {
			soak.Object.Name, soak.Outcome = u.record.ControlPlane, *u.soaking
		}
		u.add(soak, u.settings.Soak.Std())
	}
	for _, b := range u.batches(func(m *snapshot.Machine) bool { return u.differs(m, u.target) }) {
		object := report.Object{Kind: "group", Name: b.name, Group: b.machines[0].Object().Group}
		c := change(object, "its nodes follow the control plane")
		c.Fields = report.Differ(nil, "kubelet", u.versionsOf(b), u.target)
		if b.manner == "" {
			u.wants.Add(c.With(report.Cannot("%s", u.leftToOthers(b))))
		} else if held {
			u.foretell(c, b)
		}
	}
}

func (u *Stage) foretell(c intent.Change, b *batch) {
	for _, m := range b.machines {
		request := intent.Stale(m, report.ByCommit, "Kubernetes "+u.target)
		request.Manner = b.manner
		u.wants.Later = append(u.wants.Later, request)
	}
	count := len(b.machines)
	if b.manner == intent.InPlace {
		c.Impact = report.Impact{InPlace: count, Pods: snapshot.ImpactOf(b.machines).Pods}
		u.add(c, u.rounds(b, count)*kubeletTime)
		return
	}
	c.Action, c.Impact = report.Replace, snapshot.ImpactOf(b.machines)
	rollout := b.pool.Rollout()
	u.add(c, u.rounds(b, rollout.MaxSurge.Of(count)+rollout.MaxUnavailable.Of(count))*replaceTime+rollout.Soak.Std())
}

// rounds is how many turns the nodes take at that pace: a canary, and then the rest within the budget.
func (u *Stage) rounds(b *batch, pace int) time.Duration {
	pace = max(1, min(pace, u.Source.Cluster.Spec.Disruption.MaxUnavailable.Of(len(u.Machines))))
	if b.machines[0].ControlPlane() {
		pace = 1
	}
	return time.Duration(1 + (len(b.machines)-1+pace-1)/pace)
}

func (u *Stage) leftToOthers(b *batch) string {
	switch m := b.machines[0]; {
	case m.Class == snapshot.Foreign:
		return "they are left to " + m.Owner
	case u.inPlace(m):
		return "a kubelet's minor version is never lowered; join the machine afresh"
	case b.pool != nil && b.pool.Spec != nil && b.pool.Spec.Owned():
		return "its template names its own image or version; use " + spec.VersionVariable + " in the image, or change it after the soak"
	}
	return "nodetide does not keep their template; give them a new image after the soak"
}
