package spec

import (
	"io/fs"
	"path"
)

// A Position is a place in a file. Lines and columns count from 1.
type Position struct {
	File         string
	Line, Column int
}

// Locate finds where a field such as spec.template.image gets its value, in a source that Load accepts.
// That may be in an included file or in the Cluster's nodeGroupDefaults. It returns false for a field that is omitted.
func Locate(fsys fs.FS, source string, kind Kind, name, field string) (Position, bool) {
	l := &loader{root: path.Clean(source), walker: walker{fsys: fsys, seen: map[string]bool{}}}
	l.load()
	for _, m := range l.manifests {
		if m.kind == kind && m.name == name && m.has(field) {
			at := m.diagnostic(m.place(field), "")
			return Position{File: at.File, Line: at.Line, Column: at.Column}, true
		}
	}
	return Position{}, false
}
