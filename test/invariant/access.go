package invariant

import (
	"fmt"
	"slices"
)

// Access is how the API and the nodes are reached. It is zero where machines are not followed.
type Access struct {
	// Clients are all that names an address of the API, whether or not it is running.
	Clients []Client
	// Paths holds every way that a connection to each of their addresses may go.
	Paths map[Address][]Path
	// IPs holds each node's address.
	IPs map[string]string
	// Forwarded holds, for each IP address that nginx sends traffic to, a machine that does so.
	Forwarded map[string]string
	// Editing names the nodes whose certificate, kubeconfigs or timings are being edited.
	Editing []string
	// Retuning names those of them whose kubelet gets new timings, which go a quarter at a time whatever the source says.
	Retuning []string
	// Working names those that run a script which needs them drained, or are yet to come back from a reboot.
	Working []string
}

// Address is where a server listens.
type Address struct {
	Host string
	Port int
}

// Client is a file, an object or a process.
type Client struct {
	Name string
	Address
}

// Path leads from the IP address that is dialled to that of an API server, or to none.
type Path struct {
	Entry, Server string
	// Names are those in the server's certificate.
	Names []string
}

// Unserved describes each client that has no path, or one on which its request would fail.
func (a Access) Unserved() (faults []string) {
	for _, client := range a.Clients {
		fault := func(what string) {
			faults = append(faults, fmt.Sprintf("%s uses %s:%d, %s", client.Name, client.Host, client.Port, what))
		}
		if len(a.Paths[client.Address]) == 0 {
			fault("where nothing answers")
		}
		for _, path := range a.Paths[client.Address] {
			if path.Server == "" {
				fault("which leads nowhere at " + path.Entry)
			} else if !slices.Contains(path.Names, client.Host) {
				fault("which the certificate of " + path.Server + " lacks")
			}
		}
	}
	return faults
}

// checkServed blames nodetide for each fault that its step has brought about.
func (c *Checker) checkServed() {
	if faults := c.now.Access.Unserved(); len(faults) > 0 {
		earlier := c.before.Access.Unserved()
		for _, fault := range faults {
			if !slices.Contains(earlier, fault) {
				c.report(Served, "%s", fault)
			}
		}
	}
}

// checkEdits judges each edit of a node that has just begun.
func (c *Checker) checkEdits() {
	editing := c.now.Access.Editing
	for _, name := range editing {
		node, _ := c.now.node(name)
		if slices.Contains(c.before.Access.Editing, name) {
			continue
		}
		c.checkPause("", "edited node "+name)
		alike, busy := 0, 0
		for _, other := range c.now.Nodes {
			if other.controlPlane() == node.controlPlane() {
				alike++
				if slices.Contains(editing, other.Name) {
					busy++
				}
			}
		}
		c.judge(Batches, func(l *Limits) string {
			batch := l.Batch
			if slices.Contains(c.now.Access.Retuning, name) {
				batch = Percent(25)
			}
			if busy > 1 && (node.controlPlane() || batch == nil || busy > batch(alike)) {
				return fmt.Sprintf("editing %s makes %d of %d such nodes at once", name, busy, alike)
			}
			return ""
		})
	}
}

// checkUnfronted judges something that was done to a healthy node in order to take it out.
func (c *Checker) checkUnfronted(node Node, what string) {
	instance, _ := c.before.instance(node.Instance)
	if host := c.before.Access.Forwarded[c.before.Access.IPs[node.Name]]; host != "" && node.Ready && !instance.Involuntary && !c.recent(c.nodes[node.Name].readyAt) {
		c.report(DrainFirst, "node %s %s while nginx on %s sends to it", node.Name, what, host)
	}
}

// checkNotEndpoint judges the end of a node that was the only way in for some client. Its own clients end with it.
func (c *Checker) checkNotEndpoint(node Node) {
	before := c.before.Access
	for _, client := range c.now.Access.Clients {
		paths := before.Paths[client.Address]
		if len(paths) > 0 && !slices.ContainsFunc(paths, func(p Path) bool { return p.Entry != before.IPs[node.Name] }) {
			c.report(EndpointStays, "node %s ended while %s reached the API at it", node.Name, client.Name)
			return
		}
	}
}

func (n Node) controlPlane() bool {
	_, labelled := n.Labels["node-role.kubernetes.io/control-plane"]
	return labelled
}
