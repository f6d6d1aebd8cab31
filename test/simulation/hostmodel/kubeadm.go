package hostmodel

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const certificateTime, kubeletTime = 8 * time.Second, 15 * time.Second

// APIServer is a control node's static pod.
type APIServer struct {
	// Names are those in its certificate.
	Names []string
	// Sick ones answer, but fail /readyz.
	Sick       bool
	ExternalCA bool
	Issuer     string
	Version    string
}

// join is `kubeadm join`, which takes the address from cluster-info and a certificate's names and the timings from kubeadm-config.
func (n *Network) join(m *Machine, node *world.Node) {
	m.Node = node.Name
	k := n.cluster.Kubeadm()
	if k == nil {
		return
	}
	m.Kubeconfigs = map[string]world.Address{world.KubeletConf: k.Discovery}
	m.Tune(state.Tuning{Kubelet: k.Tuning.Kubelet})
	if _, control := node.Labels["node-role.kubernetes.io/control-plane"]; !control {
		return
	}
	m.Tune(k.Tuning)
	own := world.Address{Host: m.IP, Port: APIPort}
	m.Kubeconfigs = map[string]world.Address{world.AdminConf: k.Discovery, world.KubeletConf: own, world.ControllerManagerConf: own, world.SchedulerConf: own}
	m.API = &APIServer{Names: set(k.CertSANs, []string{m.IP, m.Node, cmp.Or(k.Endpoint.Host, m.IP)}), Issuer: "https://kubernetes.default.svc.cluster.local"}
}

// followKubelet probes each address once, and keeps the answer in reach.
func (n *Network) followKubelet(m *Machine, reach map[world.Address]world.Reach) {
	server, kubeadm := m.Kubeconfigs[world.KubeletConf]
	if _, known := reach[server]; kubeadm && !known {
		reach[server] = n.probe(server)
	}
	cutOff := m.Down || m.leftEtcd || !m.kubeletAt.IsZero() || (kubeadm && reach[server] != world.Verified)
	switch {
	case cutOff == m.cutOff:
	case cutOff:
		n.cluster.StopKubelet(m.Node)
	default:
		n.cluster.StartKubelet(m.Node)
	}
	m.cutOff = cutOff
}

func (m *Machine) kubeadmFacts() world.KubeadmHost {
	facts := world.KubeadmHost{Kubeconfigs: maps.Clone(m.Kubeconfigs)}
	if api := m.API; api != nil {
		facts.APIServer = &world.APIServer{
			Address: world.Address{Host: m.IP, Port: APIPort}, Ready: !api.Sick && !m.restartingAPI() && m.kubeletAt.IsZero(), Names: slices.Clone(api.Names),
			CanIssue: !api.ExternalCA, TokenIssuers: []string{api.Issuer},
		}
	}
	return facts
}

func (m *Machine) setCertificate(o op.SetAPICertificate) *edit {
	if m.API == nil || m.API.ExternalCA {
		return refused(errors.New("the CA's key is not here"))
	}
	before := m.API.Names
	m.API.Names = slices.DeleteFunc(set(before, o.Add), func(name string) bool { return slices.Contains(o.Remove, name) })
	return &edit{takes: certificateTime, disrupts: true, undo: func() { m.API.Names = before }, check: func() error {
		if m.API.Sick {
			return errors.New("the API server is not ready")
		}
		return nil
	}}
}

func (n *Network) setKubeconfigs(m *Machine, o op.SetKubeconfigs) *edit {
	before, after := m.Kubeconfigs, maps.Clone(m.Kubeconfigs)
	for _, file := range o.Files {
		if _, exists := before[file]; !exists {
			return refused(fmt.Errorf("there is no %s", file))
		}
		after[file] = o.Server
	}
	m.Kubeconfigs = after
	return &edit{takes: kubeletTime, disrupts: true, undo: func() { m.Kubeconfigs = before }, check: func() error {
		if n.probe(o.Server) != world.Verified {
			return fmt.Errorf("the credentials do not work at %s", o.Server)
		}
		return nil
	}}
}

func set(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
