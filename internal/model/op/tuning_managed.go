package op

import (
	"fmt"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

const tolerationPolicyTarget = "MutatingAdmissionPolicy " + world.TolerationPolicyName

// SetTolerationPolicy creates or mends our admission policy and its binding. It is stale if either is not ours.
type SetTolerationPolicy struct{ To state.Tolerations }

func (SetTolerationPolicy) OnCluster()     {}
func (SetTolerationPolicy) Target() string { return tolerationPolicyTarget }
func (SetTolerationPolicy) String() string { return "write " + tolerationPolicyTarget }

// DeleteTolerationPolicy deletes those of the two that are ours.
type DeleteTolerationPolicy struct{}

func (DeleteTolerationPolicy) OnCluster()     {}
func (DeleteTolerationPolicy) Target() string { return tolerationPolicyTarget }
func (DeleteTolerationPolicy) String() string { return "delete " + tolerationPolicyTarget }

// SetWorkerLatencyProfile changes that field of OpenShift's Node configuration, if it is still From. An empty To removes it.
type SetWorkerLatencyProfile struct{ From, To spec.Profile }

func (SetWorkerLatencyProfile) OnCluster()     {}
func (SetWorkerLatencyProfile) Target() string { return "nodes.config.openshift.io/cluster" }
func (o SetWorkerLatencyProfile) String() string {
	if o.To == "" {
		return "remove workerLatencyProfile from " + o.Target()
	}
	return fmt.Sprintf("set workerLatencyProfile %s on %s", o.To, o.Target())
}
