package adopt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

const hostnameLabel = "kubernetes.io/hostname"

func hasLabel(key string) func(*world.Node) bool {
	return func(node *world.Node) bool {
		_, ok := node.Labels[key]
		return ok
	}
}

// cloudGroups returns a manifest for each group, and the names of those that could sleep.
func (s *Survey) cloudGroups(out *Scaffold, taken names) (documents []document, sleepers []string) {
	nodes := map[string][]*world.Node{}
	for _, node := range s.site.Cluster.Nodes {
		name := s.groupOf(node)
		nodes[name] = append(nodes[name], node)
	}
	for _, g := range s.cloud.Groups {
		provider, name := spec.ProviderAutoScaling, g.Name
		if s.onGKE() {
			provider = spec.ProviderGKEPool
		} else if g.Managed != nil {
			provider, name = spec.ProviderEKSManaged, g.Managed.Name
		}
		d := document{
			kind: spec.KindNodeGroup, name: taken.claim(name),
			about: []string{"Whatever made this group keeps its template and sizes. nodetide replaces the nodes that fall behind that template."},
			body:  []string{"provider: " + string(provider), "existing:", "  name: " + quoted(name)},
		}
		if s.onGKE() {
			d.about = []string{"Whatever made this pool keeps its settings, and GKE upgrades it. nodetide puts it to sleep, and retires and repairs its nodes."}
		}
		if !out.offerOnly(&d, doubt(&s.cloud, g, len(nodes[g.Name]))) && !slices.ContainsFunc(nodes[g.Name], (*world.Node).ControlPlane) {
			sleepers = append(sleepers, quoted(d.name))
		}
		documents = append(documents, d)
	}
	return documents, sleepers
}

// offerOnly comments a NodeGroup out if there is a doubt, and reports whether there is.
func (s *Scaffold) offerOnly(d *document, doubt string) bool {
	if doubt != "" {
		d.offered, d.about = true, append(d.about, "Commented out, since "+doubt+".", howToUse)
		s.note("NodeGroup %s is commented out, since %s", d.name, doubt)
	}
	return d.offered
}

// doubt says why naming a group is a decision, and not only a description.
func doubt(cloud *world.Cloud, g *world.Group, nodes int) string {
	var behind []string
	for _, id := range g.Members {
		if instance := cloud.Instances[id]; instance != nil && instance.Behind != "" {
			behind = append(behind, instance.Behind)
		}
	}
	switch {
	case nodes == 0 && len(g.Members) > 0:
		return "it has the cluster's tag, but none of its machines is a node here"
	case len(behind) > 0:
		return fmt.Sprintf("naming it would replace %s already behind its template (%s)", report.Plural(len(behind), "machine"), behind[0])
	case g.RevisionProblem != "":
		return "what it launches is not known: " + g.RevisionProblem
	}
	return ""
}

// staticGroups describes the nodes that no cloud group holds.
func (s *Survey) staticGroups(out *Scaffold, taken names) (documents []document) {
	var control, workers []*world.Node
	foreign, cloudControl := 0, false
	for _, node := range s.site.Cluster.Nodes {
		switch {
		case s.controls(node), s.runByCloud(node):
		case node.OfKarpenter() || awsworld.OnFargate(node):
			foreign++
		case s.groupOf(node) != "":
			cloudControl = cloudControl || node.ControlPlane()
		case node.ControlPlane():
			control = append(control, node)
		default:
			workers = append(workers, node)
		}
	}
	if foreign > 0 {
		out.note("left alone, as Karpenter's or Fargate's: %s", report.Plural(foreign, "node"))
	}
	// A selector outranks membership, so one that could ever match a cloud group's node would make that node static.
	labelled := !slices.ContainsFunc(control, func(node *world.Node) bool { return !hasLabel(controlPlaneLabel)(node) })
	for _, part := range []struct {
		name     string
		nodes    []*world.Node
		operator spec.Operator
		byRole   bool
	}{
		{"control-plane", control, spec.OperatorExists, labelled && !cloudControl},
		{"static-workers", workers, spec.OperatorDoesNotExist, labelled && !s.cloud.Read.Known() && len(s.controllers) == 0},
	} {
		requirement := fmt.Sprintf("{key: %s, operator: %s}", controlPlaneLabel, part.operator)
		if !part.byRole {
			requirement = byHostname(out, part.nodes)
		}
		if len(part.nodes) > 0 && requirement != "" {
			documents = append(documents, document{
				kind: spec.KindNodeGroup, name: taken.claim(part.name),
				about: []string{"Machines that nodetide can neither create nor destroy."},
				body:  []string{"provider: static", "nodeSelector:", "  matchExpressions:", "    - " + requirement},
			})
		}
	}
	return documents
}

func byHostname(out *Scaffold, nodes []*world.Node) string {
	var hosts []string
	for _, node := range nodes {
		if host := node.Labels[hostnameLabel]; host == "" {
			out.note("node %s is in no NodeGroup, since it has no label %s", node.Name, hostnameLabel)
		} else if !slices.Contains(hosts, quoted(host)) {
			hosts = append(hosts, quoted(host))
		}
	}
	if len(hosts) == 0 {
		return ""
	}
	return fmt.Sprintf("{key: %s, operator: In, values: [%s]}", hostnameLabel, strings.Join(hosts, ", "))
}
