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
func checkGroup(ctx context.Context, client *kube.Client, group string) error {
	if group == "" {
		return nil
	}
	status, err := client.LoadStatus(ctx)
	if errors.Is(err, state.ErrDamaged) {
		return fmt.Errorf("group %q cannot be checked until a writer has replaced the damaged status; leave the group out", group)
	}
	if err != nil {
		return err
	}
	var names []string
	for _, known := range status.Plan.Groups {
		if known.Name == group || known.CloudName == group {
			return nil
		}
		names = append(names, known.Name)
	}
	if len(names) == 0 {
		return fmt.Errorf("group %q cannot be checked, since nodetide has seen no group here yet; apply a source first, or pause without --group", group)
	}
	return fmt.Errorf("there is no group %q; the groups are %s", group, strings.Join(names, ", "))
}

func (a *app) pause() *cobra.Command {
	var group string
	var length span
	command := a.intervention("pause", "Stop evictions, and call off the drains under way", cobra.NoArgs,
		func(ctx context.Context, client *kube.Client, request state.Request, _ []string) (string, error) {
			if err := checkGroup(ctx, client, group); err != nil {
				return "", err
			}
			pause := state.Pause{Request: request, Group: group}
			if length > 0 {
				pause.Until = request.At.Add(length.std()).Truncate(time.Second)
			}
			err := client.EditOverrides(ctx, func(o *state.Overrides) { o.Pause(pause) })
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
			if err == nil && !slices.ContainsFunc(overrides.Pauses, func(p state.Pause) bool { return p.Group == group }) {
				err = checkGroup(ctx, client, group)
			}
			if err != nil {
				return "", err
			}
			message := "Nothing was paused; halted drains and open breakers are tried again."
			paused := func(p state.Pause) bool { return (group == "" || p.Group == group) && p.Active(request.At) }
			if slices.ContainsFunc(overrides.Pauses, paused) || (group == "" && overrides.StandBy != nil) {
				message = "Resumed."
			}
			return message + stillPaused(overrides, group, request.At), client.EditOverrides(ctx, func(o *state.Overrides) { o.Resume(group, request.At) })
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

func (a *app) retire() *cobra.Command {
	var ignoreWindows, cancel bool
	command := a.intervention("retire NODE", "Replace a node, new one first, within the budget", cobra.ExactArgs(1),
		func(ctx context.Context, client *kube.Client, request state.Request, args []string) (string, error) {
			name := strings.TrimPrefix(args[0], "node/")
			uid, err := client.NodeUID(ctx, name)
			if err != nil {
				return "", err
			}
			if uid == "" {
				return "", fmt.Errorf("there is no node %q; `kubectl get nodes` lists them", name)
			}
			earlier, err := client.LoadOverrides(ctx)
			if err != nil {
				return "", err
			}
			outstanding, err := client.Outstanding(ctx, earlier.Retire)
			if err != nil {
				return "", err
			}
			err = client.EditOverrides(ctx, func(o *state.Overrides) {
				o.Retire = slices.DeleteFunc(o.Retire, func(r state.RetireRequest) bool {
					return r.NodeUID == uid || (slices.Contains(earlier.Retire, r) && !slices.Contains(outstanding, r))
				})
				if !cancel {
					o.Retire = append(o.Retire, state.RetireRequest{Request: request, Node: name, NodeUID: uid, IgnoreWindows: ignoreWindows})
				}
			})
			if cancel && !slices.ContainsFunc(outstanding, func(r state.RetireRequest) bool { return r.NodeUID == uid }) {
				return "Nobody had asked to retire node " + name + ".", err
			}
			if cancel {
				return "The request to retire node " + name + " is withdrawn.", err
			}
			return "Node " + name + " is to be replaced; `nodetide status` shows how that goes.", err
		})
	consentFlag(command.Flags(), &ignoreWindows, "ignore-windows", "start even outside the disruption windows")
	consentFlag(command.Flags(), &cancel, "cancel", "withdraw the request")
	return command
}

func (a *app) roll() *cobra.Command {
	var ignoreWindows, retry, cancel bool
	command := a.intervention("roll GROUP", "Replace every node of a group, as a rollout", cobra.ExactArgs(1),
		func(ctx context.Context, client *kube.Client, request state.Request, args []string) (string, error) {
			group, message := args[0], "Every node of group %s is to be replaced; `nodetide status` shows how that goes."
			switch {
			case cancel:
				message = "No request to roll group %s stands any more."
			case retry:
				message = "The failed rollout of group %s is to be tried again."
			}
			if group == "" {
				return "", errors.New("name a group; `nodetide status` lists them")
			}
			if err := checkGroup(ctx, client, group); err != nil && !cancel {
				return "", err
			}
			return fmt.Sprintf(message, group), client.EditOverrides(ctx, func(o *state.Overrides) {
				o.Roll = slices.DeleteFunc(o.Roll, func(r state.RollRequest) bool { return r.Group == group && r.Retry == retry })
				if !cancel {
					o.Roll = append(o.Roll, state.RollRequest{Request: request, Group: group, Retry: retry, IgnoreWindows: ignoreWindows})
				}
			})
		})
	consentFlag(command.Flags(), &ignoreWindows, "ignore-windows", "start even outside the disruption windows")
	consentFlag(command.Flags(), &retry, "retry", "instead, try a failed rollout again")
	consentFlag(command.Flags(), &cancel, "cancel", "withdraw the request")
	command.MarkFlagsMutuallyExclusive("ignore-windows", "retry", "cancel")
	return command
}
