package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

type applyFlags struct {
	oneShotFlags
	source   sourceFlags
	saved    savedPlan
	bind     bool
	takeOver bool
	detailed bool
}

func (a *app) apply() *cobra.Command {
	var flags applyFlags
	command := sourceCommand("apply", "Show the plan, ask, and carry it out", &flags.source, func(cmd *cobra.Command, args []string) error {
		return a.runApply(cmd.Context(), &flags, args)
	})
	command.Long = command.Short + ". It runs until only the clock is awaited.\n\n" +
		"Exit status: 0 done; 1 error; 2 a change awaits the clock (with --detailed-exitcode); 3 blocked; 4 timed out."
	command.Example = "  nodetide apply clusters/dev\n  nodetide apply https://git.example/fleet --path clusters/dev --yes"
	flags.register(command.Flags())
	flags.saved.register(command.Flags())
	consentFlag(command.Flags(), &flags.bind, "bind", "accept that this cluster is the one meant, when the Cluster has no spec.id")
	consentFlag(command.Flags(), &flags.takeOver, "take-over", "make a running daemon stand by until it is resumed")
	command.Flags().BoolVar(&flags.detailed, "detailed-exitcode", false, "exit with 2 if a change awaits a window, a timer or a pause")
	a.grantFlags(command.Flags())
	a.hostFlags(command.Flags())
	return command
}

func (a *app) runApply(ctx context.Context, flags *applyFlags, args []string) error {
	if err := flags.check(); err != nil {
		return err
	}
	revision, source, err := a.load(ctx, &flags.source, args)
	if err != nil {
		return err
	}
	s, err := a.open(ctx, state.OneShot)
	if err != nil {
		return err
	}
	if err := reconcile.RefuseNewer(ctx, s.cluster); err != nil {
		return err
	}
	if err := flags.saved.open(s, source); err != nil {
		return err
	}
	s.config.Bind, flags.yes = flags.bind, flags.yes || flags.saved.path != ""
	preview, bound, err := reconcile.New(s.config).Preview(ctx, source, time.Time{})
	if err != nil {
		return err
	}
	preview.Report.Revision = revision
	a.showBeforeAsking(&preview.Report)
	if err := flags.saved.enforce(s, &preview); err != nil {
		return err
	}

	daemon, err := liveDaemon(ctx, s)
	if err != nil {
		return err
	}
	if daemon != "" && !flags.takeOver {
		return fmt.Errorf("%s holds the Lease; commit the change for it to apply, or pass --take-over; if it has just died, try again in a few seconds", daemon)
	}
	if !bound && !flags.bind {
		if err := a.confirmBinding(ctx, s, source, flags.yes); err != nil {
			return err
		}
	}
	if preview.Report.Summary.Pending() > 0 && !flags.yes {
		if err := a.confirm(ctx, "Apply these changes?"); err != nil {
			return err
		}
	}
	if flags.takeOver {
		request := newRequest("apply --take-over")
		if err := s.cluster.EditOverrides(ctx, func(o *state.Overrides) {
			o.StandBy = &request
			o.Note(request, report.Object{}, "have the daemons stand by")
		}); err != nil {
			return err
		}
		defer fmt.Fprintln(a.stderr, "Daemons stand by until you run `nodetide resume`.")
	}
	s.config.Bind = true
	s.config.Lineage, _ = flags.source.loaded.(reconcile.Lineage)
	last, err := a.converge(ctx, s, &flags.oneShotFlags, reconcile.Candidate{Revision: revision, Source: source}, nil)
	return a.conclude(&last, err, flags.detailed)
}

// confirmBinding asks about a cluster that has never been bound. One that is another source's needs --bind.
func (a *app) confirmBinding(ctx context.Context, s *session, source *spec.Source, unattended bool) error {
	record, _, err := s.cluster.LoadRecord(ctx)
	if err != nil && !errors.Is(err, state.ErrDamaged) {
		return err
	}
	if unattended || record.Binding.UID == s.cluster.UID() || !a.interactive() {
		return plan.Unbound(source, s.cluster.UID(), record)
	}
	return a.confirm(ctx, fmt.Sprintf("Is the cluster at %s the one that Cluster %s describes?", s.cluster.Address(), source.Cluster.Metadata.Name))
}

// showBeforeAsking keeps standard output for the result when that is JSON.
func (a *app) showBeforeAsking(r *report.Report) {
	out := a.stdout
	if a.json() {
		out = a.stderr
	}
	render.New(out).Plan(r)
}

// conclude prints what is left after a run, and turns that into an exit status.
func (a *app) conclude(last *report.Report, runErr error, detailed bool) error {
	if last.Version == 0 {
		return runErr
	}
	switch {
	case a.json():
		if err := a.printJSON(last); err != nil {
			return err
		}
	case last.Summary.Pending() == 0 && runErr == nil:
		fmt.Fprintln(a.stdout, "\nApplied. The cluster matches the source"+unsupportedRemark(last)+".")
	default:
		fmt.Fprintln(a.stdout)
		render.New(a.stdout).Remainder(last)
	}
	switch {
	case runErr != nil:
		return runErr
	case last.Summary.Blocked+last.Summary.Refused > 0:
		return exit{status: exitBlocked}
	case last.Summary.Waiting > 0 && detailed:
		return exit{status: exitChanges}
	}
	return nil
}

func unsupportedRemark(r *report.Report) string {
	if r.Summary.Unsupported == 0 {
		return ""
	}
	return ", but for " + report.Plural(r.Summary.Unsupported, "unsupported change")
}
