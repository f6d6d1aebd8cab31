package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/reconcile"
)

func (a *app) plan() *cobra.Command {
	var flags sourceFlags
	var atText, baseRef, out string
	var detailed bool
	var seen review
	command := sourceCommand("plan", "Show what would change, and write nothing", &flags, func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		revision, source, err := a.load(ctx, &flags, args)
		if err != nil {
			return err
		}
		seen.cluster = source.Cluster.Metadata.Name
		var at time.Time
		if atText != "" {
			at, err = parseTime("at", atText, source.Cluster.Spec.TimeZone)
			if err != nil {
				return err
			}
		}
		base, err := flags.loadBase(ctx, args, baseRef)
		if err != nil {
			return err
		}
		s, err := a.open(ctx, state.OneShot)
		if err != nil {
			return err
		}
		reader := reconcile.New(s.config)
		p, _, err := reader.Preview(ctx, source, at)
		reader.LookAhead(ctx, base, &p)
		reader.Compare(ctx, base, &p.Report)
		seen.report = &p.Report
		// A plan that was refused, or made from a partial reading, is still worth seeing.
		p.Report.Revision = revision
		if p.Report.Version != 0 {
			if err := a.printPlan(&p.Report); err != nil {
				return err
			}
		}
		if err == nil {
			err = a.savePlan(out, s, source, &p)
		}
		if err == nil && detailed && p.Report.Summary.Pending() > 0 {
			return exit{status: exitChanges}
		}
		return err
	})
	command.Flags().StringVar(&atText, "at", "", "plan as of this `time`")
	command.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if there are changes")
	a.reviewed(command, &flags, &seen)
	command.Flags().StringVar(&baseRef, "base", "", "set apart what this branch, tag or commit of the source needs as well")
	command.Flags().StringVar(&out, "out", "", "save the plan to this `file`, for apply --plan")
	a.grantFlags(command.Flags())
	a.hostFlags(command.Flags())
	return command
}

func (a *app) printPlan(r *report.Report) error {
	if a.json() {
		return a.printJSON(r)
	}
	// Markdown is drawn later, with any error.
	if a.output.value != formatMarkdown {
		render.New(a.stdout).Plan(r)
	}
	return nil
}
