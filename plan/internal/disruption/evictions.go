package disruption

import (
	"fmt"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/plan/internal/snapshot"
)

// evictions predicts the Eviction API's answers from the budgets' watched status, so that we ask
// as soon as the answer is yes and hardly ever before.
type evictions struct {
	snapshot *snapshot.Snapshot
	spent    map[*world.PDB]int
	// matched spares the pods of one owner, which nearly always have the same labels, a look at every budget each.
	matched map[uintptr]match
}

type match struct {
	namespace string
	budgets   []*world.PDB
}

func newEvictions(s *snapshot.Snapshot) *evictions {
	return &evictions{snapshot: s, spent: map[*world.PDB]int{}, matched: map[uintptr]match{}}
}

func (e *evictions) pdbsOf(pod *world.Pod) []*world.PDB {
	if pod.Pending || pod.Terminating() {
		return nil
	}
	key := pod.LabelsID()
	if known, ok := e.matched[key]; ok && known.namespace == pod.Namespace {
		return known.budgets
	}
	var budgets []*world.PDB
	for _, budget := range e.snapshot.World.Cluster.PDBs[pod.Namespace] {
		if budget.Selects(pod.Labels) {
			budgets = append(budgets, budget)
		}
	}
	e.matched[key] = match{pod.Namespace, budgets}
	return budgets
}

// hopeless says why a pod could not be evicted however long we waited, if so.
func (e *evictions) hopeless(pod *world.Pod) string {
	budgets := e.pdbsOf(pod)
	if len(budgets) > 1 {
		names := make([]string, len(budgets))
		for i, budget := range budgets {
			names[i] = budget.String()
		}
		return fmt.Sprintf("pod %s is under several PodDisruptionBudgets (%s), so Kubernetes never evicts it; keep one", pod.PodRef, report.Some(names))
	}
	if len(budgets) == 1 && pod.Ready {
		if b := budgets[0]; b.Current && b.Allowed == 0 && b.Expected > 0 && b.Needed >= b.Expected {
			return fmt.Sprintf("PodDisruptionBudget %s can never allow pod %s to be evicted (%d of %d needed); add a replica or relax it", b, pod.Name, b.Needed, b.Expected)
		}
	}
	return ""
}

// obstructs is hopeless for a drain of ours, which an operator may answer, and which can start a new pod first.
func (e *evictions) obstructs(pod *world.Pod) string {
	never := e.hopeless(pod)
	if never == "" || len(e.pdbsOf(pod)) > 1 {
		return never
	}
	b := e.pdbsOf(pod)[0]
	apart := func(sibling snapshot.Placed) bool { return sibling.Ready && sibling.Node != pod.Node }
	if e.operated(pod) || (e.snapshot.Surges(pod) && b.Needed == b.Expected && !slices.ContainsFunc(e.snapshot.WorkloadOf(pod).Pods, apart)) {
		return ""
	}
	return never
}

// operated reports whether the pod's budget is an operator's, which may lift it on a cordon or on a request to evict.
func (e *evictions) operated(pod *world.Pod) bool {
	budgets, workload := e.pdbsOf(pod), e.snapshot.WorkloadOf(pod).Facts
	return len(budgets) == 1 && (budgets[0].Operated || pod.Operated || (workload != nil && workload.Operated))
}

// reserve counts on evicting a pod in this pass, or says what forbids that.
func (e *evictions) reserve(pod *world.Pod) (refusal string) {
	if pod.Protected(e.snapshot.Now) {
		e.snapshot.Reached(pod.DoNotDisruptUntil)
		return fmt.Sprintf("pod %s has %s", pod.PodRef, pod.DoNotDisrupt)
	}
	budgets := e.pdbsOf(pod)
	switch {
	case len(budgets) == 0:
		return ""
	case len(budgets) > 1:
		return e.hopeless(pod)
	}
	b := budgets[0]
	if exempt(pod, b) {
		return ""
	}
	if !b.Current || b.Allowed <= e.spent[b] {
		return fmt.Sprintf("PodDisruptionBudget %s allows no eviction of pod %s (%d healthy, %d needed)", b, pod.Name, b.Healthy, b.Needed)
	}
	e.spent[b]++
	return ""
}

// exempt reports whether the pod is unwell, and its budget lets such a one go.
func exempt(pod *world.Pod, b *world.PDB) bool {
	return !pod.Ready && (b.AlwaysEvictUnhealthy || (b.Needed > 0 && b.Healthy >= b.Needed))
}

// exhausted reports whether the pod's budget has nothing to spare just now, for a reason other than a drain of ours.
func (e *evictions) exhausted(pod *world.Pod) bool {
	budgets := e.pdbsOf(pod)
	if len(budgets) != 1 || !budgets[0].Current || budgets[0].Allowed > 0 || exempt(pod, budgets[0]) {
		return false
	}
	move := e.snapshot.MoveOf(e.snapshot.WorkloadOf(pod))
	return move == nil || !move.Short() || move.Overdue
}
