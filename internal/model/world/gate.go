package world

import (
	"encoding/json"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/spec"
)

// GateKey changes with a gate's question and its limits, so that no answer is taken for that of another.
func GateKey(gate *spec.HealthGate) string {
	question, _ := json.Marshal(spec.HealthGateSpec{Prometheus: gate.Spec.Prometheus, Alerts: gate.Spec.Alerts, Job: gate.Spec.Job}) // Manifests always marshal.
	return gate.Metadata.Name + "/" + state.Digest(string(question))
}
