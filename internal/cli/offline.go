package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/plan"
	"github.com/nodetide/nodetide/spec"
)

func sourceCommand(name, short string, flags *sourceFlags, run func(*cobra.Command, []string) error) *cobra.Command {
	command := &cobra.Command{Use: name + " [SOURCE]", Short: short, Args: cobra.MaximumNArgs(1), RunE: run}
	flags.register(command.Flags())
	return command
}

func (a *app) render() *cobra.Command {
	var flags sourceFlags
	return sourceCommand("render", "Print the manifests with their defaults, in one canonical form", &flags, func(cmd *cobra.Command, args []string) error {
		source, err := a.loadManifests(cmd.Context(), &flags, args)
		if err != nil {
			return err
		}
		if a.json() {
			return a.printJSON(source.Documents())
		}
		manifests, err := spec.Render(source)
		if err == nil {
			_, err = a.stdout.Write(manifests)
		}
		return err
	})
}

func (a *app) schedule() *cobra.Command {
	const day, longest = 24 * time.Hour, 3660
	var flags sourceFlags
	var fromText string
	length := span(7 * day)
	command := sourceCommand("schedule", "Chart when the cluster sleeps, and when nodes may be replaced", &flags, func(cmd *cobra.Command, args []string) error {
		if length.std() > longest*day {
			return fmt.Errorf("--for may be at most %dd", longest)
		}
		source, err := a.loadManifests(cmd.Context(), &flags, args)
		if err != nil {
			return err
		}
		from, err := parseTime("from", fromText, source.Cluster.Spec.TimeZone)
		if err != nil {
			return err
		}
		schedule := plan.Schedule(source, from, from.Add(length.std()))
		if a.json() {
			return a.printJSON(schedule)
		}
		render.New(a.stdout).Schedule(source, &schedule)
		return nil
	})
	command.Flags().StringVar(&fromText, "from", "now", "the `time` to start at")
	command.Flags().Var(&length, "for", "how far to look")
	return command
}
