package kubemodel

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

const nodeReadyTime, renewTime = 20 * time.Second, 10 * time.Second

const excludeFromBalancers = "node.kubernetes.io/exclude-from-external-load-balancers"

type node struct {
	world.Node
	neverReady bool
	image      string
	// silentSince is when its kubelet stopped.
	silentSince time.Time
	// renewed is when it last renewed its Lease, which is followed only while that is asked for.
	renewed time.Time
	// stopped follows its instance, and cloudCordoned the cordon of an EKS update.
	terminated, stopped, cloudCordoned bool
}

func (c *Cluster) node(name string) *node {
	return first(c.nodes, func(n *node) bool { return n.Name == name })
}

// FollowCloud registers a Node for each instance whose kubelet has started, and silences those that have ended.
func (c *Cluster) FollowCloud(instances []awssim.Instance) {
	for _, instance := range instances {
		if !c.registered[instance.ID] && instance.Booted && instance.State == awssim.Running && instance.Behaviour != awssim.ImageNeverRegisters {
			c.register(instance)
		}
		if n := c.node(instance.PrivateDNSName); n != nil && path.Base(n.ProviderID) == instance.ID {
			c.follow(n, instance)
		}
	}
}

func (c *Cluster) follow(n *node, instance awssim.Instance) {
	switch instance.State {
	case awssim.ShuttingDown, awssim.Terminated, awssim.Stopped:
		n.terminated, n.stopped, n.silentSince = instance.State == awssim.Terminated, true, cmp.Or(n.silentSince, c.now())
	case awssim.Running:
		if n.stopped {
			n.stopped, n.silentSince = false, time.Time{}
		}
	}
	if n.cloudCordoned != instance.Cordoned {
		n.cloudCordoned = instance.Cordoned
		c.EditNode(n.Name, func(n *world.Node) {
			n.Cordoned, n.Labels[excludeFromBalancers] = instance.Cordoned, "true"
			if !n.Cordoned {
				delete(n.Labels, excludeFromBalancers)
			}
		})
	}
}

func (c *Cluster) register(instance awssim.Instance) {
	const longestBoot = 2 * time.Minute
	_, again := c.registered[instance.ID]
	c.registered[instance.ID] = true
	n := world.Node{
		Name: instance.PrivateDNSName, ProviderID: instance.ProviderID(), Labels: instance.Labels, Addresses: []string{instance.PrivateIP},
		CreatedAt: c.stamp(),
	}
	if instance.Kubelet != "" {
		n.Kubelet = "v" + instance.Kubelet + ".0-eks-1a2b3c4"
	}
	// An instance that a test starts with has had its Node all along.
	if booted := instance.LaunchedAt.Add(longestBoot); booted.Before(n.CreatedAt) && !again {
		n.CreatedAt = booted.Truncate(time.Second)
	}
	for _, taint := range instance.Taints {
		n.Taints = append(n.Taints, world.Taint(taint))
	}
	c.AddNode(n)
	c.node(n.Name).neverReady, c.node(n.Name).image = instance.Behaviour == awssim.ImageNeverReady, instance.Image
}

// AddNode registers a machine, which is Ready a moment after its CreatedAt.
func (c *Cluster) AddNode(n world.Node) {
	n.Version, n.ReadySince = c.bump(), n.CreatedAt
	n.UID, n.Allocatable.MilliCPU = "node-"+n.Version, cmp.Or(n.Allocatable.MilliCPU, c.MilliCPU)
	c.nodes = append(c.nodes, &node{Node: n})
	slices.SortFunc(c.nodes, func(a, b *node) int { return cmp.Compare(a.Name, b.Name) })
}

// Register is AddNode for a machine that booted from an image.
func (c *Cluster) Register(n world.Node, image string) {
	c.AddNode(n)
	c.node(n.Name).image = image
}

// NeverReady keeps a Node that has just registered from becoming Ready.
func (c *Cluster) NeverReady(name string) { c.node(name).neverReady = true }

// EditNode changes a Node as a person would, if it exists.
func (c *Cluster) EditNode(name string, edit func(*world.Node)) {
	n := c.node(name)
	if n == nil {
		return
	}
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, n.Labels)
	maps.Copy(annotations, n.Annotations)
	n.Labels, n.Annotations, n.Taints, n.Finalizers = labels, annotations, slices.Clone(n.Taints), slices.Clone(n.Finalizers)
	edit(&n.Node)
	n.Version = c.bump()
	if n.Deleting() && len(n.Finalizers) == 0 {
		c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
	}
}

// DeleteNode is `kubectl delete node`. A kubelet registers only when it starts, so the Node stays away.
func (c *Cluster) DeleteNode(name string) {
	c.EditNode(name, func(n *world.Node) { n.DeletedAt = cmp.Or(n.DeletedAt, c.stamp()) })
}

// RestartKubelet has an instance that has no Node register one again.
func (c *Cluster) RestartKubelet(instance awssim.Instance) {
	if c.node(instance.PrivateDNSName) == nil {
		c.registered[instance.ID] = false
	}
}

// StopKubelet ends a Node's heartbeats.
func (c *Cluster) StopKubelet(name string) {
	if n := c.node(name); n != nil {
		n.silentSince = cmp.Or(n.silentSince, c.now())
	}
}

// StartKubelet undoes StopKubelet.
func (c *Cluster) StartKubelet(name string) {
	if n := c.node(name); n != nil {
		n.silentSince = time.Time{}
	}
}

func (c *Cluster) taintCordon(n *node) {
	if c.Leaderless || n.Cordoned == n.HasTaint(world.CordonTaint) {
		return
	}
	c.EditNode(n.Name, func(n *world.Node) {
		n.Taints = slices.DeleteFunc(n.Taints, func(t world.Taint) bool { return t.Key == world.CordonTaint })
		if n.Cordoned {
			n.Taints = append(n.Taints, world.Taint{Key: world.CordonTaint, Effect: "NoSchedule"})
		}
	})
}

func (c *Cluster) runNodes() {
	for _, n := range slices.Clone(c.nodes) {
		c.taintCordon(n)
		silent := !n.silentSince.IsZero()
		watched := slices.ContainsFunc(c.query.Objects, func(asked world.ObjectQuery) bool { return asked.Ref == state.NodeLease(n.Name) })
		if watched && !silent && c.due(n.renewed.Add(renewTime)) {
			n.renewed = c.now()
			c.bump()
		}
		switch {
		case silent && !n.Unreachable && c.due(n.silentSince.Add(c.Grace)):
			n.Ready, n.Unreachable, n.ReadySince, n.Version = false, true, c.stamp(), c.bump()
		case !silent && n.Unreachable:
			n.Ready, n.Unreachable, n.ReadySince, n.Version = !n.neverReady, false, c.stamp(), c.bump()
		case !silent && !n.Ready && !n.neverReady && c.due(n.CreatedAt.Add(nodeReadyTime)):
			n.Ready, n.ReadySince, n.Version = true, n.CreatedAt.Add(nodeReadyTime), c.bump()
		case n.terminated && !n.Ready && !n.Deleting() && !c.KeepTerminatedNodes:
			c.DeleteNode(n.Name)
		}
	}
}
