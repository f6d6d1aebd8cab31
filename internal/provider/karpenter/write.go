package karpenter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/controller"
)

func (g *group) Do(ctx context.Context, o op.GroupOp) error {
	switch o := o.(type) {
	case op.Resize:
		return g.resize(ctx, o)
	case op.LaunchFor:
		return g.launch(ctx, g.claim(o.Instance), o.Zone, quantities(o.Requests), o.Token)
	case op.Terminate:
		return g.terminate(ctx, o)
	case op.FinishRemoval:
		if _, step := g.nextStep(); step != nil {
			return step(ctx)
		}
		return nil
	case op.MarkGroup:
		return g.patch(ctx, controller.Mark(o), poolPatch{})
	}
	return controller.Unsupported(o)
}

type poolPatch struct {
	Replicas *int `json:"replicas,omitempty"`
	// Limits points to nil in order to remove them all.
	Limits *op.MapEdit `json:"limits,omitempty"`
}

func (g *group) patch(ctx context.Context, annotations op.MapEdit, spec poolPatch) error {
	return controller.Patch(ctx, g.api, nodePoolsPath+"/"+g.pool.Name, &g.pool.Object, annotations, spec)
}

// setHold gives the pool those limits and that hold, in one write.
func (g *group) setHold(ctx context.Context, hold *state.Hold, limits map[string]string, replicas *int) error {
	mark := op.MapEdit{state.HoldAnnotation: nil}
	if hold != nil {
		mark[state.HoldAnnotation] = new(string(state.Encode(*hold)))
	}
	var edit op.MapEdit
	if len(limits) > 0 {
		edit = op.MapEdit{}
		for name := range g.pool.Spec.Limits {
			edit[name] = nil
		}
		for name, limit := range limits {
			edit[name] = &limit
		}
	}
	return g.patch(ctx, mark, poolPatch{Replicas: replicas, Limits: &edit})
}

// stopped reports whether the pool's limits are those under which it launches nothing.
func (g *group) stopped() bool {
	cpu, limited := g.pool.Spec.Limits["cpu"]
	return limited && cpu.IsZero()
}

func (g *group) resize(ctx context.Context, o op.Resize) error {
	staying := g.staying()
	switch {
	case o.To.Desired < min(o.From.Desired, len(staying)):
		return op.Reject(errors.New("a lower size would have Karpenter pick a node to delete"))
	case g.static() && g.hold != nil:
		return op.Stale("NodePool %s is still shrinking", g.pool.Name)
	case g.static():
		return g.patch(ctx, controller.Receipt(state.ReceiptAnnotation, o.Token), poolPatch{Replicas: &o.To.Desired})
	case o.To.Max == o.From.Max:
	case o.To.Max == world.NoMax:
		return g.setHold(ctx, nil, g.ownLimits(), nil)
	default:
		// The other limits stay, so that whatever applies them has nothing to put back.
		own := g.ownLimits()
		return g.setHold(ctx, &state.Hold{Size: o.To.Max, Limits: own}, op.MapEdit{"cpu": new("0")}.Apply(own), nil)
	}
	// With no machine to stand in for, a new one is like any that is there.
	like := &nodeClaim{}
	if len(staying) > 0 {
		like = staying[0]
	}
	for n := o.From.Desired; n < o.To.Desired; n++ {
		if err := g.launch(ctx, like, "", like.Spec.Resources.Requests, fmt.Sprint(g.pool.ResourceVersion, like.UID, n)); err != nil {
			return err
		}
	}
	return nil
}

// A static pool launches a successor as soon as a NodeClaim is deleted, and picks its own to delete when replicas is lowered.
// So a removal first limits its nodes to the size to come, then deletes, and then lowers replicas as it lifts the limit.

func (g *group) terminate(ctx context.Context, o op.Terminate) error {
	c := g.claim(o.Instance)
	if !g.static() || !o.Shrink {
		return g.delete(c)(ctx)
	}
	hold := state.Hold{Size: o.Size.Desired - 1, Limits: g.ownLimits(), Leaving: []string{string(c.UID)}}
	if g.hold != nil {
		hold.Leaving = append(hold.Leaving, g.hold.Leaving...)
	}
	return g.setHold(ctx, &hold, map[string]string{"nodes": strconv.Itoa(hold.Size)}, nil)
}

type step func(context.Context) error

// nextStep returns the write that is due, or nil if there is none or Karpenter is awaited.
func (g *group) nextStep() (what string, write step) {
	for _, c := range g.claims {
		if c.marked() && !c.Deleting() {
			return "delete NodeClaim " + c.Name, g.delete(c)
		}
	}
	if g.hold == nil || !g.static() {
		return "", nil
	}
	seen := func(c metav1.Condition) bool { return c.ObservedGeneration >= g.pool.Generation }
	awaited := false
	for _, c := range g.claims {
		switch {
		case !slices.Contains(g.hold.Leaving, string(c.UID)):
		case !c.Deleting() && slices.ContainsFunc(g.pool.Status.Conditions, seen):
			return "delete NodeClaim " + c.Name, g.delete(c)
		case !slices.ContainsFunc(c.Status.Conditions, func(c metav1.Condition) bool { return c.Type == "Drained" || c.Type == "InstanceTerminating" }):
			awaited = true
		}
	}
	if awaited {
		return "", nil
	}
	// If someone has lifted the limit, and the pool has grown, a lower size would cost one of its nodes.
	replicas := min(*g.pool.Spec.Replicas, max(g.hold.Size, len(g.staying())))
	return fmt.Sprintf("leave %d replicas", replicas), func(ctx context.Context) error { return g.setHold(ctx, nil, g.hold.Limits, &replicas) }
}

// delete first marks the NodeClaim, so that any later writer sees its removal through. The same write ends the time of Karpenter's
// own drain, which follows ours and would wait for ever on what we have given up on a dead node.
func (g *group) delete(c *nodeClaim) step {
	return func(ctx context.Context) error {
		path := nodeClaimsPath + "/" + c.Name
		if !c.marked() {
			marks := op.MapEdit{
				state.RemovalAnnotation:                        new(string(state.Encode(state.Removal{}))),
				"karpenter.sh/nodeclaim-termination-timestamp": new(g.now().UTC().Format(time.RFC3339)),
			}
			if err := controller.Patch(ctx, g.api, path, &c.Object, marks, nil); err != nil {
				return err
			}
		}
		return g.api.Delete(ctx, path, string(c.UID))
	}
}

func (c *nodeClaim) marked() bool {
	_, err := state.Decode[state.Removal]([]byte(c.Annotations[state.RemovalAnnotation]))
	return err == nil
}
