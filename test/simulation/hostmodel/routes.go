package hostmodel

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/invariant"
)

func (n *Network) resolve(host string) []string {
	if _, err := netip.ParseAddr(host); err == nil {
		return []string{host}
	}
	return n.Records[host]
}

// paths returns every way that a connection to the address may go. Clients and balancers pass over machines that are down.
func (n *Network) paths(address world.Address) (paths []invariant.Path) {
	if targets, exists := n.Outside(address); exists {
		return n.onward("", targets)
	}
	for _, ip := range n.resolve(address.Host) {
		m, at := n.Machine(ip), world.Address{Host: ip, Port: address.Port}
		if m == nil || m.Down {
			continue
		}
		targets := []world.Address{at}
		for _, file := range m.Nginx.running() {
			if servers, listens := file[fmt.Sprint(at.Port, "/tcp")]; listens && !n.Closed[at] {
				targets = servers
			}
		}
		paths = append(paths, n.onward(m.IP, targets)...)
	}
	return paths
}

func (n *Network) onward(entry string, targets []world.Address) (paths []invariant.Path) {
	for _, target := range targets {
		if m := n.Machine(target.Host); m != nil && m.API != nil && !m.Down && target.Port == APIPort && !n.Closed[target] {
			paths = append(paths, invariant.Path{Entry: entry, Server: m.IP, Names: m.API.Names})
		}
	}
	if paths == nil {
		return []invariant.Path{{Entry: entry}}
	}
	return paths
}

// probe is one connection, so it shows only the best of the paths.
func (n *Network) probe(address world.Address) world.Reach {
	paths := n.paths(address)
	if paths == nil && len(n.resolve(address.Host)) == 0 {
		return world.Unresolved
	}
	reach := world.Closed
	for _, path := range paths {
		if path.Server != "" && n.Machine(path.Server).restartingAPI() {
			continue
		}
		if slices.Contains(path.Names, address.Host) {
			return world.Verified
		} else if path.Server != "" {
			reach = world.Open
		}
	}
	return reach
}

// Truth is what the checker is to judge.
func (n *Network) Truth() invariant.Access {
	truth := invariant.Access{Paths: map[invariant.Address][]invariant.Path{}, Forwarded: n.forwarded(), IPs: map[string]string{}}
	client := func(name string, server world.Address) {
		if server.IsZero() {
			return
		}
		address := invariant.Address(server)
		if _, known := truth.Paths[address]; !known {
			truth.Paths[address] = n.paths(server)
		}
		truth.Clients = append(truth.Clients, invariant.Client{Name: name, Address: address})
	}
	for _, m := range n.Machines() {
		if m.Node == "" {
			continue
		}
		truth.IPs[m.Node] = m.IP
		if m.working() {
			truth.Working = append(truth.Working, m.Node)
		}
		if m.edit != nil && m.edit.disrupts {
			truth.Editing = append(truth.Editing, m.Node)
			if _, tunes := m.edit.op.(op.SetKubelet); tunes {
				truth.Retuning = append(truth.Retuning, m.Node)
			}
		}
		for _, file := range slices.Sorted(maps.Keys(m.Kubeconfigs)) {
			client(file+" of "+m.Node, m.Kubeconfigs[file])
		}
	}
	if k := n.cluster.Kubeadm(); k != nil {
		client("controlPlaneEndpoint", k.Endpoint)
		client("cluster-info", k.Discovery)
		client("nodetide", n.cluster.Server)
		for _, c := range k.Clients {
			client(c.Name, c.Server)
			pods := c.Pods()
			for _, node := range slices.Sorted(maps.Keys(pods)) {
				if truth.IPs[node] != "" && !n.Machine(node).Down {
					client(c.Name+" on "+node, pods[node])
				}
			}
		}
	}
	return truth
}

func (n *Network) forwarded() map[string]string {
	hosts := map[string]string{}
	for _, m := range n.machines {
		for name, file := range m.Nginx.running() {
			if !m.Nginx.released[name] && !m.Down {
				for _, ip := range file.targets() {
					hosts[ip] = m.IP
				}
			}
		}
	}
	return hosts
}
