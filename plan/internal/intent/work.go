package intent

import (
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// Work is what is to be done on drained nodes: a Maintenance of the source's, or a new kubelet on the terms of one.
type Work struct {
	*spec.Maintenance
	Kubelet *Kubelet
}

// Kubelet is the upgrade of kubelets in place.
type Kubelet struct {
	// Step has no Action. Each of the Maintenance's scripts names one.
	Step op.UpgradeStep
	// Covers tells the machines that are upgraded in this way, and Due those of them that are yet to be.
	Covers, Due func(*snapshot.Machine) bool
	// Hold keeps any more from starting.
	Hold *report.Outcome
}

// Title names it in messages.
func (w *Work) Title() string {
	if w.Kubelet != nil {
		return "kubelet " + w.Kubelet.Step.Version
	}
	return "Maintenance " + w.Metadata.Name
}
