package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
)

func (a *app) reboot() *cobra.Command {
	var reason string
	var ignoreWindows, cancel bool
	command := a.reading("reboot NODE", "Drain a node and reboot its machine, within the budget", cobra.ExactArgs(1),
		func(ctx context.Context, client *kube.Client, status *report.Status, args []string) error {
			name := strings.TrimPrefix(args[0], "node/")
			node, err := client.Node(ctx, name)
			switch {
			case err != nil:
				return err
			case node.UID == "":
				return fmt.Errorf("there is no node %q; `nodetide nodes` lists them", name)
			case node.BootID == "":
				return fmt.Errorf("node %s reports no boot ID, so nothing would prove its reboot", name)
			}
			asked := state.RebootRequest{RetireRequest: state.RetireRequest{Request: newRequest(reason), Node: name, NodeUID: node.UID, IgnoreWindows: ignoreWindows}, BootID: node.BootID}
			stood, err := storeReboot(ctx, client, asked, cmp.Or(findNode(status, name), &report.Node{}).Group, cancel)
			switch {
			case err != nil:
				return err
			case cancel && stood:
				return a.say("The request to reboot node %s is withdrawn.", name)
			case cancel:
				return a.say("Nobody had asked to reboot node %s.", name)
			}
			return a.say("The request to reboot node %s stands; `nodetide why %s` says how far it has come.%s", name, name, withoutWriter(ctx, client))
		})
	command.Flags().StringVar(&reason, "reason", "", "why, for whoever reads the plan")
	consentFlag(command.Flags(), &ignoreWindows, "ignore-windows", "start even outside the disruption windows")
	consentFlag(command.Flags(), &cancel, "cancel", "withdraw the request")
	return command
}

// storeReboot makes or withdraws a request, drops those that are fulfilled, and reports whether one stood for the node.
func storeReboot(ctx context.Context, client *kube.Client, asked state.RebootRequest, group string, cancel bool) (stood bool, err error) {
	earlier, err := client.LoadOverrides(ctx)
	if err != nil {
		return false, err
	}
	var fulfilled []state.RebootRequest
	for _, request := range earlier.Reboot {
		node, err := client.Node(ctx, request.Node)
		switch {
		case err != nil:
			return false, err
		case node.UID != request.NodeUID || node.BootID != request.BootID:
			fulfilled = append(fulfilled, request)
		case node.UID == asked.NodeUID:
			stood = true
		}
	}
	object := report.Object{Kind: "node", Name: asked.Node, Group: group}
	return stood, client.EditOverrides(ctx, func(o *state.Overrides) {
		o.Reboot = slices.DeleteFunc(o.Reboot, func(r state.RebootRequest) bool { return r.NodeUID == asked.NodeUID || slices.Contains(fulfilled, r) })
		if !cancel {
			o.Reboot = append(o.Reboot, asked)
			o.Note(asked.Request, object, "reboot")
		} else if stood {
			o.Note(asked.Request, object, "reboot --cancel")
		}
	})
}
