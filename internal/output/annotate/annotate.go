// Package annotate writes diagnostics in the forms that forges show on a file's lines.
package annotate

import (
	"fmt"
	"io"
	"strings"

	"github.com/nodetide/nodetide/internal/printable"
	"github.com/nodetide/nodetide/spec"
)

// A Finding is a fault or a warning. Its File is relative to the repository's root, with forward slashes.
type Finding struct {
	spec.Diagnostic
	Warning bool
}

func (f Finding) level() string {
	if f.Warning {
		return "warning"
	}
	return "error"
}

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes one workflow command for each finding.
func GitHub(out io.Writer, findings []Finding) error {
	for _, f := range findings {
		_, err := fmt.Fprintf(out, "::%s file=%s,line=%d,col=%d,title=nodetide::%s\n",
			f.level(), printable.Line(escapeProperty.Replace(f.File)), f.Line, f.Column, printable.Line(escapeMessage.Replace(f.Message)))
		if err != nil {
			return err
		}
	}
	return nil
}
