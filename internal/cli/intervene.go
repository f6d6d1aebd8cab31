package cli

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

func newRequest(reason string) state.Request {
	request := state.Request{At: time.Now().UTC(), Reason: reason}
	if me, err := user.Current(); err == nil {
		request.By = me.Username
	}
	return request
}

// intervention returns a command that changes the stored overrides, and has a --reason.
func (a *app) intervention(use, short string, args cobra.PositionalArgs,
	do func(context.Context, *kube.Client, state.Request, []string) (string, error),
) *cobra.Command {
	var reason string
	command := &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		client, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		message, err := do(cmd.Context(), client, newRequest(reason), args)
		if err != nil {
			return err
		}
		return a.say("%s", message+withoutWriter(cmd.Context(), client))
	}}
	command.Flags().StringVar(&reason, "reason", "", "why, for whoever reads the plan")
	return command
}

func withoutWriter(ctx context.Context, client *kube.Client) string {
	if holder, err := client.Holder(ctx); err == nil && !holder.Alive(time.Now()) {
		return " No writer holds the Lease now; the next daemon or `nodetide apply` acts on this."
	}
	return ""
}

// checkGroup refuses a name that the last writer did not know, for a mistyped pause would protect nothing.
func checkGroup(ctx context.Context, client *kube.Client, group string) (report.Object, error) {
	if group == "" {
		return report.Object{}, nil
	}
	status, err := client.LoadStatus(ctx)
	if errors.Is(err, state.ErrDamaged) {
		err = fmt.Errorf("group %q cannot be checked until a writer has replaced the damaged status; leave the group out", group)
	}
	if err != nil {
		return groupObject(group), err
	}
	known, err := findGroup(&status.Plan, group)
	if err != nil {
		return groupObject(group), err
	}
	return groupObject(known.Name), nil
}

func groupObject(name string) report.Object {
	return report.Object{Kind: "group", Name: name, Group: name}
}

func findGroup(r *report.Report, name string) (*report.Group, error) {
	if r == nil || len(r.Groups) == 0 {
		return nil, fmt.Errorf("group %q cannot be checked, since nodetide has seen no group here yet; apply a source first, or leave the group out", name)
	}
	if known := r.Group(name); known != nil {
		return known, nil
	}
	var names []string
	for i := range r.Groups {
		names = append(names, r.Groups[i].Name)
	}
	return nil, fmt.Errorf("there is no group %q; the groups are %s", name, strings.Join(names, ", "))
}

func (a *app) pause() *cobra.Command {
	var group string
	var length span
	command := a.intervention("pause", "Stop evictions, and call off the drains under way", cobra.NoArgs,
		func(ctx context.Context, client *kube.Client, request state.Request, _ []string) (string, error) {
			object, err := checkGroup(ctx, client, group)
			if err != nil {
				return "", err
			}
			pause := state.Pause{Request: request, Group: group}
			if length > 0 {
				pause.Until = request.At.Add(length.std()).Truncate(time.Second)
			}
			err = client.EditOverrides(ctx, func(o *state.Overrides) {
				o.Pause(pause)
				o.Note(request, object, strings.TrimSuffix(pause.Describe(), ", "+request.Describe()))
			})
			return "In force: " + pause.Describe() + ".", err
		})
	command.Example = `  nodetide pause --group workers --for 2h --reason "incident 4"`
	command.Flags().StringVar(&group, "group", "", "pause only this group")
	command.Flags().Var(&length, "for", "how long (default: until resume)")
	return command
}

func (a *app) resume() *cobra.Command {
	var group string
	command := a.intervention("resume", "End pauses and a stand-by, and retry what has halted", cobra.NoArgs,
		func(ctx context.Context, client *kube.Client, request state.Request, _ []string) (string, error) {
			overrides, err := client.LoadOverrides(ctx)
			if err != nil {
				return "", err
			}
			object, err := checkGroup(ctx, client, group)
			if err != nil && !slices.ContainsFunc(overrides.Pauses, func(p state.Pause) bool { return p.Group == group }) {
				return "", err
			}
			message := "Nothing was paused; halted drains and open breakers are tried again."
			paused := func(p state.Pause) bool { return (group == "" || p.Group == group) && p.Active(request.At) }
			if slices.ContainsFunc(overrides.Pauses, paused) || (group == "" && overrides.StandBy != nil) {
				message = "Resumed."
			}
			return message + stillPaused(overrides, group, request.At), client.EditOverrides(ctx, func(o *state.Overrides) {
				o.Resume(group, request.At)
				o.Note(request, object, "resume")
			})
		})
	command.Flags().StringVar(&group, "group", "", "resume only this group")
	return command
}

func stillPaused(overrides state.Overrides, resumed string, now time.Time) string {
	for _, pause := range overrides.Pauses {
		if resumed != "" && pause.Group == "" && pause.Active(now) {
			return " The pause of every group still holds; `nodetide resume` without --group ends it."
		}
	}
	return ""
}
