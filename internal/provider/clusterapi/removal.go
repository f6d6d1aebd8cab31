package clusterapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/provider/controller"
	"github.com/nodetide/nodetide/spec"
)

// Cluster API has no call that removes one Machine and shrinks. A lower size makes it pick, and with two MachineSets it
// picks from the older whatever is annotated. So a removal takes these steps, each of which is safe to stop at:
//
//  1. Put our hook on the Machine, with the size to come. From here on it counts as leaving, and the group as smaller.
//  2. Delete it. The hook keeps it in its MachineSet's count, so it gets no successor.
//  3. Once Cluster API has seen that, lower its MachineSet, unless the MachineDeployment would raise that again.
//  4. Lower the MachineDeployment.
//  5. Once its MachineSets have followed, take the hook off.
//
// A Machine that is to have a successor skips the third and the fourth.

type step func(context.Context) error

func (g *group) terminate(ctx context.Context, o op.Terminate) error {
	m := g.where(func(m *machine) bool { return m.InstanceID(spec.ProviderClusterAPI) == o.Instance })[0]
	var removal state.Removal
	switch {
	case g.paused():
		return op.Reject(fmt.Errorf("MachineDeployment %s or its Cluster is paused", g.deployment.Name))
	case o.Shrink && g.staying() > g.goal():
		return op.Stale("MachineDeployment %s is about to delete a Machine by itself", g.deployment.Name)
	case o.Shrink:
		removal.Replicas = new(g.goal() - 1)
	}
	// Our drain is over. Cluster API's own has no time limit, and would wait for ever on what we have given up on a dead node.
	return g.annotate(m, op.MapEdit{
		state.RemovalHook: new(string(state.Encode(removal))),
		"machine.cluster.x-k8s.io/exclude-node-draining":               new("true"),
		"machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach": new("true"),
	})(ctx)
}

// goal is the size once the removals under way are over. If someone has raised it meanwhile, theirs stands.
func (g *group) goal() int {
	goal := g.replicas()
	for _, m := range g.where((*machine).held) {
		removal, _ := m.removal()
		goal = min(goal, *cmp.Or(removal.Replicas, &goal))
	}
	if g.staying() > goal {
		return g.replicas()
	}
	return goal
}

// nextStep returns the write that is due, or nil if there is none or Cluster API is awaited.
func (g *group) nextStep() (what string, write step) {
	held := g.where((*machine).held)
	for _, m := range held {
		if removal, _ := m.removal(); !m.Deleting() {
			return "delete Machine " + m.Name, g.delete(m)
		} else if removal.Replicas == nil {
			return "release Machine " + m.Name, g.release(m)
		}
	}
	if len(held) == 0 || slices.ContainsFunc(held, func(m *machine) bool { return m.Status.Phase != "Deleting" }) {
		return "", nil
	}
	goal, total, observed := g.goal(), 0, true
	for _, set := range g.sets {
		kept := len(slices.DeleteFunc(slices.Clone(g.machines[set]), (*machine).leaving))
		if g.waitsForUs() && goal < g.replicas() && slices.ContainsFunc(g.machines[set], (*machine).held) && kept < set.Spec.Replicas {
			return fmt.Sprintf("leave %d replicas in MachineSet %s", kept, set.Name), func(ctx context.Context) error {
				return controller.Patch(ctx, g.api, path(set.Namespace, "machinesets", set.Name), &set.Object, nil, replicasPatch{&kept})
			}
		}
		total, observed = total+set.Spec.Replicas, observed && set.Status.ObservedGeneration >= set.Generation
	}
	d := g.deployment
	switch {
	case !observed, g.waitsForUs() && total > goal:
		return "", nil
	case goal < g.replicas():
		return fmt.Sprintf("leave %d replicas", goal), func(ctx context.Context) error { return g.setSize(ctx, nil, &goal, "") }
	case d.Spec.Replicas > goal || d.Status.ObservedGeneration < d.Generation || (total > goal && g.staying() <= goal):
		return "", nil
	}
	return "release Machine " + held[0].Name, g.release(held[0])
}

func (g *group) release(m *machine) step { return g.annotate(m, op.MapEdit{state.RemovalHook: nil}) }

func (g *group) annotate(m *machine, annotations op.MapEdit) step {
	return func(ctx context.Context) error {
		return controller.Patch(ctx, g.api, path(m.Namespace, "machines", m.Name), &m.Object, annotations, nil)
	}
}

func (g *group) delete(m *machine) step {
	return func(ctx context.Context) error {
		return g.api.Delete(ctx, path(m.Namespace, "machines", m.Name), string(m.UID))
	}
}
