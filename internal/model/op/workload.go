package op

import (
	"fmt"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Each op in this file also gives the object its Original or, with nil, takes that off.

// Scale sets the replicas of a Deployment or StatefulSet; for a CronJob, 0 suspends it and 1 resumes it.
// It is stale unless the workload is still at that UID and generation.
type Scale struct {
	Ref        state.ObjectRef
	UID        string
	Generation int64
	Replicas   int
	Original   *state.Original
	// OnlyMark means that it has those replicas already.
	OnlyMark bool
}

func (Scale) OnCluster()       {}
func (o Scale) Target() string { return ObjectTarget(o.Ref) }
func (o Scale) String() string {
	switch {
	case o.OnlyMark:
		return "update our mark on " + o.Ref.String()
	case o.Ref.Kind != "CronJob":
		return fmt.Sprintf("scale %s to %d", o.Ref, o.Replicas)
	case o.Replicas == 0:
		return "suspend " + o.Ref.String()
	}
	return "resume " + o.Ref.String()
}

// SetToleration adds a toleration of a taint's key and effect to a Deployment's pods, or removes exactly that one.
type SetToleration struct {
	Ref      state.ObjectRef
	Taint    world.Taint
	Present  bool
	Original *state.Original
}

func (SetToleration) OnCluster()       {}
func (o SetToleration) Target() string { return ObjectTarget(o.Ref) }
func (o SetToleration) String() string {
	return fmt.Sprintf("%s the toleration of %s for %s", setOrDelete(o.Present), o.Ref, o.Taint.Key)
}

// SetLimits replaces a custom resource's spec.limits with JSON or, if that is empty, removes them.
type SetLimits struct {
	Ref      state.ObjectRef
	JSON     string
	Original *state.Original
}

func (SetLimits) OnCluster()       {}
func (o SetLimits) Target() string { return ObjectTarget(o.Ref) }
func (o SetLimits) String() string { return fmt.Sprintf("set the limits of %s to %q", o.Ref, o.JSON) }
