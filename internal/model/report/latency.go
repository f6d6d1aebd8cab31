package report

// LatencyState is how far a latency profile is in force.
type LatencyState string

// The states of a latency profile.
const (
	LatencyProgressing LatencyState = "progressing"
	LatencyComplete    LatencyState = "complete"
	LatencyDegraded    LatencyState = "degraded"
)

// LatencyStatus is the one status of the latency profile.
type LatencyStatus struct {
	// Profile is the source's, and is empty while what we found is being put back.
	Profile string       `json:"profile"`
	State   LatencyState `json:"state"`
	Reason  string       `json:"reason,omitempty"`
}
