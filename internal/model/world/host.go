package world

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
)

// HostRef says how to reach a machine.
type HostRef = state.HostRef

// Address is where a server listens.
type Address = state.Address

// HostWant says what is to be read on a machine.
type HostWant struct {
	Nginx        bool
	Kubeadm      bool
	Tuning       bool
	Maintenance  bool
	ControlPlane bool
	// Upgrade takes some seconds. What the folder Patches accounts for is no edit by hand.
	Upgrade bool
	Patches string
	// Files are paths to look for. They need Maintenance.
	Files []string
	// Probes are API addresses to try from there.
	Probes []Address
}

// Covers reports whether an answer to w also answers other.
func (w HostWant) Covers(other HostWant) bool {
	return (w.Nginx || !other.Nginx) && (w.Kubeadm || !other.Kubeadm) && (w.Tuning || !other.Tuning) && (w.Maintenance || !other.Maintenance) &&
		(w.ControlPlane || !other.ControlPlane) && (!other.Upgrade || (w.Upgrade && w.Patches == other.Patches)) &&
		!slices.ContainsFunc(other.Files, func(file string) bool { return !slices.Contains(w.Files, file) }) &&
		!slices.ContainsFunc(other.Probes, func(probe Address) bool { return !slices.Contains(w.Probes, probe) })
}

// With returns what the two want together.
func (w HostWant) With(other HostWant) HostWant {
	w.Nginx, w.Kubeadm, w.Tuning = w.Nginx || other.Nginx, w.Kubeadm || other.Kubeadm, w.Tuning || other.Tuning
	w.ControlPlane, w.Upgrade, w.Patches = w.ControlPlane || other.ControlPlane, w.Upgrade || other.Upgrade, cmp.Or(w.Patches, other.Patches)
	w.Maintenance, w.Files, w.Probes = w.Maintenance || other.Maintenance, union(w.Files, other.Files), union(w.Probes, other.Probes)
	return w
}

func union[T comparable](items, more []T) []T {
	for _, item := range more {
		if !slices.Contains(items, item) {
			items = append(slices.Clip(items), item)
		}
	}
	return items
}

// HostAsk is what a plan needs of one machine.
type HostAsk struct {
	Host HostRef
	HostWant
	// After rules out facts that were read before then.
	After time.Time
	// Awaited means that work waits for the facts to change.
	Awaited bool
}

// Host is one reading of a machine.
type Host struct {
	Read Read
	// Want is what was asked, and ReadAt when the reading began.
	Want   HostWant
	ReadAt time.Time
	// Busy means that an edit of ours is under way there, or has ended since the reading.
	Busy bool
	// Failure is the latest edit, if that failed its check and was put back.
	Failure *HostFailure

	Nginx        Nginx
	Kubeadm      KubeadmHost
	Tuning       HostTuning
	Probes       map[Address]Reach
	Maintenance  HostMaintenance
	ControlPlane HostControlPlane
	Upgrade      HostUpgrade
}

// Answers reports whether the reading, or its failure, is an answer to ask.
func (h *Host) Answers(ask HostAsk) bool {
	return h != nil && h.Want.Covers(ask.HostWant) && !h.ReadAt.Before(ask.After)
}

// HostFailure is an edit that was put back.
type HostFailure struct {
	// Edit is the op's ID.
	Edit string
	// Age is how long before the reading it ended, since the machine's clock may be wrong.
	Age     time.Duration
	Message string
}

// Nginx is the state of nginx on a machine.
type Nginx struct {
	Installed bool
	// Serving means that it runs, that its main configuration includes Files, and that it has loaded them as they are.
	Serving bool
	// Files holds our stream configurations, by the name that op.SetNginx gave them.
	Files map[string]NginxFile
}

// NginxFile sums up one balancer's stream configuration.
type NginxFile struct {
	// Digest is the SHA-256 of its content, in hexadecimal.
	Digest string
	// Ports are written as "443/tcp". Targets are the IP addresses of the servers that are not marked down. Both are sorted sets.
	Ports   []string
	Targets []string
}

// The kubeconfigs that kubeadm writes.
const (
	AdminConf             = "admin.conf"
	SuperAdminConf        = "super-admin.conf"
	KubeletConf           = "kubelet.conf"
	BootstrapKubeletConf  = "bootstrap-kubelet.conf"
	ControllerManagerConf = "controller-manager.conf"
	SchedulerConf         = "scheduler.conf"
)

// KubeadmHost is what kubeadm left on a node.
type KubeadmHost struct {
	// Kubeconfigs holds the server of each kubeconfig that exists, by file name.
	Kubeconfigs map[string]Address
	// APIServer is nil on a machine with no static pod for one.
	APIServer *APIServer
}

// APIServer is a control node's own API server.
type APIServer struct {
	// Address is its advertised address and secure port.
	Address Address
	// Ready means that it passes its own /readyz.
	Ready bool
	// Names are the lower-case host names and IP addresses in the certificate that it serves or, if it is down, in the file.
	Names []string
	// CanIssue means that the CA's key, and the tools to use it, are on the machine.
	CanIssue bool
	// TokenIssuers are its --service-account-issuer values.
	TokenIssuers []string
}

// Reach is how far a connection to an API address gets.
type Reach int

const (
	// Unresolved names have no address.
	Unresolved Reach = iota
	// Closed addresses refuse, time out, or complete no TLS handshake.
	Closed
	// Stranger addresses answer with a certificate of another CA.
	Stranger
	// Open addresses answer with a certificate of the cluster's CA that lacks the name.
	Open
	// Verified addresses answer with one that has it.
	Verified
)
