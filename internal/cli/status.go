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
	var history, detailed bool
	var filter historyFilter
	command := a.reading("status", "Show what is in force, under way and awaited", cobra.NoArgs,
		func(ctx context.Context, client *kube.Client, status *report.Status, _ []string) (err error) {
			if history {
				return a.showHistory(ctx, client, status, filter)
			}
			if filter != (historyFilter{}) {
				return errors.New("--node, --group, --since and --until filter the history; add --history")
			}
			err = a.show(status, func(p *render.Printer) { p.Status(status, time.Now()) })
			switch standing := status.Judge("").Standing; {
			case err != nil || !detailed || standing == report.Settled:
				return err
			case standing == report.Pending:
				return exit{status: exitChanges}
			}
			return exit{status: exitBlocked}
		})
	command.Flags().BoolVar(&history, "history", false, "show what was done to what, and why")
	command.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if work is pending, and 3 if it is blocked or unknown")
	filter.register(command)
	return command
}

// reading returns a command that goes by the stored status, and so needs neither Git nor the cloud.
func (a *app) reading(use, short string, args cobra.PositionalArgs, do func(context.Context, *kube.Client, *report.Status, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		client, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		status, err := readStatus(cmd.Context(), client, time.Now())
		if err != nil {
			return err
		}
		return do(cmd.Context(), client, &status, args)
	}}
}

// show prints a result as JSON or as text.
func (a *app) show(document any, draw func(*render.Printer)) error {
	if a.json() {
		return a.printJSON(document)
	}
	draw(render.New(a.stdout))
	return nil
}

func zoneOf(status *report.Status) string { return cmp.Or(status.Plan, &report.Report{}).TimeZone }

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
	status.Nodes, status.Forced = stored.NodesAt(now), overrides.Forced()
	if holder.Alive(now) {
		status.Writer, status.WriterSeen = holder.Identity, holder.Renewed
		status.Unheard = stored.Writer != holder.Identity || (stored.Plan.Revision.ID != "" && stored.Heard != overrides.Latest())
	}
	return status, nil
}
