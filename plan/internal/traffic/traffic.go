// Package traffic is the load balancers of one pass, with their roles and targets. Each kind of balancer plans with it.
package traffic

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/intent"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
	"github.com/nodetide/nodetide/spec"
)

// Set is the balancers of one pass.
type Set struct {
	*snapshot.Snapshot
	// Earlier is what the stages before this one want.
	Earlier, Wants *intent.Wants
	// Balancers holds those of the source, and then those that only the inventory has.
	Balancers []*Balancer
}

// Balancer is one entry of the inventory, in this pass.
type Balancer struct {
	*state.Balancer
	// Spec is nil once the manifest is gone.
	Spec *spec.LoadBalancerSpec
	// Roles is what it must serve: the manifest's, and an API role that clients still use.
	Roles []Role
	// Fronts holds the addresses that clients may still use on it. Until they have left, nothing that
	// serves those is taken away and, if its manifest is gone, it is not touched at all.
	Fronts []state.Front
	// Doubt is why its targets are not known. It is then left as it is.
	Doubt *report.Outcome
	Cause report.Cause

	// The rest is filled in by its provider.
	// Address is the host that clients use, and is empty while it is not known.
	Address string
	// Lacks is what it still needs in order to serve its roles under its address, or empty.
	Lacks string
	// Differs is set while it has any change.
	Differs bool
	// Unsteady is set while it may send to an API server that is withdrawn, or not yet to one that is back.
	Unsteady bool
	// Outcomes are those of its changes.
	Outcomes []report.Outcome
}

// NewSet brings the inventory up to date with the source.
func NewSet(s *snapshot.Snapshot, earlier *intent.Wants) *Set {
	b := &Set{Snapshot: s, Earlier: earlier, Wants: intent.NewWants()}
	b.resolve()
	return b
}

func (b *Set) resolve() {
	for i := range b.Source.LoadBalancers {
		manifest := &b.Source.LoadBalancers[i]
		entry := &state.Balancer{Name: manifest.Metadata.Name, Provider: manifest.Spec.Provider}
		if stored := b.Record.Balancers[entry.Key()]; stored != nil {
			entry = stored
		}
		entry.Delete, entry.Deleting = manifest.Spec.DeletionPolicy == spec.DeletionDelete, false
		b.Record.Balancers[entry.Key()] = entry
		lb := &Balancer{Balancer: entry, Spec: &manifest.Spec, Cause: report.ByCommit, Address: Canonical(manifest.Spec.Address)}
		if entry.Matched == Digest(lb.Spec) {
			lb.Cause = report.ByDrift
		}
		b.Balancers = append(b.Balancers, lb)
	}
	for _, key := range slices.Sorted(maps.Keys(b.Record.Balancers)) {
		if b.Find(key) == nil {
			b.Balancers = append(b.Balancers, &Balancer{Balancer: b.Record.Balancers[key], Cause: report.ByCommit})
		}
	}
	for _, front := range b.FrontsInUse() {
		if lb := b.Find(front.Balancer); lb != nil {
			lb.Fronts = append(lb.Fronts, front)
		}
	}
	for _, lb := range b.Balancers {
		if lb.Spec != nil {
			b.resolveRoles(lb)
		}
	}
}

func (b *Set) Find(key string) *Balancer {
	for _, lb := range b.Balancers {
		if lb.Key() == key {
			return lb
		}
	}
	return nil
}

func (b *Set) Forget(lb *Balancer, why string) {
	b.Add(lb, lb.Change("release", report.Update, why).With(report.Do("drop it from the inventory")))
	delete(b.Record.Balancers, lb.Key())
}

func (lb *Balancer) Deletion() intent.Change {
	return lb.Change(report.TopicDelete, report.Remove, "its manifest is gone, and had deletionPolicy: delete")
}

func (lb *Balancer) Change(topic report.Topic, action report.Action, why string) intent.Change {
	return intent.NewChange(report.LoadBalancer, topic, action, report.Object{Kind: "balancer", Name: lb.Key()}, lb.Cause, why)
}

// Add puts a change of a balancer in the plan.
func (b *Set) Add(lb *Balancer, change intent.Change) {
	lb.Differs, lb.Outcomes = true, append(lb.Outcomes, change.Outcome)
	b.Wants.Add(change)
}

// AwaitBalancer is a wait for a balancer's changes. It shares their deadline, and is blocked when one of them is.
func (b *Set) AwaitBalancer(lb *Balancer, what string) *report.Outcome {
	var last report.Outcome
	for _, outcome := range lb.Outcomes {
		if outcome.State != report.Ready && outcome.State != report.Waiting {
			return new(report.Block("waiting for %s: %s", what, outcome.Detail))
		}
		if outcome.Until.After(last.Until) || (outcome.Awaits == report.Resume && last.Until.IsZero()) {
			last = outcome
		}
	}
	return new(b.AwaitBehind(what, last))
}

func APIRole(manifest *spec.LoadBalancerSpec) *spec.Role {
	if at := slices.IndexFunc(manifest.Roles, func(r spec.Role) bool { return r.APIServer }); at >= 0 {
		return &manifest.Roles[at]
	}
	return nil
}

func Digest(manifest *spec.LoadBalancerSpec) string {
	text, _ := json.Marshal(manifest) // Manifest values always marshal.
	return fmt.Sprintf("%.6x", sha256.Sum256(text))
}

func List(items []string) string { return strings.Join(items, ", ") }
