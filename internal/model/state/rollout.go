package state

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// Rollout is a group's move to a target, until its new nodes have all proved healthy.
type Rollout struct {
	Target string `json:"target"`
	// ID tells this attempt from any other at the same target, and Cause is what started it.
	ID    string       `json:"id,omitempty"`
	Cause report.Cause `json:"cause,omitempty"`
	// Launching is since when some machine has been awaited.
	Launching time.Time `json:"launching,omitzero"`
	// Loaded is set once the node whose pods the canaries took is gone, and Relapses counts how often those pods fell during the soak.
	Loaded   bool `json:"loaded,omitempty"`
	Relapses int  `json:"relapses,omitempty"`
	// Healthy is since when enough canaries have been healthy under load.
	Healthy time.Time `json:"healthy,omitzero"`
	// Gates holds the keys of the HealthGates that passed before one of its drains.
	Gates []string `json:"gates,omitempty"`
	// Proven is set once they have held for the soak time.
	Proven bool     `json:"proven,omitempty"`
	Failed *Failure `json:"failed,omitempty"`
}

// Failure is why a target is not tried again.
type Failure struct {
	Target string    `json:"target"`
	At     time.Time `json:"at"`
	Why    string    `json:"why"`
}

// Handover is a roll that we have asked another controller to perform.
type Handover struct {
	Target string `json:"target"`
	// Serial numbers the attempts for good, so that each has a name of its own; Failures counts those at this target.
	Serial   int `json:"serial"`
	Failures int `json:"failures,omitempty"`
	// Started is zero between attempts.
	Started time.Time `json:"started,omitzero"`
	// Before is the newest update of a managed group from before this attempt.
	Before string `json:"before,omitempty"`
	// Current is this attempt's custom resource, and Seen is set once that was observed.
	Current ObjectRef `json:"current,omitzero"`
	Seen    bool      `json:"seen,omitempty"`
	// StatusPath is where in it the outcome is.
	StatusPath string `json:"statusPath,omitempty"`
	// Earlier lists those of earlier attempts that still exist.
	Earlier []ObjectRef `json:"earlier,omitempty"`
	// Shelved is since when one of those has been in the way.
	Shelved   time.Time `json:"shelved,omitzero"`
	Succeeded time.Time `json:"succeeded,omitzero"`
	Failed    *Failure  `json:"failed,omitempty"`
}

// ObjectRef names a Kubernetes object of any kind.
type ObjectRef struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

func (r ObjectRef) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Interruption is what notices have foretold for one instance.
type Interruption struct {
	At   time.Time `json:"at"`
	Kind string    `json:"kind"`
	// Hooks are the lifecycle hooks to complete once it is drained.
	Hooks []string `json:"hooks,omitempty"`
}

// Shelve ends the current attempt.
func (h *Handover) Shelve() {
	if h.Current != (ObjectRef{}) {
		h.Earlier = append(h.Earlier, h.Current)
	}
	h.Current, h.Seen, h.Started = ObjectRef{}, false, time.Time{}
}

// Digest is short enough to read, and long enough that two of a group's templates never share one.
func Digest(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// ID tells the attempt that is to come from any other.
func (h *Handover) ID() string { return Digest(fmt.Sprint(h.Target, h.Serial)) }
