package spec

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Placeholder marks a value that `nodetide import` left to be filled in. A source that holds one is valid, but fits no cluster.
const Placeholder = "fill-me-in"

// placeholders returns a warning for each value at or below node that holds the mark.
func (m *manifest) placeholders(node *yaml.Node) (found Diagnostics) {
	if node.Kind == yaml.ScalarNode && marked(node.Value) {
		return Diagnostics{m.diagnostic(node, excerpt(node.Value)+" is a placeholder; fill it in before you plan or apply")}
	}
	for _, child := range node.Content {
		if !m.tally.exceeded() {
			found = append(found, m.placeholders(child)...)
		}
	}
	return found
}

// Unfilled returns an error if the source still holds a placeholder.
func (s *Source) Unfilled() error {
	if s.placeholders == 0 {
		return nil
	}
	return fmt.Errorf("the source still has placeholders; replace every value with %q in it, which `nodetide validate` lists", Placeholder)
}

// marked also knows the mark with underscores, for the fields that take no hyphen.
func marked(value string) bool {
	return strings.Contains(value, Placeholder) || strings.Contains(value, "fill_me_in")
}
