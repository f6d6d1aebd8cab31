package spec

import (
	"iter"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// pairs yields the keys and values of a mapping, and nothing for any other node or nil.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

func entry(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for key, value := range pairs(mapping) {
		if key.Value == name {
			return key, value
		}
	}
	return nil, nil
}

// lookUp follows a path such as spec.roles[0].port. It returns the value, or nil
// if that is omitted, and the node to point at: the nearest that exists.
func lookUp(root *yaml.Node, path string) (value, place *yaml.Node) {
	value, place = root, root
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' }) {
		key, next := entry(value, step)
		if digits, isIndex := strings.CutSuffix(step, "]"); isIndex {
			if i, err := strconv.Atoi(digits); err == nil && value.Kind == yaml.SequenceNode && i < len(value.Content) {
				key, next = value.Content[i], value.Content[i]
			}
		}
		if isNull(next) {
			return nil, place
		}
		value, place = next, key
		if next.Kind == yaml.ScalarNode {
			place = next
		}
	}
	return value, place
}

// textAt returns the scalar at a path, or "".
func textAt(root *yaml.Node, path string) string {
	if value, _ := lookUp(root, path); value != nil {
		return value.Value
	}
	return ""
}

func isNull(node *yaml.Node) bool {
	return node == nil || (node.Kind == yaml.ScalarNode && node.Tag == "!!null")
}

// countValues counts a node and all below it, each as often as aliases repeat it.
func countValues(node *yaml.Node) int {
	count := 1
	for _, child := range node.Content {
		count += countValues(child)
	}
	return count
}
