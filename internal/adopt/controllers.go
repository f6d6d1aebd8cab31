package adopt

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/model/clusterapi"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// controlled is what was found of one controller.
type controlled struct {
	provider spec.Provider
	facts    world.Cloud
	err      error
}

// LookAtControllers adds the groups of Cluster API and of Karpenter, where some node shows that they run.
func (s *Survey) LookAtControllers(ctx context.Context, connect func(spec.Provider) (Cloud, error)) {
	var query world.CloudQuery
	for _, node := range s.site.Cluster.Nodes {
		query.ProviderIDs = append(query.ProviderIDs, node.ProviderID)
		if name := node.Annotations[clusterapi.ClusterAnnotation]; name != "" {
			s.clusterAPI = clusterapi.Ref{Namespace: node.Annotations[clusterapi.NamespaceAnnotation], Cluster: name, Name: world.EveryGroup}
		}
	}
	slices.Sort(query.ProviderIDs)
	if s.clusterAPI.Cluster != "" {
		query.Groups = append(query.Groups, world.GroupRef{Name: s.clusterAPI.GroupName()})
	}
	if slices.ContainsFunc(s.site.Cluster.Nodes, (*world.Node).OfKarpenter) {
		query.Groups = append(query.Groups, world.GroupRef{Name: world.Qualify(spec.ProviderKarpenter, world.EveryGroup)})
	}
	for _, ref := range query.Groups {
		provider, _ := world.ControllerOf(ref.Name)
		found := controlled{provider: provider}
		controller, err := connect(provider)
		if err == nil {
			err = controller.Refresh(ctx, query.For(provider))
			found.facts = controller.Facts()
		}
		found.err = err
		s.controllers = append(s.controllers, found)
	}
}

// controls reports whether a node is in a group of a controller's or, if that could not be read, may be.
func (s *Survey) controls(node *world.Node) bool {
	return slices.ContainsFunc(s.controllers, func(c controlled) bool {
		for _, instance := range c.facts.Instances {
			if instance.ProviderID != "" && instance.ProviderID == node.ProviderID {
				return true
			}
		}
		return c.err != nil && node.Annotations[clusterapi.MachineAnnotation] != "" && !node.ControlPlane()
	})
}

// controlledGroups returns a manifest for each MachineDeployment and NodePool, and the names of those that could sleep.
func (s *Survey) controlledGroups(out *Scaffold, taken names) (documents []document, sleepers []string) {
	for _, c := range s.controllers {
		if c.err != nil {
			out.note("the groups of provider %s are left out: %v", c.provider, c.err)
		}
		for _, g := range c.facts.Groups {
			name := path.Base(strings.TrimPrefix(g.Name, world.Qualify(c.provider, "")))
			d := document{
				kind: spec.KindNodeGroup, name: taken.claim(name), about: append([]string{"Its controller still launches its machines, and nodetide sets the pace at which they are replaced."}, g.Advice...),
				body: []string{"provider: " + string(c.provider), "existing:", "  name: " + quoted(name)},
			}
			if !out.offerOnly(&d, doubt(&c.facts, g, len(g.Members))) {
				sleepers = append(sleepers, quoted(d.name))
			}
			documents = append(documents, d)
		}
	}
	return documents, sleepers
}
