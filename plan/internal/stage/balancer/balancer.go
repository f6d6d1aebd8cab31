// Package balancer is the load balancer stage: balancers whose targets follow the nodes, and the API endpoint.
package balancer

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

type stage struct {
	*snapshot.Snapshot
	wants *intent.Wants
	// balancers holds those of the source, and then those that only the inventory has.
	balancers []*balancer
}

// balancer is one entry of the inventory, in this pass.
type balancer struct {
	*state.Balancer
	// spec is nil once the manifest is gone.
	spec *spec.LoadBalancerSpec
	// roles is what it must serve: the manifest's, and an API role that clients still use.
	roles []role
	// fronts holds the addresses that clients may still use on it. Until they have left, nothing that
	// serves those is taken away and, if its manifest is gone, it is not touched at all.
	fronts []state.Front
	// doubt is why its targets are not known. It is then left as it is.
	doubt *report.Outcome
	cause report.Cause

	// The rest is filled in by its provider.
	// address is the host that clients use, and is empty while it is not known.
	address string
	// lacks is what it still needs in order to serve its roles under its address, or empty.
	lacks string
	// differs is set while it has any change.
	differs bool
	// unsteady is set while it may send to an API server that is withdrawn, or not yet to one that is back.
	unsteady bool
	// outcomes are those of its changes.
	outcomes []report.Outcome
}

// Plan keeps the balancers and the endpoint. It must follow the stages that retire machines, and precede the fleet.
func Plan(s *snapshot.Snapshot, wants *intent.Wants) {
	b := &stage{Snapshot: s, wants: wants}
	b.resolve()
	b.judgeRemoved()
	b.keepNginx()
	b.keepNLBs()
	b.keepNames()
	b.judgeAPITargets()
	b.keepEndpoint()
	b.anchorNginxHosts()
	b.runPlaybooks()
	for _, lb := range b.balancers {
		if lb.spec != nil && !lb.differs && lb.lacks == "" && !b.moving(lb) {
			holds := b.Record.Endpoint != nil && b.Record.Endpoint.Settled.Balancer == lb.Key()
			lb.Matched, lb.Plain = digest(lb.spec), !holds && (lb.Plain || apiRole(lb.spec) == nil)
		}
	}
}

func (b *stage) resolve() {
	for i := range b.Source.LoadBalancers {
		manifest := &b.Source.LoadBalancers[i]
		entry := &state.Balancer{Name: manifest.Metadata.Name, Provider: manifest.Spec.Provider}
		if stored := b.Record.Balancers[entry.Key()]; stored != nil {
			entry = stored
		}
		entry.Delete, entry.Deleting = manifest.Spec.DeletionPolicy == spec.DeletionDelete, false
		b.Record.Balancers[entry.Key()] = entry
		lb := &balancer{Balancer: entry, spec: &manifest.Spec, cause: report.ByCommit, address: canonical(manifest.Spec.Address)}
		if entry.Matched == digest(lb.spec) {
			lb.cause = report.ByDrift
		}
		b.balancers = append(b.balancers, lb)
	}
	for _, key := range slices.Sorted(maps.Keys(b.Record.Balancers)) {
		if b.find(key) == nil {
			b.balancers = append(b.balancers, &balancer{Balancer: b.Record.Balancers[key], cause: report.ByCommit})
		}
	}
	for _, front := range b.frontsInUse() {
		if lb := b.find(front.Balancer); lb != nil {
			lb.fronts = append(lb.fronts, front)
		}
	}
	for _, lb := range b.balancers {
		if lb.spec != nil {
			b.resolveRoles(lb)
		}
	}
}

func (b *stage) find(key string) *balancer {
	for _, lb := range b.balancers {
		if lb.Key() == key {
			return lb
		}
	}
	return nil
}

// judgeRemoved decides, for each balancer whose manifest is gone, whether it is released or Deleting.
// A provider takes a Deleting balancer apart, and then calls forget.
func (b *stage) judgeRemoved() {
	var going []*balancer
	for _, lb := range b.balancers {
		switch {
		case lb.spec != nil || len(lb.fronts) > 0:
		case lb.Delete && b.handsOver(lb):
			lb.Deleting = false
		case lb.Delete && !b.World.Operator.Dismantle:
			going = append(going, lb)
		default:
			lb.Deleting = false
			b.forget(lb, "its manifest is gone, and it stays as it is")
		}
	}
	inventory := len(b.balancers) + len(b.Record.Owned)
	for _, lb := range going {
		if lb.Deleting = lb.Deleting || 2*len(going) <= inventory || b.World.Operator.MassDelete; !lb.Deleting {
			b.add(lb, lb.deletion().With(report.Refuse("this would delete %d of the %d groups and balancers that nodetide owns; if that is meant, pass --allow-mass-delete",
				len(going), inventory)))
		}
	}
}

func (b *stage) forget(lb *balancer, why string) {
	b.add(lb, lb.change("release", report.Update, why).With(report.Do("drop it from the inventory")))
	delete(b.Record.Balancers, lb.Key())
}

func (lb *balancer) deletion() intent.Change {
	return lb.change("delete", report.Remove, "its manifest is gone, and had deletionPolicy: delete")
}

func (lb *balancer) change(topic string, action report.Action, why string) intent.Change {
	return intent.NewChange(report.LoadBalancer, topic, action, report.Object{Kind: "balancer", Name: lb.Key()}, lb.cause, why)
}

// add puts a change of a balancer in the plan.
func (b *stage) add(lb *balancer, change intent.Change) {
	lb.differs, lb.outcomes = true, append(lb.outcomes, change.Outcome)
	b.wants.Add(change)
}

// awaitBalancer is a wait for a balancer's changes. It shares their deadline, and is blocked when one of them is.
func (b *stage) awaitBalancer(lb *balancer, what string) *report.Outcome {
	var last report.Outcome
	for _, outcome := range lb.outcomes {
		if outcome.State != report.Ready && outcome.State != report.Waiting {
			return new(report.Block("waiting for %s: %s", what, outcome.Detail))
		}
		if outcome.Until.After(last.Until) || (outcome.Awaits == report.Resume && last.Until.IsZero()) {
			last = outcome
		}
	}
	return new(b.AwaitBehind(what, last))
}

func apiRole(manifest *spec.LoadBalancerSpec) *spec.Role {
	if at := slices.IndexFunc(manifest.Roles, func(r spec.Role) bool { return r.APIServer }); at >= 0 {
		return &manifest.Roles[at]
	}
	return nil
}

func digest(manifest *spec.LoadBalancerSpec) string {
	text, _ := json.Marshal(manifest) // Manifest values always marshal.
	return fmt.Sprintf("%.6x", sha256.Sum256(text))
}

func list(items []string) string { return strings.Join(items, ", ") }
