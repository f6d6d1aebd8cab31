// Package adopt makes a first source: from a live cluster, or from other tools' manifests.
package adopt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/spec"
)

// A field is a value in another tool's manifest, which remembers whether it was carried over.
// A nil field is an absent one, and every method takes that.
type field struct {
	file         string
	line, column int
	parent       *field
	// key is the field's name, or its index in brackets.
	key string
	// title is the kind and name, on the root of a manifest.
	title    string
	kind     yaml.Kind
	value    string
	block    bool
	children []*field
	// used means that the field and all below it are accounted for; lost says why they were not carried over.
	used bool
	lost string
}

// newField leaves out nulls, which Kubernetes takes for absent values.
func newField(file string, at, node *yaml.Node, parent *field, key string) (*field, error) {
	f := &field{file: file, line: at.Line, column: at.Column, parent: parent, key: key, kind: node.Kind, value: node.Value, block: node.Style == yaml.LiteralStyle}
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i++ {
		at, key := node.Content[i], fmt.Sprintf("[%d]", i)
		if node.Kind == yaml.MappingNode {
			key, i = at.Value, i+1
		}
		child, err := newField(file, at, node.Content[i], f, key)
		if err != nil {
			return nil, err
		}
		if seen[key] {
			return nil, child.fault("%s is given twice; remove one", child.path())
		}
		seen[key] = true
		if node.Content[i].Tag != "!!null" {
			f.children = append(f.children, child)
		}
	}
	return f, nil
}

// get follows keys that are joined by dots.
func (f *field) get(path string) *field {
	for key := range strings.SplitSeq(path, ".") {
		f = f.child(key)
	}
	return f
}

func (f *field) child(key string) *field {
	return find(f.members(), func(child *field) bool { return child.key == key })
}

func (f *field) items() []*field   { return f.childrenOf(yaml.SequenceNode) }
func (f *field) members() []*field { return f.childrenOf(yaml.MappingNode) }

func (f *field) childrenOf(kind yaml.Kind) []*field {
	if f == nil || f.kind != kind {
		return nil
	}
	return f.children
}

func (f *field) scalar() bool { return f != nil && f.kind == yaml.ScalarNode }

// peek returns a scalar's text.
func (f *field) peek() string {
	if !f.scalar() {
		return ""
	}
	return f.value
}

// take is peek, and counts the scalar as carried over.
func (f *field) take() string {
	if f.scalar() {
		f.used = true
	}
	return f.peek()
}

// takeIf takes a scalar only if it is one of the values, in any letter case.
func (f *field) takeIf(values ...string) bool {
	matches := f.scalar() && slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, f.value) })
	if matches {
		f.used = true
	}
	return matches
}

// skip accounts for a field that holds no setting, or one that is carried over whole.
func (f *field) skip() {
	if f != nil {
		f.used = true
	}
}

func (f *field) lose(format string, args ...any) {
	if f != nil {
		f.lost = fmt.Sprintf(format, args...)
	}
}

// usual is the other tool's default for a field that its owner leaves out.
func usual(owner *field, value string) *field {
	return &field{file: owner.file, line: owner.line, column: owner.column, kind: yaml.ScalarNode, value: value}
}

// or returns the field or, if it is absent, that default.
func (f *field) or(owner *field, value string) *field { return cmp.Or(f, usual(owner, value)) }

func (f *field) touched() bool {
	return f.used || f.lost != "" || slices.ContainsFunc(f.children, (*field).touched)
}

// leftovers names what was not carried over, each part by its topmost field.
func (f *field) leftovers() (notes spec.Diagnostics) {
	switch {
	case f.lost != "":
		return spec.Diagnostics{f.note("%s is not carried over: %s", f.path(), f.lost)}
	case !f.touched() && f.kind != yaml.ScalarNode && len(f.children) == 0:
		return nil
	case !f.touched():
		return spec.Diagnostics{f.note("%s is not carried over", f.path())}
	}
	for _, child := range f.children {
		if !f.used || child.touched() {
			notes = append(notes, child.leftovers()...)
		}
	}
	return notes
}

func (f *field) path() string {
	switch {
	case f.parent == nil || f.title != "":
		return "the document"
	case f.parent.parent == nil || f.parent.title != "":
		return f.key
	case f.parent.kind == yaml.SequenceNode:
		return f.parent.path() + f.key
	}
	return f.parent.path() + "." + f.key
}

func (f *field) place() string { return fmt.Sprintf("%s:%d", f.file, f.line) }

func (f *field) note(format string, args ...any) spec.Diagnostic {
	message := fmt.Sprintf(format, args...)
	for at := f; at != nil; at = at.parent {
		if at.title != "" {
			message = at.title + ": " + message
			break
		}
	}
	return spec.Diagnostic{File: f.file, Line: f.line, Column: f.column, Message: oneLine(message)}
}

func (f *field) fault(format string, args ...any) error {
	return spec.Diagnostics{f.note(format, args...)}
}

func find[T any](all []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(all, matches); i >= 0 {
		return all[i]
	}
	return nil
}

// named finds the item of a list that has that name.
func named(list *field, name string) *field {
	return find(list.items(), func(item *field) bool { return item.get("name").peek() == name })
}
