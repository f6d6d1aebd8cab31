package op

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/world"
)

// HostOp is an edit on a machine. It holds a lock there, outlives our connection, and puts itself back
// unless its check passes; it is then Rejected, and shows as the machine's Failure. It may be repeated.
// Those of a Maintenance cannot be put back, and say what they do instead.
type HostOp interface {
	Op
	Machine() world.HostRef
}

// HostTarget is the target of every op on a machine.
func HostTarget(host world.HostRef) string { return "host/" + host.Key() }

// EditID is the same for two ops that make the same edit.
func EditID(o HostOp) string { return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%#v", o))) }

// OnHost is the part that host ops share.
type OnHost struct{ Host world.HostRef }

// Machine is where the op runs.
func (o OnHost) Machine() world.HostRef { return o.Host }

// Target names the machine.
func (o OnHost) Target() string { return HostTarget(o.Host) }

// Timeout is only a backstop: the transport has the source's deadline for each command.
func (OnHost) Timeout() time.Duration { return time.Hour }

// SetNginx replaces stream configurations together, installing and starting nginx if need be. Its check
// is `nginx -t`, and that nginx listens on every port after a graceful reload.
type SetNginx struct {
	OnHost
	// Files holds each balancer's configuration, under a name of letters, digits and ".-_". An empty one is removed,
	// and those not named are left as they are.
	Files map[string]string
}

func (o SetNginx) String() string {
	return fmt.Sprintf("configure nginx on %s for %s", o.Host.Name, strings.Join(slices.Sorted(maps.Keys(o.Files)), ", "))
}

// SetAPICertificate issues a control node's serving certificate anew, with the same key and its other
// names. Its check is that the API server serves it and is ready.
type SetAPICertificate struct {
	OnHost
	Add, Remove []string
}

func (o SetAPICertificate) String() string {
	return "reissue the API certificate of " + o.Host.Name + nameEdits(o.Add, o.Remove)
}

// SetKubeconfigs changes the server, and nothing else, in some of kubeadm's kubeconfigs, and restarts
// what reads them. Its check is that their credentials work there, and that what was restarted is healthy:
// for a kubelet, that it renews the Lease of the Node named Host.Name.
type SetKubeconfigs struct {
	OnHost
	Files  []string
	Server world.Address
}

func (o SetKubeconfigs) String() string {
	return fmt.Sprintf("point %s of %s at %s", strings.Join(o.Files, ", "), o.Host.Name, o.Server)
}
