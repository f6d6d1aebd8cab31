package spec

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

const defaultsPath = "spec.nodeGroupDefaults"

// groupDefaults is a private copy of a Cluster's nodeGroupDefaults. Merging nodes
// rather than values keeps each fault's place, and tells false and zero from omitted.
type groupDefaults struct {
	file   string
	root   *yaml.Node
	nodes  map[*yaml.Node]bool
	weight int
	faulty bool
}

// newGroupDefaults returns nil if the cluster has none.
func newGroupDefaults(cluster *manifest) *groupDefaults {
	root, _ := lookUp(cluster.root, defaultsPath)
	if root == nil {
		return nil
	}
	g := &groupDefaults{file: cluster.file, nodes: map[*yaml.Node]bool{}, faulty: len(cluster.faults) > 0}
	g.root = g.clone(root)
	return g
}

func (g *groupDefaults) clone(node *yaml.Node) *yaml.Node {
	clone := *node
	clone.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		clone.Content[i] = g.clone(child)
	}
	g.nodes[&clone] = true
	g.weight += valueWeight + len(node.Value)
	return &clone
}

func (g *groupDefaults) owns(node *yaml.Node) bool { return g != nil && g.nodes[node] }

// inherit puts the Cluster's defaults under the manifest, if it is a group that nodetide creates.
func (m *manifest) inherit(c *surroundings) {
	if variant := Provider(m.variant()); variant != ProviderAutoScaling && variant != ProviderEKSManaged {
		return
	}
	m.defaults, m.defaultsUnread = c.defaults, !c.defaultsKnown
	if m.defaults != nil {
		m.tally.expansion.Add(int64(m.defaults.weight))
		m.tally.values.Add(int64(len(m.defaults.nodes)))
		m.root = merge(m.root, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Value: "spec"}, m.defaults.root}})
	}
}

// merge returns own over base, changing neither. Mappings merge by key, an
// explicit null removes the base's key, and anything else replaces it.
func merge(own, base *yaml.Node) *yaml.Node {
	if own.Kind != yaml.MappingNode || base.Kind != yaml.MappingNode {
		return own
	}
	inherited := make(map[string]*yaml.Node, len(base.Content)/2)
	for key, value := range pairs(base) {
		inherited[key.Value] = value
	}
	merged := *own
	merged.Content = make([]*yaml.Node, 0, len(own.Content)+len(base.Content))
	for key, value := range pairs(own) {
		if under := inherited[key.Value]; under == nil {
			merged.Content = append(merged.Content, key, value)
		} else if !isNull(value) || value.Value == "" {
			merged.Content = append(merged.Content, key, merge(value, under))
		}
	}
	rest := withMissing(slices.Clip(own.Content), []*yaml.Node{base})[len(own.Content):]
	merged.Content = append(merged.Content, rest...)
	return &merged
}
