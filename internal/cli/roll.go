package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

func (a *app) roll() *cobra.Command {
	var ignoreWindows, ignoreGates, retry, cancel bool
	command := a.intervention("roll GROUP", "Replace every node of a group, as a rollout", cobra.ExactArgs(1),
		func(ctx context.Context, client *kube.Client, request state.Request, args []string) (string, error) {
			group, what, message := args[0], "roll", "Every node of group %s is to be replaced; `nodetide groups` shows how that goes."
			switch {
			case cancel:
				what, message = "roll --cancel", "No request to roll group %s stands any more."
			case retry:
				what, message = "roll --retry", "The failed rollout of group %s is to be tried again."
			case ignoreWindows:
				what = "roll --ignore-windows"
			}
			if ignoreGates {
				what, message = what+" --ignore-gates", message+" No HealthGate holds that, or rolls it back."
			}
			if group == "" {
				return "", errors.New("name a group; `nodetide groups` lists them")
			}
			object, err := checkGroup(ctx, client, group)
			if err != nil && !cancel {
				return "", err
			}
			return fmt.Sprintf(message, group), client.EditOverrides(ctx, func(o *state.Overrides) {
				o.Roll = slices.DeleteFunc(o.Roll, func(r state.RollRequest) bool { return r.Group == group && r.Retry == retry })
				o.Abort = slices.DeleteFunc(o.Abort, func(abort state.Abort) bool { return retry && abort.Group == object.Name })
				o.Note(request, object, what)
				if !cancel {
					o.Roll = append(o.Roll, state.RollRequest{Request: request, Group: group, Retry: retry, IgnoreWindows: ignoreWindows, IgnoreGates: ignoreGates})
				}
			})
		})
	consentFlag(command.Flags(), &ignoreWindows, "ignore-windows", "start even outside the disruption windows")
	consentFlag(command.Flags(), &ignoreGates, "ignore-gates", "go ahead whatever the HealthGates say, as a fix must")
	consentFlag(command.Flags(), &retry, "retry", "instead, try a failed rollout again")
	consentFlag(command.Flags(), &cancel, "cancel", "withdraw the request")
	command.MarkFlagsMutuallyExclusive("ignore-windows", "retry", "cancel")
	command.MarkFlagsMutuallyExclusive("ignore-gates", "retry", "cancel")
	return command
}

func (a *app) abort() *cobra.Command {
	command := a.intervention("abort GROUP", "End a rollout now, and go back to the last good template", cobra.ExactArgs(1),
		func(ctx context.Context, client *kube.Client, request state.Request, args []string) (string, error) {
			status, err := client.LoadStatus(ctx)
			if err != nil {
				return "", err
			}
			g, err := findGroup(&status.Plan, args[0])
			if err != nil {
				return "", err
			}
			message, err := abortEffect(g)
			if err != nil || g.Rollout == nil {
				return message, err
			}
			var paused bool
			covers := func(name string) bool { return name == g.Name || (name != "" && name == g.CloudName) }
			err = client.EditOverrides(ctx, func(o *state.Overrides) {
				o.Roll = slices.DeleteFunc(o.Roll, func(r state.RollRequest) bool { return covers(r.Group) && !r.Retry })
				o.Abort = slices.DeleteFunc(o.Abort, func(earlier state.Abort) bool { return covers(earlier.Group) })
				o.Abort = append(o.Abort, state.Abort{Request: request, Group: g.Name, Rollout: g.Rollout.ID})
				o.Note(request, groupObject(g.Name), "abort the rollout, at "+g.Rollout.String())
				paused = slices.ContainsFunc(o.Pauses, func(p state.Pause) bool { return (p.Group == "" || covers(p.Group)) && p.Active(request.At) })
			})
			if paused {
				message += " A pause still holds, so no node is replaced until `nodetide resume`."
			}
			return message, err
		})
	command.Example = `  nodetide abort workers --reason "errors rose"`
	return command
}

// abortEffect says what an abort will do to the group, or why it can do nothing.
func abortEffect(g *report.Group) (string, error) {
	held := " That holds until its template changes, or `nodetide roll " + g.Name + " --retry`."
	switch rollout := g.Rollout; {
	case rollout == nil && g.Failure() != "":
		return "The rollout of group " + g.Name + " has ended already: " + g.Failure() + ".", nil
	case rollout == nil && g.Unknown:
		return "", fmt.Errorf("the cloud cannot be read, so the rollout of group %s is unknown; `nodetide pause --group %[1]s` stops its drains", g.Name)
	case rollout == nil && g.Maintenance != nil:
		return "", fmt.Errorf("group %s is under maintenance, which cannot be rolled back; `nodetide pause --group %[1]s` keeps it from the next node", g.Name)
	case rollout == nil:
		return "", fmt.Errorf("no rollout of group %s is under way; to undo one that has ended, revert its commit", g.Name)
	case rollout.By != "":
		return "", fmt.Errorf("%s is replacing the nodes of group %s, and nodetide cannot stop that", rollout.By, g.Name)
	case rollout.Returning:
		return "Group " + g.Name + " launches its last good template already. The other nodes are now replaced outside the windows too.", nil
	case rollout.CanReturn:
		return "Group " + g.Name + " goes back to its last good template, and its new nodes are replaced, outside the windows too." + held, nil
	case rollout.Cause == report.ByRequest:
		return "The roll of group " + g.Name + " is called off, and so is any drain under way.", nil
	}
	return "No more nodes of group " + g.Name + " are drained, and any drain under way is undone. nodetide keeps no earlier template for it, " +
		"so put that back where you keep it." + held, nil
}
