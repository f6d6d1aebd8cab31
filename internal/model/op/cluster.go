package op

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/world"
)

// ClusterOp is a call to the Kubernetes API.
type ClusterOp interface {
	Op
	OnCluster()
}

// NodeTarget is the target of every op that writes a Node.
func NodeTarget(node string) string { return "node/" + node }

// PatchNode edits a Node in one write. It is stale unless the Node is still at Version.
type PatchNode struct {
	Name    string
	Version string
	// Summary says what the edit amounts to, such as "cordon".
	Summary string

	Cordoned         *bool
	Labels           MapEdit
	Annotations      MapEdit
	AddTaints        []world.Taint
	RemoveTaints     []string
	AddFinalizers    []string
	RemoveFinalizers []string
}

func (PatchNode) OnCluster()       {}
func (o PatchNode) Target() string { return NodeTarget(o.Name) }
func (o PatchNode) String() string { return "patch node " + o.Name + " (" + o.Summary + ")" }

// MapEdit sets keys of a map, and removes those whose value is nil.
type MapEdit map[string]*string

// Apply returns a copy of m with the edit made.
func (e MapEdit) Apply(m map[string]string) map[string]string {
	edited := make(map[string]string, len(m)+len(e))
	maps.Copy(edited, m)
	for key, value := range e {
		if value == nil {
			delete(edited, key)
		} else {
			edited[key] = *value
		}
	}
	return edited
}

// Finalizers returns a node's finalizers as the patch leaves them.
func (o PatchNode) Finalizers(current []string) []string {
	kept := slices.DeleteFunc(slices.Clone(current), func(f string) bool {
		return slices.Contains(o.RemoveFinalizers, f) || slices.Contains(o.AddFinalizers, f)
	})
	return append(kept, o.AddFinalizers...)
}

// DeleteNode deletes the Node with that UID. It is done if there is none.
type DeleteNode struct {
	Name string
	UID  string
}

func (DeleteNode) OnCluster()       {}
func (o DeleteNode) Target() string { return NodeTarget(o.Name) }
func (o DeleteNode) String() string { return "delete node " + o.Name }

// Evict asks the Eviction API to remove the pod with that UID. It is done if there is none.
type Evict struct {
	Pod  world.PodRef
	UID  string
	Node string
}

func (Evict) OnCluster()       {}
func (o Evict) Target() string { return "pod/" + o.Pod.String() }
func (o Evict) String() string { return "evict pod " + o.Pod.String() }

// SignalEviction asks for an eviction that is bound to be refused, since some operators act on the request. It is done either way.
type SignalEviction struct{ Evict }

func (o SignalEviction) String() string { return "ask for the eviction of pod " + o.Pod.String() }

// SetReleased takes the pod with that UID out of its ReplicaSet, which then makes another while this one
// goes on serving, or puts it back. It is done if there is no such pod.
type SetReleased struct {
	Pod      world.PodRef
	UID      string
	Released bool
}

func (SetReleased) OnCluster()       {}
func (o SetReleased) Target() string { return "pod/" + o.Pod.String() }
func (o SetReleased) String() string {
	if o.Released {
		return "release pod " + o.Pod.String() + " from its ReplicaSet"
	}
	return "return pod " + o.Pod.String() + " to its ReplicaSet"
}

// DeletePod deletes the pod with that UID, with its own grace period, past any PodDisruptionBudget.
type DeletePod struct {
	Pod  world.PodRef
	UID  string
	Node string
}

func (DeletePod) OnCluster()       {}
func (o DeletePod) Target() string { return "pod/" + o.Pod.String() }
func (o DeletePod) String() string { return "delete pod " + o.Pod.String() }

// ConfirmDrained is a precondition for the ops after it. It reads past every cache, and is stale
// unless the node is cordoned or gone and every workload pod on it is terminating or excepted.
type ConfirmDrained struct {
	Node string
	// Except holds the UIDs of the pods that may go with the machine.
	Except []string
}

func (ConfirmDrained) OnCluster()       {}
func (o ConfirmDrained) Target() string { return "drained/" + o.Node }
func (o ConfirmDrained) String() string { return "confirm that node " + o.Node + " is drained" }

// ConfirmUnready is a precondition for the ops after it. It reads past every cache, and is stale
// if the node is Ready.
type ConfirmUnready struct {
	Node string
}

func (ConfirmUnready) OnCluster()       {}
func (o ConfirmUnready) Target() string { return "drained/" + o.Node }
func (o ConfirmUnready) String() string { return "confirm that node " + o.Node + " is not Ready" }
