package clusterapi

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodetide/nodetide/internal/model/clusterapi"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// group is one reading of a MachineDeployment.
type group struct {
	driver
	cluster    *cluster
	deployment *machineDeployment
	sets       []*machineSet
	machines   map[*machineSet][]*machine
	// entry is its place in the Cluster's topology, at entryAt. Without one that is -1.
	entry   topologyEntry
	entryAt int
}

// where returns the Machines that pass a test.
func (g *group) where(test func(*machine) bool) (machines []*machine) {
	for _, set := range g.sets {
		machines = append(machines, slices.DeleteFunc(slices.Clone(g.machines[set]), func(m *machine) bool { return !test(m) })...)
	}
	return machines
}

func (g *group) staying() int { return len(g.where(func(m *machine) bool { return !m.leaving() })) }

// replicas is the size in whichever object has the last word.
func (g *group) replicas() int { return *cmp.Or(g.entry.Replicas, &g.deployment.Spec.Replicas) }

// receiptInCluster is the annotation that takes the receipt where the topology has the size. The Cluster has one for each group.
func (g *group) receiptInCluster() string {
	return state.ReceiptAnnotation + "-" + state.Digest(g.deployment.Name)
}

func (g *group) limit(key string) (int, bool) {
	limit, err := strconv.Atoi(cmp.Or(g.entry.Metadata.Annotations[key], g.deployment.Annotations[key]))
	return limit, err == nil && limit >= 0
}

// size counts the removals under way as done.
func (g *group) size() (world.Size, world.Sizing) {
	least, hasMin := g.limit(minAnnotation)
	most, hasMax := g.limit(maxAnnotation)
	if hasMin && hasMax {
		return world.Size{Min: least, Max: most, Desired: g.goal()}, world.Limited
	}
	return world.Size{Max: world.NoMax, Desired: g.goal()}, world.Fixed
}

func (g *group) paused() bool {
	_, annotated := g.deployment.Annotations[pausedAnnotation]
	return annotated || g.deployment.Spec.Paused || g.cluster.Spec.Paused
}

func (g *group) waitsForUs() bool { return g.deployment.Spec.Rollout.Strategy.Type == onDelete }

// rolloutAfter is the MachineDeployment's own request for a roll, once its time has come.
func (g *group) rolloutAfter() time.Time {
	if after := g.deployment.Spec.Rollout.After.Time; after.Before(g.now()) {
		return after
	}
	return time.Time{}
}

func (g *group) behind(set *machineSet) string {
	switch {
	case set.Spec.Template != g.deployment.Spec.Template:
		return "launched from " + set.Spec.Template.String()
	case set.CreationTimestamp.Time.Before(g.rolloutAfter()):
		return "launched before rollout.after"
	}
	return ""
}

func (g *group) Facts() (*world.Group, []*world.Instance) {
	d := g.deployment
	facts := &world.Group{
		Name: clusterapi.Ref{Namespace: d.Namespace, Cluster: g.cluster.Name, Name: d.Name}.GroupName(),
		Tags: d.Marks(), Revision: d.Spec.Template.String(),
	}
	facts.Finishing, _ = g.nextStep()
	facts.Size, facts.Sizing = g.size()
	facts.Shrinking = len(g.where((*machine).shrinks)) > 0
	d.ShowReceipt(state.ReceiptAnnotation, facts)
	g.cluster.ShowReceipt(g.receiptInCluster(), facts)
	facts.Autoscaled = facts.Sizing == world.Limited
	if after := g.rolloutAfter(); !after.IsZero() {
		facts.Revision += ", after " + after.UTC().Format(time.RFC3339)
	}
	if g.paused() {
		facts.Suspended = []world.Process{clusterapi.Reconciling}
	}
	var instances []*world.Instance
	outdated := false
	for _, set := range g.sets {
		for _, m := range g.machines[set] {
			instances = append(instances, instanceOf(m, set, g.behind(set)))
			outdated = outdated || g.behind(set) != ""
		}
	}
	g.describeRoll(facts, outdated)
	return facts, instances
}

func (g *group) describeRoll(facts *world.Group, outdated bool) {
	switch {
	case g.deployment.Deleting() || g.cluster.Deleting():
		facts.RolledBy = "its deletion"
	case g.waitsForUs():
	default:
		where := "MachineDeployment " + g.deployment.Name
		if g.entryAt >= 0 {
			where = "its entry in the topology of Cluster " + g.cluster.Name
		}
		facts.LeftTo = "Cluster API"
		facts.Advice = []string{"Cluster API rolls a changed template by itself, with no canary and at any hour; to leave that to nodetide, set rollout.strategy.type to OnDelete in " + where}
		if outdated {
			pace := g.deployment.Spec.Rollout.Strategy.RollingUpdate
			// A value that the server has accepted is well formed.
			surge, _ := intstr.GetScaledValueFromIntOrPercent(&pace.MaxSurge, g.replicas(), true)
			unavailable, _ := intstr.GetScaledValueFromIntOrPercent(&pace.MaxUnavailable, g.replicas(), false)
			facts.RolledBy, facts.RolledAtOnce = "Cluster API's rolling update", max(1, surge+unavailable)
		}
	}
}

func instanceOf(m *machine, set *machineSet, behind string) *world.Instance {
	instance := &world.Instance{
		ID: m.InstanceID(spec.ProviderClusterAPI), ProviderID: m.Spec.ProviderID, Phase: world.InService, Behind: behind, LaunchedAt: m.CreationTimestamp.UTC(),
		Zone: cmp.Or(m.Status.FailureDomain, m.Spec.FailureDomain), ImageName: set.Spec.Template.Spec.InfrastructureRef.Name, PrivateName: m.Status.NodeRef.Name,
	}
	switch {
	case m.leaving():
		instance.Phase = world.Terminating
	case m.Status.NodeRef.Name == "":
		instance.Phase = world.Starting
	}
	return instance
}
