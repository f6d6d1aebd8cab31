package cli

import (
	"errors"

	"github.com/nodetide/nodetide/internal/output/annotate"
	"github.com/nodetide/nodetide/internal/source/folder"
	"github.com/nodetide/nodetide/spec"
)

const formatGitHub, formatSARIF = "github", "sarif"

// annotate prints the outcome of loading a source for a forge, and returns the error of the loading.
func (a *app) annotate(flags *sourceFlags, args []string, source *spec.Source, loadErr error) error {
	diagnostics, invalid := errors.AsType[spec.Diagnostics](loadErr)
	if !invalid && loadErr != nil {
		return loadErr
	}
	if !invalid {
		diagnostics = source.Warnings
	}
	origin, err := flags.origin(args)
	if err != nil {
		return err
	}
	var findings []annotate.Finding
	for _, diagnostic := range diagnostics {
		// The paths of a Git source are from its root already.
		if local, ok := origin.(*folder.Folder); ok {
			diagnostic.File = local.InRepository(diagnostic.File)
		}
		findings = append(findings, annotate.Finding{Diagnostic: diagnostic, Warning: !invalid})
	}
	if a.output.value == formatSARIF {
		err = annotate.SARIF(a.stdout, describeBuild().Version, findings)
	} else {
		err = annotate.GitHub(a.stdout, findings)
	}
	if err != nil {
		return err
	}
	return loadErr
}
