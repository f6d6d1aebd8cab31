package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/reconcile"
)

func (a *app) uninstall() *cobra.Command {
	var flags oneShotFlags
	var dryRun bool
	command := &cobra.Command{
		Use: "uninstall", Short: "Put back what nodetide changed, and remove every mark of it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runUninstall(cmd.Context(), &flags, dryRun) },
	}
	flags.register(command.Flags())
	a.hostFlags(command.Flags())
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be done")
	return command
}

func (a *app) runUninstall(ctx context.Context, flags *oneShotFlags, dryRun bool) error {
	if err := flags.check(); err != nil {
		return err
	}
	s, err := a.open(ctx, state.OneShot)
	if err != nil {
		return err
	}
	s.config.Dismantle = true
	vacancy, err := reconcile.Vacancy(ctx, s.cluster)
	if err != nil {
		return err
	}
	stored, err := s.cluster.Stored(ctx)
	if err != nil {
		return err
	}
	preview, err := reconcile.New(s.config).PreviewUninstall(ctx, vacancy, stored)
	if err != nil {
		return err
	}
	if dryRun {
		return a.printPlan(&preview)
	}
	if preview.Summary.Pending() == 0 {
		return a.say("Nothing of nodetide's is in this cluster.")
	}
	a.showBeforeAsking(&preview)
	if err := refuseBesideDaemon(ctx, s); err != nil {
		return err
	}
	if !flags.yes {
		if err := a.confirm(ctx, "Remove nodetide from this cluster?"); err != nil {
			return err
		}
	}
	last, err := a.converge(ctx, s, flags, vacancy, func(ctx context.Context, last *report.Report) error {
		if last.Summary.Pending() > 0 {
			return exit{exitBlocked, "not everything could be put back, so the stored state is kept; mend the cause and run uninstall again"}
		}
		return s.cluster.Erase(ctx)
	})
	if err != nil {
		return a.conclude(&last, err, false)
	}
	if err := s.cluster.DeleteLease(ctx); err != nil {
		return fmt.Errorf("%w; stop that, and uninstall again", err)
	}
	return a.say("Uninstalled.")
}

// refuseBesideDaemon waits out the Lease of a daemon that has just died, as one does with its last node.
func refuseBesideDaemon(ctx context.Context, s *session) error {
	daemon, err := liveDaemon(ctx, s)
	if err != nil || daemon == "" {
		return err
	}
	if alive, err := s.cluster.HolderAlive(ctx); err != nil || !alive {
		return err
	}
	return fmt.Errorf("%s holds the Lease, and would put everything back; stop it first", daemon)
}
