package reconcile

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// gateView asks Prometheus beside the passes. Nothing of it is stored, so a new writer counts its passes afresh.
type gateView struct {
	config *Config

	mu       sync.Mutex
	readings map[string][]report.GateReading
	asking   map[string]bool
}

// queried returns the gates that Prometheus answers, by their keys.
func (v *gateView) queried(source *spec.Source) (keys []string, gates []*spec.HealthGateSpec) {
	for i := range source.HealthGates {
		if gate := &source.HealthGates[i]; gate.Spec.Job == nil && v.config.AskPrometheus != nil {
			keys, gates = append(keys, world.GateKey(gate)), append(gates, &gate.Spec)
		}
	}
	return keys, gates
}

func (v *gateView) facts() map[string][]report.GateReading {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.readings)
}

// poll starts the readings that are due. It returns when the next one is, and whether the facts had one of every gate.
func (v *gateView) poll(ctx context.Context, source *spec.Source, facts map[string][]report.GateReading, now time.Time) (next time.Time, answered bool) {
	keys, gates := v.queried(source)
	var start []func()
	answered = true
	v.mu.Lock()
	maps.DeleteFunc(v.readings, func(key string, _ []report.GateReading) bool { return !slices.Contains(keys, key) })
	for i, key := range keys {
		var due time.Time
		if readings := v.readings[key]; len(readings) > 0 {
			due = readings[len(readings)-1].At.Add(gates[i].Interval.Std())
		}
		answered = answered && len(facts[key]) > 0
		if now.Before(due) {
			next = earliest(next, due)
		} else if !v.asking[key] {
			v.asking[key] = true
			start = append(start, func() { v.read(ctx, key, gates[i]); v.config.Wake() })
		}
	}
	v.mu.Unlock()
	for _, read := range start {
		v.config.Spawn(read)
	}
	return next, answered
}

func (v *gateView) read(ctx context.Context, key string, gate *spec.HealthGateSpec) {
	began := v.config.Now()
	reading := v.config.AskPrometheus(ctx, gate)
	reading.At = began.UTC()
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.asking, key)
	v.readings[key] = report.AddReading(v.readings[key], reading)
}

// readAll reads every gate now.
func (v *gateView) readAll(ctx context.Context, source *spec.Source) {
	var reads sync.WaitGroup
	keys, gates := v.queried(source)
	for i, key := range keys {
		reads.Go(func() { v.read(ctx, key, gates[i]) })
	}
	reads.Wait()
}
