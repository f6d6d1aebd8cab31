package state

// The annotations by which a write that takes several steps is seen through, whoever made the first.
const (
	// RemovalHook holds a Machine of Cluster API until its MachineDeployment has shrunk. Its value is a Removal.
	RemovalHook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/nodetide"
	// RemovalAnnotation is on a NodeClaim that has been drained and is to be deleted. Its value is a Removal.
	RemovalAnnotation = "nodetide.dev/removal"
	// HoldAnnotation is on a NodePool while its limits are ours. Its value is a Hold.
	HoldAnnotation = "nodetide.dev/hold"
	// ReceiptAnnotation is written with a raise of replicas, and stays until the surge is over. Its value is a Receipt.
	ReceiptAnnotation = "nodetide.dev/receipt"
)

// Receipt shows a later writer that a raise was made, whatever others have done to the size since.
type Receipt struct {
	// Token is the digest of the raise's.
	Token string `json:"token"`
}

// Removal says what a group shrinks to as a machine leaves it.
type Removal struct {
	// Replicas is nil if the group is to launch another.
	Replicas *int `json:"replicas,omitempty"`
}

// Hold keeps a NodePool from launching: for a night or, if it is static, while some of its machines leave.
type Hold struct {
	// Size is how many machines it may have meanwhile.
	Size int `json:"size"`
	// Leaving holds the UIDs of the NodeClaims that a static one shrinks by.
	Leaving []string `json:"leaving,omitempty"`
	// Limits are its own, to be put back.
	Limits map[string]string `json:"limits,omitempty"`
}
