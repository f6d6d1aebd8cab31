package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/output/render"
)

func (a *app) status() *cobra.Command {
	var history bool
	command := &cobra.Command{Use: "status", Short: "Show what is in force, under way and awaited", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		ctx, now := cmd.Context(), time.Now()
		client, err := a.connect(ctx)
		if err != nil {
			return err
		}
		status, err := readStatus(ctx, client, now)
		if err != nil {
			return err
		}
		if history {
			return a.showHistory(ctx, client, cmp.Or(status.Plan, &report.Report{}).TimeZone)
		}
		if a.json() {
			return a.printJSON(status)
		}
		render.New(a.stdout).Status(&status, now)
		return nil
	}}
	command.Flags().BoolVar(&history, "history", false, "show what was done to what, and for which commit")
	return command
}

func readStatus(ctx context.Context, client *kube.Client, now time.Time) (report.Status, error) {
	stored, err := client.LoadStatus(ctx)
	damaged := errors.Is(err, state.ErrDamaged)
	if err != nil && !damaged {
		return report.Status{}, err
	}
	holder, err := client.Holder(ctx)
	if err != nil {
		return report.Status{}, err
	}
	overrides, err := client.LoadOverrides(ctx)
	if err != nil {
		return report.Status{}, err
	}
	overrides.Retire, err = client.Outstanding(ctx, overrides.Retire)
	if err != nil {
		return report.Status{}, err
	}
	// Only the writer can tell when a roll is done, and then drops it from its plan.
	overrides.Roll = slices.DeleteFunc(overrides.Roll, func(r state.RollRequest) bool {
		return r.Retry || (stored.At.After(r.At) && !slices.Contains(stored.Plan.Overrides, r.Summary()))
	})
	status := report.Status{Version: report.FormatVersion, UpdatedAt: stored.At, Damaged: damaged, Overrides: overrides.Describe(now)}
	if !stored.At.IsZero() {
		status.Plan = &stored.Plan
	}
	if holder.Alive(now) {
		status.Writer, status.WriterSeen = holder.Identity, holder.Renewed
	}
	return status, nil
}

func (a *app) showHistory(ctx context.Context, client *kube.Client, timeZone string) error {
	stored, err := client.LoadHistory(ctx)
	if err != nil {
		return err
	}
	if a.json() {
		return a.printJSON(report.History{Version: report.FormatVersion, Entries: append([]report.Entry{}, stored.Entries...)})
	}
	render.New(a.stdout).History(stored.Entries, timeZone)
	return nil
}
