package state

import (
	"time"

	"github.com/nodetide/nodetide/spec"
)

// Latency is what a LatencyProfile has changed, from its first change until everything is put back.
type Latency struct {
	// Found is kubeadm's stored configuration as we found it. FoundOn holds the nodes that differed from that, by name.
	Found   Tuning            `json:"found,omitzero"`
	FoundOn map[string]Tuning `json:"foundOn,omitempty"`
	// Unread names the nodes that were down then, and have not been seen since.
	Unread []string `json:"unread,omitempty"`
	// Settled is where the last hop ended.
	Settled Timings `json:"settled,omitzero"`
	Hop     *Hop    `json:"hop,omitempty"`
	// Withdrawn is the control node that is out of our balancers while its API server restarts.
	Withdrawn string `json:"withdrawn,omitempty"`
	// Stamped holds the tolerations that pods have been given by default, which are the only ones that we patch.
	Stamped []Tolerations `json:"stamped,omitempty"`
	// Patched is set once running pods have been, so that they are patched back.
	Patched bool    `json:"patched,omitempty"`
	Waiting Waiting `json:"waiting,omitzero"`
	// On those platforms, one of these is set.
	Managed   *ManagedLatency   `json:"eks,omitempty"`
	OpenShift *OpenShiftLatency `json:"openShift,omitempty"`
}

// ManagedLatency goes with a Settled that holds what a managed control plane allows of the profile.
type ManagedLatency struct {
	Profile spec.Profile `json:"profile"`
	// Since is when the tolerations last changed. Pods from before then count as running ones.
	Since time.Time `json:"since,omitzero"`
	// Tuned holds, by NodeGroup, the timings that all of its nodes were last seen to have.
	Tuned map[string]KubeletTuning `json:"tuned,omitempty"`
}

// OpenShiftLatency holds the profile that we found, which is empty until our first change.
type OpenShiftLatency struct {
	Found spec.Profile `json:"found,omitempty"`
}

// Hop is one change of timings that has begun.
type Hop struct {
	From  Timings   `json:"from"`
	To    Timings   `json:"to"`
	Began time.Time `json:"began"`
}

// Timings are effective values. A zero Status or Lease leaves each kubelet with what we found there.
type Timings struct {
	Status spec.Duration `json:"status,omitzero"`
	Lease  spec.Duration `json:"lease,omitzero"`
	Grace  spec.Duration `json:"grace"`
	Tolerations
}

// Tolerations are how long a pod stays on a node that is not ready, and on one that is unreachable.
type Tolerations struct {
	NotReady    spec.Duration `json:"notReady"`
	Unreachable spec.Duration `json:"unreachable"`
}

// Tuning holds settings exactly as they are written. An empty one is not set.
type Tuning struct {
	Kubelet KubeletTuning `json:"kubelet,omitzero"`
	// Grace is the controller manager's node-monitor-grace-period.
	Grace string `json:"grace,omitempty"`
	// These are the API server's default-not-ready- and default-unreachable-toleration-seconds.
	NotReadySeconds    string `json:"notReadySeconds,omitempty"`
	UnreachableSeconds string `json:"unreachableSeconds,omitempty"`
}

// KubeletTuning is nodeStatusUpdateFrequency, nodeStatusReportFrequency and nodeLeaseDurationSeconds.
type KubeletTuning struct {
	UpdateFrequency string `json:"updateFrequency,omitempty"`
	ReportFrequency string `json:"reportFrequency,omitempty"`
	LeaseSeconds    string `json:"leaseSeconds,omitempty"`
}
