// Package live feeds the invariant checker from a running sandbox.
package live

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

const (
	defaultTolerance = 500 * time.Millisecond
	cloudPoll        = 50 * time.Millisecond

	// Feed is the rule of a violation which says that the watcher itself lost sight of the cluster.
	Feed invariant.Rule = "feed"
)

// Watcher checks every change in a sandbox, in order. It takes for nodetide's every eviction, every
// edit of a Node that touches a name under nodetide.dev, and every write to a cloud outside AsOthers.
type Watcher struct {
	box    *sandbox.Sandbox
	others atomic.Bool
	// readController is set by Follow.
	readController atomic.Pointer[func(forPoll bool) (Groups, error)]
	// reading keeps readings of the cloud in order.
	reading sync.Mutex

	mu         sync.Mutex
	checker    *invariant.Checker
	force      bool
	nodes      map[string]*corev1.Node
	pods       map[string]*corev1.Pod
	budgets    map[string]*policyv1.PodDisruptionBudget
	instances  []invariant.Instance
	groups     []invariant.Group
	controlled Groups
	// met holds the PodDisruptionBudgets that have their Ready pods.
	met       map[string]bool
	evictions map[string]int
	own       []invariant.Violation
}

// Watch checks the sandbox until ctx ends. What is there at the start counts as someone else's.
// A zero Tolerance stands for half a second.
func Watch(ctx context.Context, box *sandbox.Sandbox, limits invariant.Limits) *Watcher {
	w := &Watcher{
		box: box, checker: invariant.New(tolerant(limits)), force: limits.Force, met: map[string]bool{}, evictions: map[string]int{},
		nodes: map[string]*corev1.Node{}, pods: map[string]*corev1.Pod{}, budgets: map[string]*policyv1.PodDisruptionBudget{},
	}
	w.instances, w.groups = w.readClouds()
	w.followCluster(ctx)
	box.AWS.OnWrite(func(awssim.Call) { w.afterCloudWrite(ctx) })
	box.GKE.OnWrite(func(string) { w.afterCloudWrite(ctx) })
	go func() {
		for ticks := time.Tick(cloudPoll); ctx.Err() == nil; <-ticks {
			w.pollCloud()
		}
	}()
	return w
}

func (w *Watcher) readClouds() ([]invariant.Instance, []invariant.Group) {
	instances, groups := invariant.CloudOf(w.box.AWS)
	vms, pools := invariant.GKEOf(w.box.GKE)
	return append(instances, vms...), append(groups, pools...)
}

func tolerant(limits invariant.Limits) invariant.Limits {
	if limits.Tolerance == 0 {
		limits.Tolerance = defaultTolerance
	}
	return limits
}

// SetLimits replaces the limits. Loosen them before a commit does, and tighten them once it is in force.
func (w *Watcher) SetLimits(limits invariant.Limits) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checker.SetLimits(time.Now(), tolerant(limits))
	w.force = limits.Force
}

// AsOthers runs writes to AWS that are not nodetide's.
func (w *Watcher) AsOthers(write func()) {
	w.others.Store(true)
	defer w.others.Store(false)
	write()
}

// Violations returns every violation so far.
func (w *Watcher) Violations() []invariant.Violation {
	w.mu.Lock()
	defer w.mu.Unlock()
	return append(w.checker.Violations(), w.own...)
}

// Leftovers returns what nodetide has not put back, but for the finalizers named.
func (w *Watcher) Leftovers(finalizers ...string) []invariant.Violation {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.checker.Leftovers(finalizers...)
}

// Evictions returns how many pods labelled app=name have been evicted.
func (w *Watcher) Evictions(namespace, name string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.evictions[namespace+"/"+name]
}

func (w *Watcher) report(rule invariant.Rule, format string, args ...any) {
	w.own = append(w.own, invariant.Violation{At: time.Now(), Rule: rule, Detail: fmt.Sprintf(format, args...)})
}

// observe needs the lock.
func (w *Watcher) observe(by invariant.Actor) {
	state := w.state()
	w.checker.Observe(state, by)
	for _, budget := range state.Budgets {
		ready := state.ReadyUnder(budget.Name)
		if ready < budget.Needed && w.met[budget.Name] && !w.force && !w.sick() {
			w.report(invariant.PodBudgets, "%s has %d Ready pods and needs %d", budget.Name, ready, budget.Needed)
		}
		w.met[budget.Name] = ready >= budget.Needed
	}
}

// sick reports whether a node has failed under its pods, which no budget can prevent.
func (w *Watcher) sick() bool {
	for _, pod := range w.pods {
		if node := w.nodes[pod.Spec.NodeName]; cargo(pod) && node != nil && !nodeReady(node) {
			return true
		}
	}
	return false
}

func (w *Watcher) afterCloudWrite(ctx context.Context) {
	by := invariant.Nodetide
	if w.others.Load() {
		by = invariant.Others
	}
	w.reading.Lock()
	defer w.reading.Unlock()
	instances, groups := w.readClouds()
	err := w.CatchUp(ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil && ctx.Err() == nil {
		w.report(Feed, "%v", err)
	}
	w.instances, w.groups = withLater(instances, w.instances), groups
	w.observe(by)
}

// admit takes in a Node's instance if no reading has shown it yet, as happens while one waits for the watches.
// How it ends is left to the readings. It needs the lock.
func (w *Watcher) admit(node *corev1.Node) {
	id := nodeOf(node).Instance
	if id == "" || indexOf(w.instances, id) >= 0 {
		return
	}
	instances, _ := w.readClouds()
	if n := indexOf(instances, id); n >= 0 {
		w.instances = append(slices.Clone(w.instances), invariant.Instance{ID: id, Group: instances[n].Group, Weight: instances[n].Weight, End: invariant.Alive})
	}
}

// withLater adds to a reading the instances that were admitted after it was taken.
func withLater(reading, admitted []invariant.Instance) []invariant.Instance {
	for _, known := range admitted {
		if indexOf(reading, known.ID) < 0 {
			reading = append(reading, known)
		}
	}
	return reading
}

func indexOf(instances []invariant.Instance, id string) int {
	return slices.IndexFunc(instances, func(i invariant.Instance) bool { return i.ID == id })
}

// pollCloud takes in what the cloud does by itself, and leaves the effects of a write to its hook.
func (w *Watcher) pollCloud() {
	w.reading.Lock()
	defer w.reading.Unlock()
	instances, groups := w.readClouds()
	w.mu.Lock()
	defer w.mu.Unlock()
	instances = withLater(instances, w.instances)
	for _, known := range w.instances {
		if n := indexOf(instances, known.ID); instances[n].End == invariant.Terminated {
			instances[n] = known
		}
	}
	for n := range groups {
		if at := slices.IndexFunc(w.groups, func(g invariant.Group) bool { return g.Name == groups[n].Name }); at >= 0 {
			groups[n] = w.groups[at]
		}
	}
	if len(groups) != len(w.groups) || !slices.Equal(instances, w.instances) {
		w.instances, w.groups = instances, groups
		w.observe(invariant.Others)
	}
}
