package controllermodel

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/test/invariant"
)

const (
	deployments, sets, machines = "machinedeployments", "machinesets", "machines"

	minAnnotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	maxAnnotation = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
)

type topologyEntry struct {
	Name     string `json:"name"`
	Replicas *int   `json:"replicas,omitzero"`
	Metadata struct {
		Annotations map[string]string `json:"annotations,omitzero"`
	} `json:"metadata"`
}

// Deployment is a MachineDeployment.
type Deployment struct {
	Name, Image string
	Replicas    int
	// Min and Max become cluster-autoscaler's annotations, if Max is not 0.
	Min, Max int
	// RollsItself is the strategy RollingUpdate, and otherwise it has OnDelete.
	RollsItself bool
	// InTopology has the Cluster keep those annotations or, without them, the replicas.
	InTopology bool
}

// AddDeployment adds one. Its machines come in their own time.
func (m *Model) AddDeployment(spec Deployment) {
	d := &object{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: spec.Name, Annotations: map[string]string{}}}
	d.Spec.Replicas, d.Spec.Template.Spec.InfrastructureRef.Name, d.Spec.Rollout.Strategy.Type = &spec.Replicas, spec.Image, "OnDelete"
	if spec.RollsItself {
		d.Spec.Rollout.Strategy.Type = "RollingUpdate"
	}
	entry := topologyEntry{Name: spec.Name, Replicas: new(spec.Replicas)}
	if spec.Max > 0 {
		d.Annotations = map[string]string{minAnnotation: strconv.Itoa(spec.Min), maxAnnotation: strconv.Itoa(spec.Max)}
		entry.Replicas, entry.Metadata.Annotations = nil, maps.Clone(d.Annotations)
	}
	if spec.InTopology {
		workers := &m.find("clusters", ClusterName).Spec.Topology.Workers
		workers.MachineDeployments, d.Labels = append(workers.MachineDeployments, entry), map[string]string{"topology.cluster.x-k8s.io/deployment-name": spec.Name}
	}
	m.add(deployments, d, nil)
}

// Grow is cluster-autoscaler adding a machine, if the annotations allow that.
func (m *Model) Grow(name string) bool {
	d := m.find(deployments, name)
	most, _ := strconv.Atoi(d.Annotations[maxAnnotation])
	grows := *d.Spec.Replicas < most
	if grows {
		m.scale(d, *d.Spec.Replicas+1)
	}
	return grows
}

func (m *Model) entryOf(d *object) (entry topologyEntry) {
	for _, each := range m.find("clusters", ClusterName).Spec.Topology.Workers.MachineDeployments {
		if each.Name == d.Name {
			entry = each
		}
	}
	return entry
}

// runTopology puts back what the Cluster says.
func (m *Model) runTopology() {
	for _, d := range m.list(deployments, nil) {
		entry := m.entryOf(d)
		m.scale(d, *cmp.Or(entry.Replicas, d.Spec.Replicas))
		for key, value := range entry.Metadata.Annotations {
			if d.Annotations[key] != value {
				d.Annotations[key] = value
				m.touch(d)
			}
		}
	}
}

func (m *Model) runDeployments() {
	for _, d := range m.list(deployments, nil) {
		if _, paused := d.Annotations["cluster.x-k8s.io/paused"]; !paused {
			m.runDeployment(d)
			m.observe(d)
		}
	}
}

// runDeployment scales the newest MachineSet up. It scales down the oldest first, whichever Machine anyone has in mind.
func (m *Model) runDeployment(d *object) {
	old, want := m.owned(sets, d), *d.Spec.Replicas
	at := slices.IndexFunc(old, func(set *object) bool { return set.Spec.Template == d.Spec.Template })
	if at < 0 {
		m.add(sets, &object{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace}, Spec: objectSpec{Replicas: new(0), Template: d.Spec.Template}}, d)
		return
	}
	newest, present, ready := old[at], 0, 0
	for _, set := range old {
		present += max(*set.Spec.Replicas, len(m.owned(machines, set)))
		for _, machine := range m.owned(machines, set) {
			if node := m.node(machine); node != nil && node.Ready && machine.DeletionTimestamp == nil {
				ready++
			}
		}
	}
	old = slices.Delete(old, at, at+1)
	room, rolling := want-present, d.Spec.Rollout.Strategy.Type != "OnDelete"
	if rolling {
		room++
	}
	m.scale(newest, min(want, *newest.Spec.Replicas+max(0, room)))
	excess := *newest.Spec.Replicas - want
	for _, set := range old {
		m.scale(set, min(*set.Spec.Replicas, len(m.owned(machines, set))))
		excess += *set.Spec.Replicas
	}
	if rolling {
		excess = min(excess, ready-want)
	}
	for _, set := range old {
		fewer := min(max(0, excess), *set.Spec.Replicas)
		m.scale(set, *set.Spec.Replicas-fewer)
		excess -= fewer
	}
}

// runSets counts a Machine until it is gone. Of those that are not being deleted it picks the oldest, which is likely in use.
func (m *Model) runSets() {
	for _, d := range m.list(deployments, nil) {
		for _, set := range m.owned(sets, d) {
			all := m.owned(machines, set)
			for n := len(all); n < *set.Spec.Replicas && set.Spec.Template == d.Spec.Template; n++ {
				m.launch(m.add(machines, &object{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace}}, set), "clusterAPI", d.Name, set.Spec.Template.Spec.InfrastructureRef.Name)
			}
			staying := slices.DeleteFunc(all, func(o *object) bool { return o.DeletionTimestamp != nil })
			for _, machine := range staying[:max(0, len(staying)-*set.Spec.Replicas)] {
				if m.rolling(d) {
					m.end(machine, invariant.Lost)
				}
				m.end(machine, invariant.ScaledIn)
			}
			m.observe(set)
		}
	}
}

func (m *Model) rolling(d *object) bool {
	return d.Spec.Rollout.Strategy.Type != "OnDelete" && slices.ContainsFunc(m.owned(sets, d), func(set *object) bool {
		return set.Spec.Template != d.Spec.Template && len(m.owned(machines, set)) > 0
	})
}

func hooked(o *object) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(o.Annotations)), func(key string) bool { return strings.HasPrefix(key, "pre-terminate.delete.hook.") })
}

var replicasInHook = regexp.MustCompile(`"replicas":(\d+)`)

func (m *Model) truthOfDeployment(d *object) invariant.Group {
	entry := m.entryOf(d)
	g := invariant.Group{Name: d.Name, Max: invariant.Unlimited, Desired: *cmp.Or(entry.Replicas, d.Spec.Replicas), Rolling: m.rolling(d)}
	if d.Annotations[maxAnnotation] != "" {
		g.Min, _ = strconv.Atoi(cmp.Or(entry.Metadata.Annotations[minAnnotation], d.Annotations[minAnnotation]))
		g.Max, _ = strconv.Atoi(cmp.Or(entry.Metadata.Annotations[maxAnnotation], d.Annotations[maxAnnotation]))
	}
	promised, staying := g.Desired, 0
	for _, set := range m.owned(sets, d) {
		for _, machine := range m.owned(machines, set) {
			if found := replicasInHook.FindStringSubmatch(fmt.Sprint(machine.Annotations)); found != nil {
				replicas, _ := strconv.Atoi(found[1])
				promised = min(promised, replicas)
			} else if machine.DeletionTimestamp == nil && !hooked(machine) {
				staying++
			}
		}
	}
	if staying <= promised {
		g.Desired = promised
	}
	return g
}
