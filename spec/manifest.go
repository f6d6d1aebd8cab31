package spec

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A manifest is one of our documents on its way from nodes to a typed value.
type manifest struct {
	tally *tally
	file  string
	root  *yaml.Node
	kind  Kind
	name  string
	// layers holds the documents that root was merged from, lowest first, and files the file of each of their nodes.
	layers []layer
	files  map[*yaml.Node]string
	// defaults is what the Cluster put under it, if anything.
	defaults *groupDefaults
	// defaultsUnread means that a missing field may be in defaults that a fault elsewhere has hidden.
	defaultsUnread bool
	value          Document

	faults, warnings Diagnostics
	// broken holds the paths that could not be decoded. Later checks keep quiet about them.
	broken []string
}

func (m *manifest) has(path string) bool {
	value, _ := lookUp(m.root, path)
	return value != nil
}

// sound reports whether everything at, above and below each path was decoded.
func (m *manifest) sound(paths ...string) bool {
	for _, broken := range m.broken {
		for _, path := range paths {
			if within(path, broken) || within(broken, path) {
				return false
			}
		}
	}
	return true
}

func within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// fault reports a message that continues the path, as in "spec.size.min" and "is above max".
func (m *manifest) fault(path, format string, args ...any) {
	if m.sound(path) {
		m.report(m.place(path), path+" "+fmt.Sprintf(format, args...))
	}
}

func (m *manifest) warn(path, format string, args ...any) {
	if len(m.warnings) < maxFaultsPerManifest {
		m.warnings = append(m.warnings, m.diagnostic(m.place(path), path+" "+fmt.Sprintf(format, args...)))
	}
}

func (m *manifest) report(at *yaml.Node, message string) {
	if len(m.faults) < maxFaultsPerManifest && !m.tally.exceeded() {
		m.faults = append(m.faults, m.diagnostic(at, message))
	}
}

func (m *manifest) place(path string) *yaml.Node {
	_, place := lookUp(m.root, path)
	return place
}

func (m *manifest) diagnostic(at *yaml.Node, message string) Diagnostic {
	m.tally.diagnostics.Add(1)
	d := Diagnostic{File: cmp.Or(m.files[at], m.file), Line: at.Line, Column: at.Column, Message: m.title() + ": " + message}
	if m.defaults.owns(at) {
		d.File = m.defaults.files[at]
	}
	return d
}

func (m *manifest) title() string {
	switch {
	case m.name == "":
		return string(m.kind)
	case len(m.name) <= 63 && formats["name"].pattern.MatchString(m.name):
		return string(m.kind) + " " + m.name
	default:
		return string(m.kind) + " " + excerpt(m.name)
	}
}

// where returns the manifest's file and line, for another's message.
func (m *manifest) where() string { return fmt.Sprintf("%s:%d", m.file, m.root.Line) }

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }
