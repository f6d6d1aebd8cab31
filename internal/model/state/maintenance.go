package state

import "time"

// Work is the maintenance of one drained node. The machine itself knows which scripts have run.
type Work struct {
	// Attempt is a part of each script's ID, so that it runs once.
	Attempt string `json:"attempt"`
	// Tasks holds, by the name of each Maintenance, a digest of what that does to the machine.
	Tasks map[string]string `json:"tasks,omitempty"`
	// Requested means that someone asked for the reboot.
	Requested bool   `json:"requested,omitempty"`
	Why       string `json:"why"`
	// Unready is how many of the node's own pods were not Ready before.
	Unready int     `json:"unready,omitempty"`
	Reboot  Reboot  `json:"reboot,omitzero"`
	Waiting Waiting `json:"waiting,omitzero"`
	// Failure has a digest of the manifests for its Target.
	Failure *Failure `json:"failure,omitempty"`
	// StillDue means that the failure is that the work changed nothing.
	StillDue bool `json:"stillDue,omitempty"`
}

// Reboot is stored before it is asked for.
type Reboot struct {
	Node string `json:"node"`
	// From is the boot ID that is to change.
	From    string    `json:"from"`
	Asked   time.Time `json:"asked"`
	ByCloud bool      `json:"byCloud,omitempty"`
	// Renewal is that of the node's Lease when the new boot ID was first seen, and Done is when that was renewed and its pods were back.
	Renewal string    `json:"renewal,omitempty"`
	Done    time.Time `json:"done,omitzero"`
}

// Pending reports whether the machine may be going down, or has yet to come back.
func (r *Reboot) Pending() bool { return !r.Asked.IsZero() && r.Done.IsZero() }

// Canaries is how far a Maintenance is proven, for as long as any node is due for it.
type Canaries struct {
	// Target is a digest of its work.
	Target string `json:"target"`
	// Nodes holds the UIDs of those that have been through it, and Healthy since when they all serve.
	Nodes   []string  `json:"nodes,omitempty"`
	Healthy time.Time `json:"healthy,omitzero"`
	Proven  bool      `json:"proven,omitempty"`
}

// Repair is what reboots have been tried on one node.
type Repair struct {
	// Reboot is the one under way.
	Reboot  Reboot  `json:"reboot,omitzero"`
	Waiting Waiting `json:"waiting,omitzero"`
	// Earlier holds the times of those that helped, within the last day.
	Earlier []time.Time `json:"earlier,omitempty"`
	// Failure is why no other is tried while the node stays unwell.
	Failure *Failure `json:"failure,omitempty"`
}

// RebootRequest asks for one node to be rebooted. It is fulfilled once that has another boot ID.
type RebootRequest struct {
	RetireRequest
	BootID string `json:"bootID"`
}

// HasReturned reports whether the node of a request was drained for it, and has been uncordoned.
func (r Record) HasReturned(request RetireRequest) bool {
	at, found := r.Returned[request.NodeUID]
	return found && at.Equal(request.At)
}

// NodeLease is where a kubelet's heartbeat shows.
func NodeLease(node string) ObjectRef {
	return ObjectRef{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: "kube-node-lease", Name: node}
}
