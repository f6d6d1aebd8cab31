package intent

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// Wants is what one stage asks for in one pass, or several together.
type Wants struct {
	Changes []Change
	Notes   []string
	// Retire is in the order of claims on the budget.
	Retire    []Retire
	Paces     map[*snapshot.Pool]*Pace
	Bounds    map[*snapshot.Pool]Bounds
	Handovers []Handover
	// Keep holds why each of some machines must not be drained for now, as an address of the API.
	Keep map[*snapshot.Machine]*report.Outcome
	// Holds keep the pods on a cordoned machine for a while, if its drain may wait.
	Holds map[*snapshot.Machine]*report.Outcome
	// InBalancer names a balancer, other than through the cloud's instance targets, that may still send a machine traffic.
	InBalancer map[*snapshot.Machine]string
	// Rolls holds those that other controllers do at our request.
	Rolls      map[*snapshot.Pool]Roll
	Conditions map[*snapshot.Pool][]report.Condition
	Rollouts   map[*snapshot.Pool]*report.RolloutProgress
	Maintained map[*snapshot.Pool]*report.MaintenanceProgress

	// Output is that of the first script that has failed.
	Output *op.KeepOutput
	// These are for the forecast. Delegated holds the machines that another controller is to replace,
	// and NewGroups the first size of each group that is yet to be made.
	Delegated []Retire
	NewGroups map[*snapshot.Pool]int
	// Later holds the drains that will be asked for once the steps before them are done.
	Later []Retire
}

// Roll is another controller's replacing of a pool's machines. What is zero is as the cloud shows it.
type Roll struct {
	By     string
	AtOnce int
}

// NewWants returns Wants that ask for nothing.
func NewWants() *Wants {
	return &Wants{
		Paces: map[*snapshot.Pool]*Pace{}, Bounds: map[*snapshot.Pool]Bounds{}, Rolls: map[*snapshot.Pool]Roll{},
		Keep: map[*snapshot.Machine]*report.Outcome{}, Holds: map[*snapshot.Machine]*report.Outcome{}, InBalancer: map[*snapshot.Machine]string{},
		Conditions: map[*snapshot.Pool][]report.Condition{}, Rollouts: map[*snapshot.Pool]*report.RolloutProgress{}, NewGroups: map[*snapshot.Pool]int{},
		Maintained: map[*snapshot.Pool]*report.MaintenanceProgress{},
	}
}

// Merge adds what a later stage wants. The earlier has its way with a size and a machine to keep, and the later with a pace.
func (w *Wants) Merge(later *Wants) {
	w.Changes, w.Notes = append(w.Changes, later.Changes...), append(w.Notes, later.Notes...)
	w.Retire, w.Delegated = append(w.Retire, later.Retire...), append(w.Delegated, later.Delegated...)
	w.Handovers, w.Output = append(w.Handovers, later.Handovers...), cmp.Or(w.Output, later.Output)
	for pool, bounds := range later.Bounds {
		w.Bound(pool, bounds)
	}
	for pool, pace := range later.Paces {
		earlier := w.Pace(pool)
		*earlier = Pace{Veto: cmp.Or(pace.Veto, earlier.Veto), Freeze: cmp.Or(pace.Freeze, earlier.Freeze), Trial: cmp.Or(pace.Trial, earlier.Trial)}
	}
	for m, why := range later.Keep {
		w.Keep[m] = cmp.Or(w.Keep[m], why)
	}
	w.Later = append(w.Later, later.Later...)
	maps.Copy(w.Holds, later.Holds)
	maps.Copy(w.InBalancer, later.InBalancer)
	maps.Copy(w.Rolls, later.Rolls)
	maps.Copy(w.Conditions, later.Conditions)
	maps.Copy(w.Rollouts, later.Rollouts)
	maps.Copy(w.Maintained, later.Maintained)
	maps.Copy(w.NewGroups, later.NewGroups)
}

// Add puts a change in the plan as it is.
func (w *Wants) Add(change Change) { w.Changes = append(w.Changes, change) }

// Note adds a remark to the plan.
func (w *Wants) Note(format string, args ...any) {
	w.Notes = append(w.Notes, fmt.Sprintf(format, args...))
}

// Pace returns the limits on replacing a pool's machines, for a stage to tighten.
func (w *Wants) Pace(pool *snapshot.Pool) *Pace {
	if w.Paces[pool] == nil {
		w.Paces[pool] = &Pace{}
	}
	return w.Paces[pool]
}

// Bound asks for a pool's size. The first to ask has its way.
func (w *Wants) Bound(pool *snapshot.Pool, bounds Bounds) {
	if _, taken := w.Bounds[pool]; !taken {
		w.Bounds[pool] = bounds
	}
}

// RolledBy names whoever else is replacing a pool's machines, if anyone is.
func (w *Wants) RolledBy(pool *snapshot.Pool) string {
	if pool == nil {
		return ""
	}
	return cmp.Or(w.Rolls[pool].By, pool.RolledBy)
}

// RolledAtOnce is how many of them they take out at a time, or zero if that is not known.
func (w *Wants) RolledAtOnce(pool *snapshot.Pool) int {
	return cmp.Or(w.Rolls[pool].AtOnce, pool.RolledAtOnce)
}
