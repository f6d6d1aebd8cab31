package spec

import (
	"cmp"

	"go.yaml.in/yaml/v3"
)

const defaultsPath = "spec.nodeGroupDefaults"

// groupDefaults is a private copy of a Cluster's nodeGroupDefaults. Merging nodes
// rather than values keeps each fault's place, and tells false and zero from omitted.
type groupDefaults struct {
	root   *yaml.Node
	files  map[*yaml.Node]string
	weight int
	faulty bool
}

// newGroupDefaults returns nil if the cluster has none.
func newGroupDefaults(cluster *manifest) *groupDefaults {
	root, _ := lookUp(cluster.root, defaultsPath)
	if root == nil {
		return nil
	}
	g := &groupDefaults{files: map[*yaml.Node]string{}, faulty: len(cluster.faults) > 0}
	g.root = g.clone(root, cluster)
	return g
}

func (g *groupDefaults) clone(node *yaml.Node, cluster *manifest) *yaml.Node {
	clone := *node
	clone.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		clone.Content[i] = g.clone(child, cluster)
	}
	g.files[&clone] = cmp.Or(cluster.files[node], cluster.file)
	g.weight += valueWeight + len(node.Value)
	return &clone
}

func (g *groupDefaults) owns(node *yaml.Node) bool { return g != nil && g.files[node] != "" }

// inherit puts the Cluster's defaults under the manifest, if it is a group that nodetide creates.
func (m *manifest) inherit(c *surroundings) {
	if variant := Provider(m.variant()); variant != ProviderAutoScaling && variant != ProviderEKSManaged {
		return
	}
	m.defaults, m.defaultsUnread = c.defaults, m.defaultsUnread || !c.defaultsKnown
	if m.defaults != nil {
		m.tally.expansion.Add(int64(m.defaults.weight))
		m.tally.values.Add(int64(len(m.defaults.files)))
		m.underlay(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Value: "spec"}, m.defaults.root}})
	}
}
