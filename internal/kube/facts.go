package kube

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/nodetide/nodetide/internal/model/world"
)

// facts is the one cache, behind Cluster.Facts. Its methods report whether planning could see a difference.
type facts struct {
	mu    sync.Mutex
	nodes map[string]*world.Node
	// pods' slices are replaced and never edited, so that snapshots can share them.
	pods        map[string][]*world.Pod
	unscheduled map[world.PodRef]*world.Pod
	pdbs        map[string]*versionedPDB
	daemonSets  map[string]*world.DaemonSet
	attachments map[string]*attachment
	extras
}

func newFacts() *facts {
	return &facts{
		nodes:       map[string]*world.Node{},
		pods:        map[string][]*world.Pod{},
		unscheduled: map[world.PodRef]*world.Pod{},
		pdbs:        map[string]*versionedPDB{},
		daemonSets:  map[string]*world.DaemonSet{},
		attachments: map[string]*attachment{},
	}
}

func (f *facts) snapshot() world.Cluster {
	f.mu.Lock()
	defer f.mu.Unlock()
	cluster := world.Cluster{
		Nodes:       slices.SortedFunc(maps.Values(f.nodes), func(a, b *world.Node) int { return cmp.Compare(a.Name, b.Name) }),
		Pods:        maps.Clone(f.pods),
		Unscheduled: slices.SortedFunc(maps.Values(f.unscheduled), func(a, b *world.Pod) int { return byPodName(a, b.PodRef) }),
		PDBs:        map[string][]*world.PDB{},
		DaemonSets:  maps.Clone(f.daemonSets),
		Attachments: map[string][]string{},
		Behind:      f.volumes.behind() || f.workloads.behind(),
		Extras:      f.joinExtras(),
	}
	for _, key := range slices.Sorted(maps.Keys(f.pdbs)) {
		b := &f.pdbs[key].PDB
		cluster.PDBs[b.Namespace] = append(cluster.PDBs[b.Namespace], b)
	}
	for _, key := range slices.Sorted(maps.Keys(f.attachments)) {
		a := f.attachments[key]
		cluster.Attachments[a.node] = append(cluster.Attachments[a.node], a.volume)
	}
	return cluster
}

// putNode takes a node from the watch.
func (f *facts) putNode(_ string, node *world.Node) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	old := f.nodes[node.Name]
	if old == nil {
		f.nodes[node.Name] = node
		return true
	}
	return f.advance(old, node)
}

// wroteNode takes a node from the reply to our own write, which the watch may trail or have overtaken.
func (f *facts) wroteNode(node *world.Node) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if old := f.nodes[node.Name]; old != nil && old.UID == node.UID {
		f.advance(old, node)
	}
}

// older compares two resource versions of one object.
func older(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order < 0
}

func (f *facts) advance(old, node *world.Node) bool {
	if old.UID == node.UID && older(node.Version, old.Version) {
		return false
	}
	f.nodes[node.Name] = node
	heartbeat := *old
	heartbeat.Version = node.Version
	return !reflect.DeepEqual(&heartbeat, node)
}

func (f *facts) dropNode(name string, _ *world.Node) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.nodes, name)
	return true
}

func byPodName(pod *world.Pod, ref world.PodRef) int {
	return cmp.Or(cmp.Compare(pod.Namespace, ref.Namespace), cmp.Compare(pod.Name, ref.Name))
}

func (f *facts) putPod(_ string, pod *world.Pod) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if pod.Node == "" {
		old := f.unscheduled[pod.PodRef]
		f.unscheduled[pod.PodRef] = pod
		return !reflect.DeepEqual(old, pod)
	}
	delete(f.unscheduled, pod.PodRef)
	pods := f.pods[pod.Node]
	at, found := slices.BinarySearchFunc(pods, pod.PodRef, byPodName)
	if !found {
		f.pods[pod.Node] = slices.Concat(pods[:at], []*world.Pod{pod}, pods[at:])
		return true
	}
	old := pods[at]
	if old.UID == pod.UID && old.Terminating() && !pod.Terminating() {
		// The watch has not reached our eviction yet.
		return false
	}
	if reflect.DeepEqual(old, pod) {
		return false
	}
	f.replacePod(pod, at)
	return true
}

func (f *facts) replacePod(pod *world.Pod, at int) {
	pods := slices.Clone(f.pods[pod.Node])
	pods[at] = pod
	f.pods[pod.Node] = pods
}

func (f *facts) dropPod(_ string, pod *world.Pod) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, waited := f.unscheduled[pod.PodRef]
	delete(f.unscheduled, pod.PodRef)
	pods := f.pods[pod.Node]
	at, found := slices.BinarySearchFunc(pods, pod.PodRef, byPodName)
	switch {
	case !found:
	case len(pods) == 1:
		delete(f.pods, pod.Node)
	default:
		f.pods[pod.Node] = slices.Concat(pods[:at], pods[at+1:])
	}
	return found || waited
}

// removal notes what is known before a pod is evicted or deleted, and returns the function that
// shows the result at once. Without it, a pass that ran ahead of the watches would spend the
// same disruption twice.
func (f *facts) removal(node string, ref world.PodRef, uid string) (done func(time.Time)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	find := func() (int, bool) {
		at, found := slices.BinarySearchFunc(f.pods[node], ref, byPodName)
		return at, found && f.pods[node][at].UID == uid
	}
	versions := map[string]string{}
	if at, found := find(); found && f.pods[node][at].Ready {
		for key, b := range f.pdbs {
			if b.Namespace == ref.Namespace && b.Selects(f.pods[node][at].Labels) {
				versions[key] = b.version
			}
		}
	}
	return func(deleteBy time.Time) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if at, found := find(); found && !f.pods[node][at].Terminating() {
			pod := *f.pods[node][at]
			pod.DeleteBy = deleteBy
			f.replacePod(&pod, at)
		}
		for key, version := range versions {
			if b := f.pdbs[key]; b != nil && b.version == version {
				spent := *b
				spent.Allowed = max(0, b.Allowed-1)
				spent.Healthy--
				f.pdbs[key] = &spent
			}
		}
	}
}

// keyed returns the handlers for facts that are simply kept by key.
func keyed[T any](f *facts, into map[string]T) (put, drop func(string, T) bool) {
	put = func(key string, fact T) bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		into[key] = fact
		return true
	}
	drop = func(key string, _ T) bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(into, key)
		return true
	}
	return put, drop
}
