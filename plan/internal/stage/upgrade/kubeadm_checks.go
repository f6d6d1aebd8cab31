package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/procedure"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

const (
	// freshFor is how old a reading may be on which an upgrade begins.
	freshFor = time.Minute
	// etcd 3.6 comes with this minor version, and may turn voters into learners unless it follows this release of 3.5.
	minorOfNewEtcd, lastOldEtcd = 34, "3.5.26"
)

// ownToNode holds the kubelet's settings that kubeadm works out anew for each node.
var ownToNode = []string{"containerRuntimeEndpoint", "resolvConf"}

// check returns what keeps an upgrade from beginning.
func (k *kubeadm) check() *report.Outcome {
	if read := k.stored.Read; !read.Known() {
		return new(report.Block("%s", cmp.Or(read.Problem, "the cluster has no kubeadm-config")))
	}
	f, etcd := findings{}, k.Etcd(time.Time{})
	nodes, reading := k.readNodes(f)
	if unread := cmp.Or(k.nodesUnread(), reading, etcd.Unknown); unread != nil {
		return unread
	}
	for _, node := range nodes {
		k.findOnNode(f, node)
	}
	k.findInEtcd(f, etcd)
	k.findInNodes(f)
	if hold := cmp.Or(k.judge(f), k.noScripts(), k.catchUp(), k.hindrance(), k.NextWindow(nil)); hold != nil {
		return hold
	}
	for _, node := range k.control {
		if k.Now.Sub(k.ReadAt(node.Host)) > freshFor && k.Host(world.HostAsk{Host: node.HostRef(), After: k.Since("the last checks")}) == nil {
			return new(k.ReadingHost(node.Name()))
		}
	}
	return nil
}

// readNodes returns those that kubeadm is to run on. One that is down is upgraded when it comes back.
func (k *kubeadm) readNodes(f findings) (nodes []procedure.Member, reading *report.Outcome) {
	for _, m := range k.Machines {
		if !m.Ready() || (!k.inPlace(m) && !slices.ContainsFunc(k.control, func(node procedure.Member) bool { return node.Machine == m })) {
			continue
		}
		switch host := k.Host(world.HostAsk{Host: m.HostRef(), HostWant: world.HostWant{Upgrade: true, Patches: k.settings.Patches}}); {
		case host == nil:
			reading = cmp.Or(reading, new(k.ReadingHost(m.Name())))
		case !host.Read.Known() || host.Upgrade.Problem != "":
			f.note("host."+m.Name(), "node "+m.Name()+" cannot be checked: "+cmp.Or(host.Read.Problem, host.Upgrade.Problem), "mend that")
		default:
			nodes = append(nodes, procedure.Member{Machine: m, Host: host})
		}
	}
	return nodes, reading
}

func (k *kubeadm) findOnNode(f findings, node procedure.Member) {
	facts := &node.Host.Upgrade
	k.findRemoved(f, facts.Deprecated, "the API server of "+node.Name()+" has had calls", "it remembers them until it restarts")
	for _, edit := range facts.Edits {
		part, flag, _ := strings.Cut(edit, ".")
		what, cure := "--"+flag+" of "+part, "make its extraArgs in kubeadm-config agree"
		if flag == "manifest" {
			what, cure = "more than flags of "+part, "see `kubeadm upgrade diff` there, and put it in kubeadm-config or in spec.kubernetes.patches"
		}
		f.note("edit."+edit, what+" was edited by hand on "+node.Name()+", which kubeadm would lose", cure)
	}
	// A kubeadm-config without a kubelet-config gives nothing to compare with.
	for _, path := range slices.Sorted(maps.Keys(facts.Kubelet)) {
		key, _, _ := strings.Cut(path, ".")
		if len(k.stored.Kubelet) > 0 && facts.Kubelet[path] != k.stored.Kubelet[path] && !slices.Contains(ownToNode, key) {
			f.note("edit.kubelet."+key, key+" of the kubelet was edited by hand on "+node.Name()+", which kubeadm would lose",
				"put it in the ConfigMap kubelet-config, or in spec.kubernetes.patches")
		}
	}
}

func (k *kubeadm) findInEtcd(f findings, etcd snapshot.Etcd) {
	if len(etcd.Members) == 0 {
		f.note("etcd.external", "etcd runs outside the cluster, so no snapshot can be taken", "take one yourself")
	}
	for _, member := range etcd.Members {
		if world.MinorOf(k.target) >= minorOfNewEtcd && world.MinorOf(k.servers.oldest) < minorOfNewEtcd && member.Version != "" && older(member.Version, lastOldEtcd) {
			f.note("etcd.version", fmt.Sprintf("etcd member %s runs %s, from which 3.6 may turn voters into learners", member, member.Version),
				"first set the image in each control node's etcd.yaml to "+lastOldEtcd+" or a later 3.5, one at a time")
		}
	}
}

// hindrance returns the other work that goes before any further control node.
func (k *kubeadm) hindrance() *report.Outcome {
	if hold := cmp.Or(k.rest(), k.otherEdits()); hold != nil {
		return hold
	}
	for _, m := range k.Machines {
		if m.ControlPlane() && k.Claimed(m) {
			return new(intent.AwaitTurn("the drain of control node " + m.Name() + " to end"))
		}
	}
	return nil
}
