package upgrade

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// certificateWarning is how long before its end a certificate is named in the plan.
const certificateWarning = 30 * 24 * time.Hour

// endOfLife is from https://kubernetes.io/releases/, by minor version.
var endOfLife = map[int]string{32: "2026-02-28", 33: "2026-06-28", 34: "2026-10-27", 35: "2027-02-28", 36: "2027-06-28", 37: "2027-10-28"}

// kubeadm is a control plane of static pods.
type kubeadm struct {
	*Stage
	stored *world.Kubeadm
	// control holds every control node. Its Host is nil or unknown for one that has not been read.
	control []procedure.Member
}

func readKubeadm(u *Stage) (platform, servers) {
	k := &kubeadm{Stage: u, stored: &u.World.Cluster.Extras.Kubeadm}
	upgrade := u.Record.Upgrade()
	var all servers
	for _, m := range u.ControlNodes() {
		want := world.HostWant{ControlPlane: true, Maintenance: upgrade.To != ""}
		node := procedure.Member{Machine: m, Host: u.Host(world.HostAsk{Host: m.HostRef(), HostWant: want, Awaited: upgrade.Active || upgrade.Node != ""})}
		k.control = append(k.control, node)
		if unknown := k.unread(node); unknown != nil {
			all.unknown = cmp.Or(all.unknown, unknown)
			continue
		}
		runs := node.Host.ControlPlane.Version
		if all.oldest == "" || older(runs, all.oldest) {
			all.oldest = runs
		}
		if older(all.newest, runs) {
			all.newest = runs
		}
	}
	if len(k.control) == 0 {
		all.unknown = new(report.Block("the cluster has no control-plane node"))
	}
	if all.unknown != nil {
		all.oldest, all.newest = "", ""
	}
	return k, all
}

// unread returns why a control node's version is not known, or nil.
func (k *kubeadm) unread(node procedure.Member) *report.Outcome {
	switch host := node.Host; {
	case host == nil:
		return new(k.ReadingHost(node.Name()))
	case !host.Read.Known() && !k.Claimed(node.Machine):
		return new(report.Block("host %s cannot be seen: %s", node.Name(), host.Read.Problem))
	case host.ControlPlane.Version == "":
		k.AwaitHost(node.HostRef())
		return new(k.ExpectWithin("the API server of "+node.Name()+" to answer", ailmentTime, "check its etcd and API server pods"))
	}
	return nil
}

func (k *kubeadm) support() world.Support {
	ends, _ := time.Parse(time.DateOnly, endOfLife[world.MinorOf(k.record.ControlPlane)]) // One that is not listed has none.
	return world.Support{Ends: ends}
}

func (k *kubeadm) ailment() string { return k.ailmentBesides(nil) }

func (k *kubeadm) ailmentBesides(excused *snapshot.Machine) string {
	for _, node := range k.control {
		if node.Machine != excused && (!procedure.Seen(node.Host) || !node.Host.ControlPlane.Ready || !node.Ready()) {
			k.AwaitHost(node.HostRef())
			return "control node " + node.Name() + " and its API server to be ready"
		}
	}
	etcd := k.Etcd(time.Time{})
	if etcd.Unknown != nil {
		return "etcd's members to be listed"
	}
	for _, member := range etcd.Members {
		if !member.Votes() && (excused == nil || member.Machine != excused) {
			k.AwaitEtcd()
			return "etcd member " + member.String() + " to be a healthy voter"
		}
	}
	return ""
}

// warnOfCertificates names the first of each control node's to end.
func (k *kubeadm) warnOfCertificates() {
	for _, node := range k.control {
		if !procedure.Seen(node.Host) {
			continue
		}
		expiries := node.Host.ControlPlane.Expiries
		ending := slices.DeleteFunc(slices.Sorted(maps.Keys(expiries)), func(file string) bool { return !k.Reached(expiries[file].Add(-certificateWarning)) })
		if len(ending) == 0 {
			continue
		}
		first := slices.MinFunc(ending, func(x, y string) int { return expiries[x].Compare(expiries[y]) })
		k.wants.Note("certificates on %s expire from %s on (%s); an upgrade or `kubeadm certs renew all` renews all but a CA's",
			node.Name(), expiries[first].Format(time.DateOnly), report.Some(ending))
	}
}

// step returns one of our own scripts.
func (u *Stage) step(action op.UpgradeAction, version string) op.UpgradeStep {
	return op.UpgradeStep{Action: action, Version: version, Install: u.settings.InstallScript(), Patches: u.settings.Patches}
}

func (u *Stage) noScripts() *report.Outcome {
	if u.settings.InstallScript() == "" || u.World.Operator.Scripts {
		return nil
	}
	return new(report.Refuse("spec.kubernetes.install.script: %s", procedure.NoScripts))
}

// otherEdits returns the wait for a latency profile or a move of the endpoint, which change the files that kubeadm writes.
func (u *Stage) otherEdits() *report.Outcome {
	switch r := &u.Record; {
	case r.Latency != nil && r.Latency.Hop != nil:
		return new(u.AwaitBehind("the latency profile to be applied", report.Outcome{}))
	case r.Endpoint != nil && r.Endpoint.Move != nil:
		return new(u.AwaitBehind("the API endpoint to move", report.Outcome{}))
	}
	return nil
}
