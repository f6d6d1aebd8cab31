package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

// forceFlags are those of `sleep` and `wake`.
type forceFlags struct {
	length   span
	until    string
	turndown string
	reason   string
	cancel   bool
}

func (f *forceFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(&f.length, "for", "how long the schedule is overridden")
	flags.StringVar(&f.until, "until", "", "instead, the `time` at which the schedule holds again, such as 18:00")
	flags.StringVar(&f.turndown, "turndown", "", "only this Turndown")
	flags.StringVar(&f.reason, "reason", "", "why, for whoever reads the plan")
	consentFlag(flags, &f.cancel, "cancel", "go back to the schedule now")
}

// force stores an override of the schedule, and returns a sentence about it.
func (f *forceFlags) force(ctx context.Context, client *kube.Client, asleep bool) (string, error) {
	if (f.length == 0) == (f.until == "") && !f.cancel {
		return "", errors.New("say for how long, with either --for 2h or --until 18:00")
	}
	status, err := client.LoadStatus(ctx)
	damaged := errors.Is(err, state.ErrDamaged)
	if err != nil && !damaged {
		return "", err
	}
	switch known := status.Plan.Turndowns; {
	case f.cancel, damaged:
	case f.turndown != "" && !slices.Contains(known, f.turndown):
		return "", fmt.Errorf("there is no Turndown %q in force; there are %q", f.turndown, known)
	case len(known) == 0 && asleep:
		return "", errors.New("no Turndown is in force, so nothing says which groups sleep; commit one first")
	}
	force := state.Force{Request: newRequest(f.reason), Turndown: f.turndown, Asleep: asleep}
	force.Until = force.At.Add(f.length.std()).Truncate(time.Second)
	if f.until != "" && !f.cancel {
		force.Until, err = parseFuture("until", f.until, status.Plan.TimeZone, force.At)
		if err != nil {
			return "", err
		}
	}
	what, object := "wake", report.Object{}
	if asleep {
		what = "sleep"
	}
	if f.turndown != "" {
		object = report.Object{Kind: string(spec.KindTurndown), Name: f.turndown}
	}
	what += " until " + force.Until.Format(time.RFC3339)
	if f.cancel {
		what = "go back to the schedule"
	}
	err = client.EditOverrides(ctx, func(o *state.Overrides) {
		o.Note(force.Request, object, what)
		o.Force = slices.DeleteFunc(o.Force, func(old state.Force) bool {
			return f.turndown == "" || old.Turndown == f.turndown || old.Until.Before(force.At)
		})
		if !f.cancel {
			o.Force = append(o.Force, force)
		}
	})
	if f.cancel {
		return "The schedule is in force again.", err
	}
	return "In force: " + force.Summary() + ".", err
}

func (a *app) sleep() *cobra.Command {
	var flags forceFlags
	command := &cobra.Command{Use: "sleep (--for DURATION | --until TIME)", Short: "Sleep now, whatever the schedule says", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		client, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		message, err := flags.force(cmd.Context(), client, true)
		if err != nil {
			return err
		}
		return a.say("%s", message+withoutWriter(cmd.Context(), client))
	}}
	flags.register(command)
	return command
}

func (a *app) wake() *cobra.Command {
	var flags forceFlags
	var oneShot oneShotFlags
	command := &cobra.Command{Use: "wake (--for DURATION | --until TIME)", Short: "Wake now, whatever the schedule says", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return a.runWake(cmd.Context(), &flags, &oneShot)
	}}
	flags.register(command)
	oneShot.writerFlags.register(command.Flags())
	a.hostFlags(command.Flags())
	command.Flags().Var(&oneShot.timeout, "timeout", "when it does the waking itself, stop after this long")
	return command
}

func (a *app) runWake(ctx context.Context, flags *forceFlags, oneShot *oneShotFlags) error {
	if err := oneShot.check(); err != nil {
		return err
	}
	client, err := a.connect(ctx)
	if err != nil {
		return err
	}
	message, err := flags.force(ctx, client, false)
	if err != nil {
		return err
	}
	if flags.cancel {
		return a.say("%s", message)
	}
	if handled, err := wakesByItself(ctx, client, flags.turndown); err != nil {
		return err
	} else if handled {
		return a.say("%s", message)
	}
	fmt.Fprintln(a.stderr, message, "No writer is alive, so this command does the waking.")
	s, err := a.open(ctx, state.OneShot)
	if err != nil {
		return err
	}
	stored, err := reconcile.ForWaking(ctx, s.cluster)
	if err != nil {
		return err
	}
	last, err := a.converge(ctx, s, oneShot, stored, nil)
	if errors.Is(err, errDaemonLeads) {
		return a.say("%s", "A daemon has started, and does the waking.")
	}
	return a.conclude(&last, err, false)
}

// wakesByItself reports whether the waking can be left to a daemon. One that may be about to end
// its own node is watched until it has restored the groups, or has died.
func wakesByItself(ctx context.Context, client *kube.Client, turndown string) (bool, error) {
	const patience = 3 * time.Minute
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		record, _, err := client.LoadRecord(ctx)
		if errors.Is(err, state.ErrDamaged) || (err == nil && record.Binding.UID == "" && hasRun(ctx, client)) {
			// Only a writer can find out what sleeps.
			return client.HolderAlive(ctx)
		}
		if err != nil || len(record.Sleeps) == 0 {
			return true, err
		}
		// This returns at the Lease's next renewal, which paces the loop.
		if alive, err := client.HolderAlive(ctx); err != nil || !alive || !record.MayStrand(turndown) {
			return alive, err
		}
	}
	return true, fmt.Errorf("the override is in force, but after %s the daemon has not restored the groups; see `nodetide status`", patience)
}

// hasRun reports whether a writer has left a status, even a damaged one.
func hasRun(ctx context.Context, client *kube.Client) bool {
	status, err := client.LoadStatus(ctx)
	return err != nil || !status.At.IsZero()
}
