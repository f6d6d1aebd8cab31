package karpenter

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// group is one reading of a NodePool.
type group struct {
	driver
	pool     *nodePool
	template claimSpec
	claims   []*nodeClaim
	class    nodeClass
	classErr error
	// hold is nil unless its limits are ours.
	hold *state.Hold
}

func (g *group) static() bool { return g.pool.Spec.Replicas != nil }

func (g *group) leaving(c *nodeClaim) bool {
	return c.Deleting() || c.marked() || (g.hold != nil && slices.Contains(g.hold.Leaving, string(c.UID)))
}

func (g *group) staying() []*nodeClaim { return slices.DeleteFunc(slices.Clone(g.claims), g.leaving) }

func (g *group) claim(id string) *nodeClaim {
	if at := slices.IndexFunc(g.claims, func(c *nodeClaim) bool { return c.InstanceID(spec.ProviderKarpenter) == id }); at >= 0 {
		return g.claims[at]
	}
	return nil
}

// size counts the removals under way as done.
func (g *group) size() (world.Size, world.Sizing) {
	count := len(g.staying())
	switch {
	case g.static() && g.hold != nil:
		return world.Size{Max: world.NoMax, Desired: min(*g.pool.Spec.Replicas, g.hold.Size)}, world.Fixed
	case g.static():
		return world.Size{Max: world.NoMax, Desired: *g.pool.Spec.Replicas}, world.Fixed
	case g.hold != nil && g.stopped():
		return world.Size{Max: max(g.hold.Size, count), Desired: count}, world.OnDemand
	case g.hold != nil:
		// Someone has put the limits back. It is neither held nor free of our mark, so that either is written again.
		return world.Size{Max: world.NoMax - 1, Desired: count}, world.OnDemand
	}
	return world.Size{Max: world.NoMax, Desired: count}, world.OnDemand
}

func (g *group) Facts() (*world.Group, []*world.Instance) {
	facts := &world.Group{Name: world.Qualify(spec.ProviderKarpenter, g.pool.Name), Tags: g.pool.Marks()}
	facts.Finishing, _ = g.nextStep()
	facts.Size, facts.Sizing = g.size()
	facts.Shrinking = g.static() && g.hold != nil
	g.pool.ShowReceipt(state.ReceiptAnnotation, facts)
	if g.classErr != nil {
		facts.RevisionProblem = g.classErr.Error()
	} else {
		// The hash lags the template. Going by the template would make a revert look like a new target that every node is behind.
		launches, _ := json.Marshal([]any{g.pool.Annotations[hashAnnotation], g.template.Requirements, g.class}) // They were JSON.
		facts.Revision = "NodePool " + g.pool.Name + " at " + state.Digest(string(launches))
	}
	if g.pool.Deleting() {
		facts.RolledBy = "its deletion"
	}
	if !g.static() {
		facts.LaunchError = g.overLimit(nil)
	}
	g.advise(facts)
	var instances []*world.Instance
	for _, c := range g.claims {
		instances = append(instances, g.instanceOf(c))
		if suffix := c.Name[strings.LastIndex(c.Name, "-")+1:]; len(suffix) == nameSuffix {
			facts.Receipts = append(facts.Receipts, suffix)
		}
	}
	return facts, instances
}

func (g *group) advise(facts *world.Group) {
	handsOver := func(b budget) bool {
		return b.Schedule == "" && strings.TrimSuffix(b.Nodes, "%") == "0" && (len(b.Reasons) == 0 || slices.Contains(b.Reasons, "Drifted"))
	}
	if !slices.ContainsFunc(g.pool.Spec.Disruption.Budgets, handsOver) {
		facts.LeftTo = "Karpenter"
		facts.Advice = append(facts.Advice, fmt.Sprintf(
			`Karpenter replaces drifted nodes by itself, with no canary; to leave that to nodetide, add {nodes: "0", reasons: [Drifted]} to disruption.budgets of NodePool %s`, g.pool.Name))
	}
	if after := g.template.ExpireAfter; after != "Never" && after != "" {
		facts.Advice = append(facts.Advice, fmt.Sprintf(
			"Karpenter ends each node after %s, whatever the windows and budgets say; to leave expiry to a NodeLifecycle, set expireAfter to Never in the template of NodePool %s", after, g.pool.Name))
	}
}

// ownLimits are the pool's limits but for our hold.
func (g *group) ownLimits() map[string]string {
	if g.hold != nil && g.static() {
		return g.hold.Limits
	}
	limits := map[string]string{}
	for name, limit := range g.pool.Spec.Limits {
		limits[name] = limit.String()
	}
	if g.hold != nil && g.stopped() {
		limits["cpu"] = g.hold.Limits["cpu"]
		maps.DeleteFunc(limits, func(_, limit string) bool { return limit == "" })
	}
	return limits
}

// overLimit names a limit that leaves no room for a machine with those requests. Karpenter holds only its own launches to them.
func (g *group) overLimit(requests corev1.ResourceList) string {
	limits := g.ownLimits()
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		limit, err := resource.ParseQuantity(limits[name])
		used, asked := g.pool.Status.Resources[name].DeepCopy(), requests[corev1.ResourceName(name)]
		// A limit of zero on a device that the pool's machines do not have holds nothing back.
		full := used.Cmp(limit) >= 0 && (!used.IsZero() || name == "cpu" || name == "memory" || name == "nodes")
		used.Add(asked)
		if err == nil && (full || used.Cmp(limit) > 0) {
			return fmt.Sprintf("NodePool %s has no room under its limit of %s %s; raise that, or set rollout.maxUnavailable", g.pool.Name, limits[name], name)
		}
	}
	return ""
}

func (g *group) instanceOf(c *nodeClaim) *world.Instance {
	instance := &world.Instance{
		ID: c.InstanceID(spec.ProviderKarpenter), ProviderID: c.Status.ProviderID, Phase: world.InService, LaunchedAt: c.CreationTimestamp.UTC(),
		Zone: c.Labels[corev1.LabelTopologyZone], Type: c.Labels[corev1.LabelInstanceTypeStable], Spot: c.Labels[capacityTypeLabel] == "spot",
		Image: c.Status.ImageID, PrivateName: c.Status.NodeName, Behind: g.behind(c), Initializing: !meta.IsStatusConditionTrue(c.Status.Conditions, "Initialized"),
	}
	switch {
	case g.leaving(c):
		instance.Phase = world.Terminating
	case c.Status.NodeName == "":
		instance.Phase = world.Starting
	}
	return instance
}

// behind goes by Karpenter's verdict. Where that rests on the template's hash we compare it ourselves, as the verdict lags.
func (g *group) behind(c *nodeClaim) string {
	const byHash = "NodePoolDrifted"
	ours, theirs := g.pool.Annotations, c.Annotations
	reason := ""
	if drift := meta.FindStatusCondition(c.Status.Conditions, "Drifted"); drift != nil && drift.Status == "True" && drift.Reason != byHash {
		reason = drift.Reason
	}
	if theirs[hashAnnotation] != "" && ours[hashVersionAnnotation] == theirs[hashVersionAnnotation] && ours[hashAnnotation] != theirs[hashAnnotation] {
		reason = byHash
	}
	if reason == "" {
		return ""
	}
	return "launched before its NodePool or node class changed (" + reason + ")"
}
