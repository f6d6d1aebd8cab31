package controllermodel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// The names of the one Cluster.
const (
	Namespace   = "fleet"
	ClusterName = "lab"
)

// NeverJoins is an image whose machines register no Node.
const NeverJoins = "never-joins"

const (
	bootTime, stopTime = 40 * time.Second, 20 * time.Second
	// turnTime lies between one controller's reconciling and the next's, so that every state in between lasts a while.
	turnTime = 700 * time.Millisecond
)

// Model is both controllers, with their objects.
type Model struct {
	// ManagementDown makes Cluster API's objects unreachable. NoCapacity has Karpenter drop each NodeClaim that is yet to launch.
	ManagementDown, NoCapacity bool
	// Consolidates lets Karpenter remove empty nodes, and OnDisrupt is told before it does.
	Consolidates bool
	OnDisrupt    func(node string)
	// OnWrite and LoseReply are as in kubemodel.
	OnWrite   func(what string)
	LoseReply func() bool

	kube    *kubemodel.Cluster
	now     func() time.Time
	objects []*object
	servers []*server
	version int
	// turn counts the reconcilings, and quiet those in a row that changed nothing.
	turn, quiet  int
	next, timer  time.Time
	kubeRevision int
}

// server is the machine behind a Machine or a NodeClaim.
type server struct {
	of               *object
	id, group, image string
	registered       bool
	end              invariant.End
	emptySince       time.Time
}

// New returns controllers that have no group yet.
func New(kube *kubemodel.Cluster, now func() time.Time) *Model {
	m := &Model{kube: kube, now: now}
	m.add("clusters", &object{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: ClusterName}}, nil)
	return m
}

func (m *Model) stir() {
	if m.quiet = 0; m.next.IsZero() || m.next.After(m.now().Add(turnTime)) {
		m.next = m.now().Add(turnTime)
	}
}

// due reports whether a time has come. If it has not, there is a turn then.
func (m *Model) due(at time.Time) bool {
	if at.After(m.now()) && (!m.timer.After(m.now()) || at.Before(m.timer)) {
		m.timer = at
	}
	return !at.After(m.now())
}

// NextEvent is when Step next has something to do, or zero.
func (m *Model) NextEvent() time.Time { return m.next }

// Notice wakes the controllers if the cluster has changed.
func (m *Model) Notice() {
	if m.kubeRevision != m.kube.Revision() {
		m.kubeRevision = m.kube.Revision()
		m.stir()
	}
}

// Step gives one controller its turn, if that is due, and reports whether anything changed.
func (m *Model) Step() bool {
	if m.next.IsZero() || m.next.After(m.now()) {
		return false
	}
	turns := []func(){m.runServers, m.runSets, m.runDeployments, m.runTopology, m.runPools}
	version := m.version
	m.turn, m.quiet, m.next = m.turn+1, m.quiet%len(turns)+1, m.now().Add(turnTime)
	turns[m.turn%len(turns)]()
	if m.quiet == len(turns) && !m.timer.After(m.now()) && !m.timer.IsZero() {
		// It may have come since its owner's turn.
		m.quiet, m.timer = 0, time.Time{}
	} else if m.quiet == len(turns) {
		m.next = m.timer
	}
	return version != m.version
}

func (m *Model) launch(o *object, provider, group, image string) {
	m.servers = append(m.servers, &server{of: o, id: provider + ":" + o.Name + "@" + string(o.UID), group: group, image: image})
}

func (m *Model) serverOf(o *object) *server {
	return m.servers[slices.IndexFunc(m.servers, func(s *server) bool { return s.of == o })]
}

func (m *Model) node(o *object) *world.Node {
	for _, node := range m.kube.Facts().Nodes {
		if node.Name == o.Name {
			return node
		}
	}
	return nil
}

// end deletes a Machine or a NodeClaim, which its finalizer keeps until its server has stopped.
func (m *Model) end(o *object, how invariant.End) {
	if o.DeletionTimestamp == nil {
		s := m.serverOf(o)
		s.end, o.DeletionTimestamp = cmp.Or(s.end, how), new(metav1.NewTime(m.now().Truncate(time.Second)))
		m.touch(o)
	}
}

func (m *Model) runServers() {
	for _, o := range slices.Concat(m.list(machines, nil), m.list(nodeClaims, nil)) {
		s := m.serverOf(o)
		switch {
		case o.DeletionTimestamp != nil:
			m.stop(o)
		case !s.registered && s.image != NeverJoins && m.due(o.CreationTimestamp.Add(bootTime)):
			s.registered = true
			m.register(o, s)
		}
	}
}

func (m *Model) register(o *object, s *server) {
	node := world.Node{Name: o.Name, ProviderID: "model:///" + s.id, CreatedAt: m.now().Truncate(time.Second), Labels: map[string]string{"group": s.group}}
	if o.resource == machines {
		o.Spec.ProviderID, o.Status.NodeRef.Name = node.ProviderID, node.Name
		node.Annotations = map[string]string{"cluster.x-k8s.io/machine": o.Name}
	} else {
		o.Status.ProviderID, o.Status.NodeName, node.Labels[poolLabel] = node.ProviderID, node.Name, s.group
		m.setCondition(o, "Initialized")
	}
	m.kube.Register(node, s.image)
	m.touch(o)
}

func (m *Model) stop(o *object) {
	if o.Status.Phase != "Deleting" {
		o.Status.Phase = "Deleting"
		m.setCondition(o, "InstanceTerminating")
		m.kube.EditNode(o.Name, func(n *world.Node) { n.Cordoned = true })
	}
	if hooked(o) || m.drainIsStuck(o) || !m.due(o.DeletionTimestamp.Add(stopTime)) {
		return
	}
	if node := m.node(o); node != nil && !node.Deleting() {
		m.kube.StopKubelet(o.Name)
		m.kube.DeleteNode(o.Name)
	}
	// Karpenter waits for every finalizer of the Node's.
	if o.resource == machines || m.node(o) == nil {
		m.drop(o)
	}
}

// drainIsStuck reports whether the controller's own drain, which has no time limit, meets a pod that cannot leave a dead node.
func (m *Model) drainIsStuck(o *object) bool {
	waived := o.Annotations["machine.cluster.x-k8s.io/exclude-node-draining"]+o.Annotations["karpenter.sh/nodeclaim-termination-timestamp"] != ""
	node := m.node(o)
	return !waived && m.serverOf(o).end == invariant.Terminated && node != nil && !node.Ready && slices.ContainsFunc(m.kube.Facts().Pods[o.Name], (*world.Pod).Workload)
}

// Truth is what the checker is to see. A group counts as smaller as soon as a removal has begun.
func (m *Model) Truth() (instances []invariant.Instance, groups []invariant.Group) {
	for _, s := range m.servers {
		instance := invariant.Instance{ID: s.id, Group: s.group, Image: s.image, Weight: 1, End: s.end}
		if s.end == invariant.Alive && (hooked(s.of) || m.heldFor(s)) {
			instance.End = invariant.Terminated
		}
		instances = append(instances, instance)
	}
	for _, d := range m.list(deployments, nil) {
		groups = append(groups, m.truthOfDeployment(d))
	}
	for _, pool := range m.list(nodePools, nil) {
		groups = append(groups, m.truthOfPool(pool))
	}
	return instances, groups
}

// Marks lists what nodetide has left on any object.
func (m *Model) Marks() (marks []string) {
	for _, o := range m.objects {
		for key := range o.Annotations {
			if strings.Contains(key, "nodetide") {
				marks = append(marks, o.Name+" has "+key)
			}
		}
		if limits := o.Spec.Limits; o.resource == nodePools && !maps.Equal(limits, ownLimits(o)) {
			marks = append(marks, fmt.Sprint(o.Name, " has limits ", limits))
		}
	}
	return marks
}

// Images returns the image of each of a group's machines that have not ended.
func (m *Model) Images(group string) (images []string) {
	for _, s := range m.servers {
		if s.group == group && s.end == invariant.Alive {
			images = append(images, s.image)
		}
	}
	return images
}

// SetImage changes a group's template, as its owner would.
func (m *Model) SetImage(group, image string) {
	if d := m.find(deployments, group); d != nil {
		d.Spec.Template.Spec.InfrastructureRef.Name = image
		d.Generation++
		m.touch(d)
		return
	}
	pool := m.find(nodePools, group)
	pool.Spec.Template.Spec.InfrastructureRef.Name, pool.Annotations[hashAnnotation] = image, image
	pool.Generation++
	m.touch(pool)
}
