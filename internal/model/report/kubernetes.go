package report

import (
	"fmt"
	"time"
)

// Kubernetes is the cluster's version, and how long that is supported.
type Kubernetes struct {
	// ControlPlane is the version of the oldest API server, Nodes the one that nodes may run, and Target the source's.
	ControlPlane string `json:"controlPlane"`
	Nodes        string `json:"nodes"`
	Target       string `json:"target"`
	// SupportEnds is zero if it is not known.
	SupportEnds time.Time `json:"supportEnds,omitzero"`
	// ExtendedSupportEnds is when the cloud upgrades the cluster by itself. Until then it costs ExtendedSupportPerHour more, in US dollars.
	ExtendedSupportEnds    time.Time `json:"extendedSupportEnds,omitzero"`
	ExtendedSupportPerHour float64   `json:"extendedSupportPerHour,omitempty"`
	// Snapshot is where the latest one of etcd is, as NODE:FILE.
	Snapshot string `json:"snapshot,omitempty"`
}

// Describe says it in a line.
func (k *Kubernetes) Describe(now time.Time) string {
	const hoursInAYear = 365 * 24
	text := k.ControlPlane
	if k.Target != k.ControlPlane {
		text += ", to become " + k.Target
	} else if k.Nodes != k.ControlPlane {
		text += ", with nodes held at " + k.Nodes
	}
	switch ends := k.SupportEnds.Format(time.DateOnly); {
	case k.SupportEnds.IsZero():
		text += "; when its support ends is not known"
	case k.SupportEnds.After(now):
		text += "; its support ends on " + ends
	default:
		text += "; its support ended on " + ends
	}
	if !k.ExtendedSupportEnds.IsZero() {
		text += fmt.Sprintf("; extended support until %s costs $%.2f more an hour, or $%.0f a year",
			k.ExtendedSupportEnds.Format(time.DateOnly), k.ExtendedSupportPerHour, k.ExtendedSupportPerHour*hoursInAYear)
	}
	if k.Snapshot != "" {
		text += "; etcd's last snapshot is " + k.Snapshot
	}
	return text
}
