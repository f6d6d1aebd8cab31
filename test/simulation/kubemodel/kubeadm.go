package kubemodel

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	signTime = 2 * time.Second
	// podRollTime is how long a client takes to replace one pod.
	podRollTime = 5 * time.Second
)

// Kubeadm is kubeadm-config, cluster-info and the objects that name the API. Change it through EditKubeadm.
type Kubeadm struct {
	// Unread means that the watch of it fails.
	Unread              bool
	Endpoint, Discovery world.Address
	CertSANs            []string
	Clients             []*Client
	// Tuning is the durable copy of the timings. They are modelled only with a MinorVersion.
	Tuning       state.Tuning
	MinorVersion int
	// Version is kubernetesVersion. Versions, and etcd's members, are modelled only with one.
	Version string
	Kubelet world.KubeletSettings
	// Forbidden refuses every edit through the API.
	Forbidden bool
	// Unsigned is true from an edit of cluster-info until the bootstrap signer has seen it.
	Unsigned bool
	signAt   time.Time
}

// Client is a DaemonSet in kube-system whose pods keep the API address that they started with.
type Client struct {
	Name      string
	Kind      world.ClientKind
	Server    world.Address
	ManagedBy string
	Helm      bool
	// Stalled keeps it from replacing pods.
	Stalled bool

	restartedAt, rollAt time.Time
	pods                map[string]clientPod
}

type clientPod struct {
	server      world.Address
	restartedAt time.Time
}

// Pods returns the address that each of its pods uses, by node.
func (k *Client) Pods() map[string]world.Address {
	servers := map[string]world.Address{}
	for node, p := range k.pods {
		servers[node] = p.server
	}
	return servers
}

func (k *Client) ref() state.ObjectRef {
	return state.ObjectRef{APIVersion: "apps/v1", Kind: "DaemonSet", Namespace: "kube-system", Name: k.Name}
}

// current reports whether a pod is of the present template, of which kube-proxy's ConfigMap is no part.
func (k *Client) current(p clientPod) bool {
	return p.restartedAt.Equal(k.restartedAt) && (k.Kind == world.KubeProxy || p.server == k.Server)
}

// Kubeadm returns what kubeadm keeps, or nil in a cluster that it did not make.
func (c *Cluster) Kubeadm() *Kubeadm { return c.kubeadm }

// EditKubeadm makes the cluster one of kubeadm's, and changes that so that watches see it.
func (c *Cluster) EditKubeadm(edit func(*Kubeadm)) {
	c.kubeadm = cmp.Or(c.kubeadm, &Kubeadm{})
	edit(c.kubeadm)
	slices.SortFunc(c.kubeadm.Clients, func(a, b *Client) int { return cmp.Compare(a.Name, b.Name) })
	c.bump()
}

func (c *Cluster) kubeadmFacts() world.Kubeadm {
	k := c.kubeadm
	switch {
	case k == nil:
		return world.Kubeadm{Read: world.NotThere()}
	case !c.query.Kubeadm || k.Unread:
		return world.Kubeadm{}
	}
	facts := world.Kubeadm{Read: world.Observed(), Endpoint: k.Endpoint, Discovery: k.Discovery, CertSANs: slices.Clone(k.CertSANs), Signed: !k.Unsigned}
	facts.Tuning, facts.MinorVersion, facts.Version, facts.Kubelet = k.Tuning, k.MinorVersion, k.Version, k.Kubelet
	for _, client := range k.Clients {
		rolled := true
		for _, n := range c.nodes {
			p, exists := client.pods[n.Name]
			rolled = rolled && exists && client.current(p)
		}
		facts.Clients = append(facts.Clients, world.APIClient{
			Ref: client.ref(), Kind: client.Kind, Servers: []world.Address{client.Server},
			ManagedBy: client.ManagedBy, Helm: client.Helm, RestartedAt: client.restartedAt, Rolled: rolled,
		})
	}
	return facts
}

func (c *Cluster) editKubeadm(o op.ClusterOp) error {
	k := c.kubeadm
	if k == nil {
		return op.Stale("there is no kubeadm-config")
	}
	if k.Forbidden {
		return op.Reject(errors.New("it is forbidden"))
	}
	defer c.bump()
	switch o := o.(type) {
	case op.SetCertSANs:
		named := slices.Concat(o.Add, o.Remove)
		k.CertSANs = append(slices.DeleteFunc(k.CertSANs, func(name string) bool { return slices.Contains(named, name) }), o.Add...)
	case op.SetExtraArgs:
		k.Tuning = WithFlags(k.Tuning, o.Flags)
	case op.SetKubeletConfig:
		k.Tuning.Kubelet = o.Tuning
	case op.SetEndpoint:
		k.Endpoint = o.Server
	case op.SetDiscovery:
		k.Discovery, k.Unsigned, k.signAt = o.Server, true, c.now().Add(signTime)
	case op.PointClient:
		return k.editClient(o.Ref, func(client *Client) { client.Server = o.Server })
	case op.Restart:
		return k.editClient(o.Ref, func(client *Client) { client.restartedAt = o.At })
	}
	return nil
}

func (k *Kubeadm) editClient(ref state.ObjectRef, edit func(*Client)) error {
	client := first(k.Clients, func(client *Client) bool { return client.ref() == ref })
	if client == nil {
		return op.Stale("%s is gone", ref)
	}
	edit(client)
	return nil
}

func (c *Cluster) runKubeadm() {
	k := c.kubeadm
	if k == nil {
		return
	}
	if k.Unsigned && c.due(k.signAt) {
		k.Unsigned = false
		c.bump()
	}
	for _, client := range k.Clients {
		c.runClient(client)
	}
}

// runClient replaces one pod at a time. A pod whose kubelet is silent stays as it is.
func (c *Cluster) runClient(k *Client) {
	if k.pods == nil {
		k.pods = map[string]clientPod{}
	}
	had := len(k.pods)
	maps.DeleteFunc(k.pods, func(name string, _ clientPod) bool { return c.node(name) == nil })
	if len(k.pods) != had {
		c.bump()
	}
	for _, n := range c.nodes {
		switch p, exists := k.pods[n.Name]; {
		case !exists:
			k.pods[n.Name] = clientPod{k.Server, k.restartedAt}
		case k.current(p) || k.Stalled || !n.silentSince.IsZero():
		case k.rollAt.IsZero():
			k.rollAt = c.now().Add(podRollTime)
			c.due(k.rollAt)
		case c.due(k.rollAt):
			k.pods[n.Name], k.rollAt = clientPod{k.Server, k.restartedAt}, time.Time{}
			c.bump()
		}
	}
}
