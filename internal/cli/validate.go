package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/annotate"
	"github.com/nodetide/nodetide/internal/source/folder"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

const formatGitHub, formatSARIF = "github", "sarif"

// validation is the result of `validate`, over every cluster that it found.
type validation struct {
	Valid     bool             `json:"valid"`
	Manifests int              `json:"manifests"`
	Skipped   int              `json:"skipped"`
	Faults    spec.Diagnostics `json:"faults"`
	Warnings  spec.Diagnostics `json:"warnings"`
	Sources   []validSource    `json:"sources"`

	// fleet means that the sources were found under the folder that was given.
	fleet    bool
	findings []annotate.Finding
	seen     map[spec.Diagnostic]bool
}

type validSource struct {
	Path      string `json:"path"`
	Valid     bool   `json:"valid"`
	Cluster   string `json:"cluster,omitempty"`
	Manifests int    `json:"manifests"`
	Skipped   int    `json:"skipped"`
}

func (a *app) validate() *cobra.Command {
	var flags sourceFlags
	command := sourceCommand("validate", "Check the manifests of one cluster or many, and report every fault", &flags, func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			args = []string{"."}
		}
		result := &validation{Faults: spec.Diagnostics{}, Warnings: spec.Diagnostics{}, seen: map[spec.Diagnostic]bool{}}
		for i := range args {
			origin, err := flags.origin(args[i:])
			if err != nil {
				return err
			}
			all, err := reconcile.CheckAll(cmd.Context(), origin)
			if err != nil {
				return err
			}
			for _, checked := range all {
				result.add(origin, checked)
			}
		}
		result.Valid = len(result.Faults) == 0
		return a.showValidation(result)
	})
	command.Use, command.Args = "validate [SOURCE...]", cobra.ArbitraryArgs
	a.formats(command, formatGitHub, formatSARIF)
	return command
}

func (v *validation) add(origin reconcile.Origin, checked reconcile.Checked) {
	v.note(origin, &v.Faults, checked.Faults)
	v.note(origin, &v.Warnings, checked.Warnings)
	if checked.Path == "" {
		v.fleet = true
		return
	}
	one := validSource{Path: checked.Path}
	if source := checked.Source; source != nil {
		one.Valid, one.Cluster, one.Manifests, one.Skipped = true, source.Cluster.Metadata.Name, len(source.Documents()), source.Skipped
	}
	v.Sources, v.Manifests, v.Skipped = append(v.Sources, one), v.Manifests+one.Manifests, v.Skipped+one.Skipped
}

// note lists a diagnostic once, however many clusters include its file.
func (v *validation) note(origin reconcile.Origin, list *spec.Diagnostics, diagnostics spec.Diagnostics) {
	for _, diagnostic := range diagnostics {
		if v.seen[diagnostic] {
			continue
		}
		v.seen[diagnostic], *list = true, append(*list, diagnostic)
		// The paths of a Git source are from its root already.
		if local, ok := origin.(*folder.Folder); ok {
			diagnostic.File = local.InRepository(diagnostic.File)
		}
		v.findings = append(v.findings, annotate.Finding{Diagnostic: diagnostic, Warning: list == &v.Warnings})
	}
}

func (a *app) showValidation(v *validation) (err error) {
	a.warn(v.Warnings)
	switch a.output.value {
	case formatSARIF:
		err = annotate.SARIF(a.stdout, describeBuild().Version, v.findings)
	case formatGitHub:
		err = annotate.GitHub(a.stdout, v.findings)
	case formatJSON:
		err = a.printJSON(v)
		if err == nil && !v.Valid {
			return exit{status: exitError}
		}
	default:
		for _, source := range v.Sources {
			err = errors.Join(err, a.sayValid(source, len(v.Sources) > 1 || v.fleet))
		}
	}
	if err == nil && !v.Valid {
		return v.Faults
	}
	return err
}

func (a *app) sayValid(source validSource, among bool) error {
	var place, skipped string
	if among {
		place = " in " + source.Path
	}
	if source.Skipped > 0 {
		skipped = fmt.Sprintf("; skipped %s of other tools", report.Plural(source.Skipped, "document"))
	}
	switch {
	case source.Valid:
		return a.say("Valid: %s for cluster %s%s%s.", report.Plural(source.Manifests, "manifest"), source.Cluster, place, skipped)
	case among:
		return a.say("Not valid: the source%s.", place)
	}
	return nil
}
