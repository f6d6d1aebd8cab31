package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/printable"
)

// A Diagnostic is a fault or a warning, at a place in a file.
type Diagnostic struct {
	// File is the path inside the file system that was given to Load.
	File string `json:"file"`
	// Line and Column count from 1. What concerns a whole file or folder is at 1:1.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Message reads "Kind name: cause; cure", without the first part if no manifest is concerned.
	Message string `json:"message"`
}

// String returns "file:line:column: message" as one line, with any control character escaped.
func (d Diagnostic) String() string {
	return printable.Line(fmt.Sprintf("%s:%d:%d: %s", d.File, d.Line, d.Column, d.Message))
}

// Diagnostics is a list of faults or warnings, sorted by place.
type Diagnostics []Diagnostic

// Error returns one line for each diagnostic.
func (ds Diagnostics) Error() string {
	lines := make([]string, len(ds))
	for i, d := range ds {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

func (ds Diagnostics) sorted() Diagnostics {
	slices.SortFunc(ds, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ds)
}

func fileFault(file, format string, args ...any) Diagnostic {
	return Diagnostic{File: file, Line: 1, Column: 1, Message: fmt.Sprintf(format, args...)}
}
