package world

import (
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

// TolerationPolicyName is that of our MutatingAdmissionPolicy, and of its binding.
const TolerationPolicyName = "nodetide-tolerations"

// TolerationPolicy is what stands under TolerationPolicyName.
type TolerationPolicy struct {
	Read Read
	// Served is false on a cluster that has no MutatingAdmissionPolicy.
	Served bool
	// Ours means that the policy or the binding exists with our label, and Foreign that either does without.
	Ours, Foreign bool
	// Gives is nil unless both are exactly as op.SetTolerationPolicy writes them.
	Gives *state.Tolerations
}

// OpenShift is the cluster's Node configuration, and how far its operators have followed that.
type OpenShift struct {
	Read Read
	// Configurable is false on a cluster without nodes.config.openshift.io/cluster.
	Configurable bool
	// Profile is its workerLatencyProfile, which may be empty.
	Profile                      spec.Profile
	ControllerManager, APIServer OpenShiftOperator
	// Pools are sorted by name.
	Pools []MachineConfigPool
}

// OpenShiftOperator is the operator of one component of the control plane.
type OpenShiftOperator struct {
	// Complete may be left over from an earlier profile.
	Complete bool
	// Problem is why it is degraded, or has Prohibited the profile.
	Problem    string
	Prohibited bool
	// Values holds its observed configuration, and that of each revision which runs or is to.
	Values []state.Tuning
	// Partial means that a control node has no revision, or one whose configuration is not there.
	Partial bool
}

// MachineConfigPool is a set of OpenShift's nodes that share a configuration.
type MachineConfigPool struct {
	Name              string
	Machines, Updated int
	Paused            bool
	// Problem is why it is degraded.
	Problem string
	// Kubelet is nil unless the configuration that it was given is the one that it has reached, and could be read.
	Kubelet *state.KubeletTuning
}
