package upgrade

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/traffic"
)

const (
	// scriptTime allows for kubeadm's five minutes for each of four static pods, and for putting them back.
	scriptTime = 30 * time.Minute
	// controlNodeTime is about how long one takes.
	controlNodeTime = 4 * time.Minute
	// checksLast is how long after its checks, and its window, an upgrade may first change a node.
	checksLast     = time.Hour
	snapshotFolder = "/var/lib/nodetide/etcd/"
	// The names of the runs on a machine. No Maintenance can have a capital.
	fetchRun, snapshotRun, controlRun = "Kubernetes.fetch", "Kubernetes.snapshot", "Kubernetes.control-plane"
)

func (k *kubeadm) plan(api traffic.API) {
	k.warnOfCertificates()
	if k.target == "" && k.record == nil {
		return
	}
	c, waiting := k.controlPlaneChange(), &state.Waiting{}
	if k.record != nil && k.record.Upgrade != nil {
		waiting = &k.record.Upgrade.Waiting
	}
	gap := k.nextStep(api)
	if gap == nil {
		return
	}
	c = procedure.Advance(k.Snapshot, c, gap, waiting)
	c.Fields = report.Differ(c.Fields, "install.script", "", k.settings.InstallScript())
	if k.record != nil && k.record.Upgrade != nil {
		up := k.record.Upgrade
		if k.servers.unknown == nil || !c.Outcome.UnderWay() || up.Node != "" {
			up.Active = c.Outcome.UnderWay() || (up.Node != "" && k.busy())
		}
		if k.wants.Output != nil {
			c.Trouble = report.RolloutHalted
		}
		for _, node := range k.control {
			if up.Active {
				k.wants.Keep[node.Machine] = k.Upgrading()
			}
		}
	}
	if k.servers.unknown == nil && k.refusal() == nil && !api.Balanced {
		c.Fields = report.Differ(c.Fields, "API", "up", "each server restarts in turn, without being taken out of what fronts it")
	}
	k.add(c, time.Duration(max(1, len(k.control)))*controlNodeTime)
}

func (k *kubeadm) busy() bool {
	return slices.ContainsFunc(k.control, func(node procedure.Member) bool { return node.Host != nil && node.Host.Busy })
}

// nextStep returns nil where the control plane is at the target.
func (k *kubeadm) nextStep(api traffic.API) *procedure.Gap {
	if up := k.Record.Upgrade(); up.Node != "" {
		return k.takeTurn(k.record.Upgrade, api)
	}
	if k.servers.unknown != nil {
		return procedure.Hold(*k.servers.unknown)
	}
	r := k.record
	// Until an API server has changed, an upgrade that must wait is begun again, with new checks and a new snapshot.
	if up := r.Upgrade; up != nil && (up.To != k.target || (!up.Changed && !k.busy() && (k.ResumedAfter(nil, up.Began) || k.hindrance() != nil))) {
		return k.drop(up)
	}
	if refusal := k.refusal(); refusal != nil {
		return procedure.Hold(*refusal)
	}
	if r.Upgrade != nil {
		return k.carryOn(r.Upgrade, api)
	}
	if k.servers.oldest == k.target && k.servers.newest == k.target && !k.storesAnother() {
		return nil
	}
	if hold := k.check(); hold != nil {
		return procedure.Hold(*hold)
	}
	return procedure.Hold(report.Do("fetch the packages, and take a snapshot of etcd")).Then(func() { r.Upgrade = &state.Upgrade{To: k.target, Began: k.Now} })
}

func (k *kubeadm) drop(up *state.Upgrade) *procedure.Gap {
	k.record.Upgrade = nil
	return procedure.Hold(report.Do("drop the upgrade to " + up.To))
}

func (k *kubeadm) lapsed(up *state.Upgrade) bool {
	return !up.Changed && k.Now.Sub(up.Began) > checksLast
}

// configUnread holds every run of kubeadm, since kubeadm-config tells which command is due.
func (k *kubeadm) configUnread() *procedure.Gap {
	if k.stored.Read.Known() {
		return nil
	}
	return procedure.Await("kubeadm-config to be read", cmp.Or(k.stored.Read.Problem, "see whether it exists"))
}

// storesAnother reports whether kubeadm-config has yet to be given the target, which only `kubeadm upgrade apply` does.
func (k *kubeadm) storesAnother() bool { return k.stored.Version != "" && k.stored.Version != k.target }

func (k *kubeadm) runID(up *state.Upgrade) string {
	return state.Digest(fmt.Sprintf("%s %q", up.Began.Format(time.RFC3339Nano), k.step("", up.To)))
}

func (k *kubeadm) run(up *state.Upgrade, node procedure.Member, name string, step op.UpgradeStep) (gap *procedure.Gap, failed bool) {
	gap, failure := procedure.Run(k.Snapshot, k.wants, node, op.RunScript{Name: name, ID: k.runID(up), Own: step, Limit: scriptTime})
	if failure != "" {
		return procedure.Block("on %s, %s; %s shows its last lines; %s", node.Name(), failure, op.ShowOutput, procedure.Cure), true
	}
	return gap, false
}

func (k *kubeadm) runKubeadm(up *state.Upgrade, node procedure.Member) (gap *procedure.Gap, failed bool) {
	action := op.UpgradeNext
	if k.storesAnother() {
		action = op.UpgradeFirst
	}
	return k.run(up, node, controlRun, k.step(action, up.To))
}

// carryOn is for an upgrade in which it is no node's turn.
func (k *kubeadm) carryOn(up *state.Upgrade, api traffic.API) *procedure.Gap {
	for _, node := range k.control {
		if gap, _ := k.run(up, node, fetchRun, k.step(op.Fetch, up.To)); gap != nil {
			return gap.Unless(k.hindrance())
		}
	}
	if unread := k.configUnread(); unread != nil {
		return unread
	}
	next, stop := k.nextNode(up)
	if stop != nil {
		return stop
	}
	if next == nil {
		return procedure.Hold(report.Do("begin the soak")).Then(func() { k.record.Upgrade = nil })
	}
	if hold := k.hindrance(); hold != nil {
		return procedure.Hold(*hold)
	}
	if ailment := cmp.Or(k.ailment(), api.Unsteady); ailment != "" {
		return procedure.Await(ailment, "no control node is upgraded until all are well").Within(ailmentTime)
	}
	if k.lapsed(up) {
		return k.drop(up)
	}
	if gap := k.saveEtcd(up); gap != nil {
		return gap
	}
	return procedure.Hold(report.Do("take " + next.Name() + " out of the balancers, and upgrade it")).Then(func() { up.Node, up.Withdrawn = next.Name(), api.Balanced })
}

// nextNode returns nil once all are done. One on which kubeadm has not ended well goes first, and stops the rest.
func (k *kubeadm) nextNode(up *state.Upgrade) (next *procedure.Member, stop *procedure.Gap) {
	for i, node := range k.control {
		gap, failed := k.runKubeadm(up, node)
		switch runs := node.Host.ControlPlane.Version; {
		case failed:
			return nil, gap
		case gap == nil && runs != up.To && k.ResumedAfter(nil, up.Began):
			return nil, k.drop(up)
		case gap == nil && runs != up.To:
			return nil, procedure.Block("kubeadm has upgraded %s, and its API server still runs %s; see whether a patch pins its image, and run `nodetide resume`", node.Name(), runs)
		case gap != nil && node.Host.Maintenance.Runs[controlRun].ID == k.runID(up):
			return &k.control[i], nil
		case next == nil && runs != up.To:
			next = &k.control[i]
		}
	}
	if next == nil && !up.Changed && k.storesAnother() {
		next = &k.control[0]
	}
	return next, nil
}

func (k *kubeadm) saveEtcd(up *state.Upgrade) *procedure.Gap {
	at := slices.IndexFunc(k.control, func(node procedure.Member) bool { return node.Host.ControlPlane.Etcd.Read.Known() })
	// Once a newer minor version has written to etcd, only the snapshot from before leads back.
	kept := world.MinorOf(k.servers.oldest) != world.MinorOf(k.servers.newest) && strings.HasSuffix(k.record.Snapshot, "-"+k.servers.oldest+".db")
	if up.Saved || kept || at < 0 {
		return nil
	}
	step := k.step(op.SaveEtcd, up.To)
	step.File = snapshotFolder + up.Began.Format("20060102T150405Z") + "-" + k.servers.oldest + ".db"
	gap, _ := k.run(up, k.control[at], snapshotRun, step)
	if gap == nil {
		up.Saved, k.record.Snapshot = true, k.control[at].Name()+":"+step.File
	}
	return gap
}

// takeTurn keeps a node out of the balancers until kubeadm has ended there and its API server is ready, whatever the source says by then.
func (k *kubeadm) takeTurn(up *state.Upgrade, api traffic.API) *procedure.Gap {
	back := procedure.Hold(report.Do("put " + up.Node + " back in the balancers")).Then(func() { up.Node, up.Withdrawn = "", false })
	at := slices.IndexFunc(k.control, func(node procedure.Member) bool { return node.Name() == up.Node })
	if at < 0 {
		return back
	}
	node := k.control[at]
	if !procedure.Seen(node.Host) {
		return procedure.Await("host "+node.Name()+" to answer", "check the machine")
	}
	gap, failed := k.runKubeadm(up, node)
	ready := node.Host.ControlPlane.Ready
	switch {
	case node.Host.Busy:
		return procedure.Await("kubeadm on "+node.Name(), "check the machine").Within(scriptTime + procedure.KillTime)
	case failed && !ready:
		return gap
	case gap != nil && !failed && up.To == k.target && k.hindrance() == nil && !k.lapsed(up):
		// Where its own API server is down already, another attempt may be the cure.
		ailment := k.ailmentBesides(node.Machine)
		if ready {
			ailment = cmp.Or(k.ailment(), api.Unsteady)
		}
		if ailment != "" {
			return procedure.Await(ailment, "no control node is upgraded until all are well").Within(ailmentTime)
		}
		return cmp.Or(k.configUnread(), gap.Then(func() { up.Changed = true }))
	case !ready:
		return procedure.Await("the API server of "+node.Name()+" to be ready", "check its etcd and API server pods")
	}
	return back
}
