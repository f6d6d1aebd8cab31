package spec

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// addsUp is the one list that a merge extends, so that no cluster drops a shared freeze by accident.
const addsUp = ".spec.disruption.deny"

// A layer is one document that went into a manifest.
type layer struct {
	file string
	root *yaml.Node
}

// layOver merges the manifest onto an included one.
func (m *manifest) layOver(base *manifest) {
	m.layers = append(base.stack(), layer{m.file, m.root})
	m.root, m.files = base.root, base.files
	if m.files == nil {
		m.files = map[*yaml.Node]string{}
		m.attribute(m.root, base.file)
	}
	m.addLayer(m.layers[len(m.layers)-1])
}

func (m *manifest) stack() []layer {
	if m.layers == nil {
		return []layer{{m.file, m.root}}
	}
	return m.layers
}

func (m *manifest) addLayer(l layer) {
	m.root = merge(l.root, m.root, "", true)
	m.attribute(m.root, l.file)
}

// attribute notes the file of each node that has none yet. What is below a known node is known too.
func (m *manifest) attribute(node *yaml.Node, file string) {
	if m.files == nil || m.files[node] != "" {
		return
	}
	m.files[node] = file
	for _, child := range node.Content {
		m.attribute(child, file)
	}
}

// underlay puts defaults below the lowest layer, so that a null in any layer removes a default too.
func (m *manifest) underlay(defaults *yaml.Node) {
	layers := m.stack()
	m.root = merge(layers[0].root, defaults, "", false)
	m.attribute(m.root, layers[0].file)
	for _, l := range layers[1:] {
		m.addLayer(l)
	}
}

// merge returns own over base, changing neither. Mappings merge by key, an explicit null removes the base's
// key, and anything else replaces it. Between layers deny windows add up, and a key with nothing under it changes nothing.
func merge(own, base *yaml.Node, path string, layers bool) *yaml.Node {
	merged := *own
	switch {
	case layers && isNull(own) && base.Kind != yaml.ScalarNode:
		return base
	case layers && path == addsUp && own.Kind == yaml.SequenceNode && base.Kind == yaml.SequenceNode:
		merged.Content = slices.Concat(base.Content, own.Content)
		return &merged
	case own.Kind != yaml.MappingNode || base.Kind != yaml.MappingNode:
		return own
	}
	inherited := make(map[string]*yaml.Node, len(base.Content)/2)
	for key, value := range pairs(base) {
		inherited[key.Value] = value
	}
	merged.Content = make([]*yaml.Node, 0, len(own.Content)+len(base.Content))
	for key, value := range pairs(own) {
		if under := inherited[key.Value]; under == nil {
			merged.Content = append(merged.Content, key, value)
		} else if !isNull(value) || value.Value == "" {
			merged.Content = append(merged.Content, key, merge(value, under, path+"."+key.Value, layers))
		}
	}
	rest := withMissing(slices.Clip(own.Content), []*yaml.Node{base})[len(own.Content):]
	merged.Content = append(merged.Content, rest...)
	return &merged
}
