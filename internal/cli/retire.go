package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/output/render"
)

func (a *app) retire() *cobra.Command {
	var reason string
	var ignoreWindows, cancel, dryRun bool
	command := a.reading("retire NODE", "Replace a node, new one first, or drain a static one; within the budget", cobra.ExactArgs(1),
		func(ctx context.Context, client *kube.Client, status *report.Status, args []string) error {
			asked := state.RetireRequest{Request: newRequest(reason), Node: strings.TrimPrefix(args[0], "node/"), IgnoreWindows: ignoreWindows}
			found, err := client.Node(ctx, asked.Node)
			if err != nil {
				return err
			}
			asked.NodeUID = found.UID
			node := findNode(status, asked.Node)
			switch {
			case asked.NodeUID == "":
				return fmt.Errorf("there is no node %q; `nodetide nodes` lists them", asked.Node)
			case dryRun:
				return a.rehearse(status, node, asked)
			case !cancel && node != nil && node.Hold.State == report.Unsupported:
				return fmt.Errorf("node %s cannot be retired: %s", asked.Node, node.Hold.Detail)
			}
			stood, err := storeRetirement(ctx, client, asked, cmp.Or(node, &report.Node{}).Group, cancel)
			switch {
			case err != nil:
				return err
			case cancel && stood:
				return a.say("The request to retire node %s is withdrawn.", asked.Node)
			case cancel:
				return a.say("Nobody had asked to retire node %s.", asked.Node)
			}
			node = cmp.Or(findNode(onceHeard(ctx, client), asked.Node), node)
			return a.say("The request to retire node %s stands. %s%s", asked.Node, render.Retirement(node, ignoreWindows, zoneOf(status), asked.At), withoutWriter(ctx, client))
		})
	command.Flags().StringVar(&reason, "reason", "", "why, for whoever reads the plan")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say what would hold it up, and ask for nothing")
	consentFlag(command.Flags(), &ignoreWindows, "ignore-windows", "start even outside the disruption windows")
	consentFlag(command.Flags(), &cancel, "cancel", "withdraw the request")
	command.MarkFlagsMutuallyExclusive("dry-run", "cancel")
	return command
}

func (a *app) rehearse(status *report.Status, node *report.Node, asked state.RetireRequest) error {
	if node == nil {
		return fmt.Errorf("no writer has reported on node %s yet; `nodetide plan` shows how the cluster stands", asked.Node)
	}
	answer := newAnswer(status, node)
	answer.Retirement = render.Retirement(node, asked.IgnoreWindows, zoneOf(status), asked.At)
	return a.show(answer, func(p *render.Printer) { p.Why(&answer, zoneOf(status), asked.At) })
}

// storeRetirement makes or withdraws a request, drops those that are fulfilled, and reports whether one stood for the node.
func storeRetirement(ctx context.Context, client *kube.Client, asked state.RetireRequest, group string, cancel bool) (stood bool, err error) {
	earlier, err := client.LoadOverrides(ctx)
	if err != nil {
		return false, err
	}
	outstanding, err := client.Outstanding(ctx, earlier.Retire)
	if err != nil {
		return false, err
	}
	same := func(r state.RetireRequest) bool { return r.NodeUID == asked.NodeUID }
	stood, object := slices.ContainsFunc(outstanding, same), report.Object{Kind: "node", Name: asked.Node, Group: group}
	return stood, client.EditOverrides(ctx, func(o *state.Overrides) {
		o.Retire = slices.DeleteFunc(o.Retire, func(r state.RetireRequest) bool {
			return same(r) || (slices.Contains(earlier.Retire, r) && !slices.Contains(outstanding, r))
		})
		if !cancel {
			o.Retire = append(o.Retire, asked)
			o.Note(asked.Request, object, "retire")
		} else if stood {
			o.Note(asked.Request, object, "retire --cancel")
		}
	})
}

// onceHeard returns the status after the writer has seen the latest intervention, or an empty one if it takes too long.
func onceHeard(ctx context.Context, client *kube.Client) *report.Status {
	const patience, poll = 3 * time.Second, 100 * time.Millisecond
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(poll) {
		if status, err := readStatus(ctx, client, time.Now()); err != nil || !status.Unheard {
			return &status
		}
	}
	return &report.Status{}
}
