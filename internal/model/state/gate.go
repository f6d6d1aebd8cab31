package state

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
)

// GateJobs is what the Jobs of one HealthGate have answered since the last drain.
type GateJobs struct {
	// Running is stored before it is created.
	Running  ObjectRef            `json:"running,omitzero"`
	Started  time.Time            `json:"started,omitzero"`
	Readings []report.GateReading `json:"readings,omitempty"`
}
