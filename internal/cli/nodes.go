package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
)

// checkReported fails if there is nothing to list from.
func checkReported(status *report.Status) error {
	switch {
	case status.Damaged:
		return errors.New("the stored status is damaged, until a writer replaces it")
	case status.Plan == nil || status.Plan.Revision.ID == "":
		return errors.New("no source has been in force on this cluster; `nodetide plan` shows how it stands")
	case status.Nodes == nil && status.Plan.Budget.Nodes > 0:
		return errors.New("an earlier release wrote the status, and it tells of no node; upgrade the daemon, or run `nodetide apply`")
	}
	return nil
}

func (a *app) nodes() *cobra.Command {
	var group string
	command := a.reading("nodes", "List each node with its image, its state and what is next for it", cobra.NoArgs,
		func(_ context.Context, _ *kube.Client, status *report.Status, _ []string) error {
			if err := checkReported(status); err != nil {
				return err
			}
			list := report.NodeList{AsOf: status.AsOf(), Nodes: append([]report.Node{}, status.Nodes...)}
			if group != "" {
				g, err := findGroup(status.Plan, group)
				if err != nil {
					return err
				}
				list.Nodes = slices.DeleteFunc(list.Nodes, func(n report.Node) bool { return n.Group != g.Name })
			}
			slices.SortStableFunc(list.Nodes, func(x, y report.Node) int { return cmp.Compare(x.Group, y.Group) })
			return a.show(list, func(p *render.Printer) { p.Nodes(&list, zoneOf(status), time.Now()) })
		})
	command.Flags().StringVar(&group, "group", "", "only this group")
	return command
}

func (a *app) groups() *cobra.Command {
	return a.reading("groups", "List each group with its images and the progress of its rollout", cobra.NoArgs,
		func(_ context.Context, _ *kube.Client, status *report.Status, _ []string) error {
			if err := checkReported(status); err != nil {
				return err
			}
			list := report.GroupList{AsOf: status.AsOf(), Groups: status.GroupLines()}
			return a.show(list, func(p *render.Printer) { p.Groups(&list, zoneOf(status), time.Now()) })
		})
}

// findNode goes by the name of a Node or the ID of an instance. It returns nil if the status has neither.
func findNode(status *report.Status, name string) *report.Node {
	if at := slices.IndexFunc(status.Nodes, func(n report.Node) bool { return n.Name == name || (name != "" && n.Instance == name) }); at >= 0 {
		return &status.Nodes[at]
	}
	return nil
}

func newAnswer(status *report.Status, node *report.Node) report.Answer {
	return report.Answer{AsOf: status.AsOf(), Node: *node, Gates: cmp.Or(status.Plan, &report.Report{}).GatesOf(node.Group)}
}

func (a *app) why() *cobra.Command {
	return a.reading("why NODE", "Say why a node is due or not and what holds it, or why it went", cobra.ExactArgs(1),
		func(ctx context.Context, client *kube.Client, status *report.Status, args []string) error {
			if err := checkReported(status); err != nil {
				return err
			}
			name := strings.TrimPrefix(args[0], "node/")
			node := findNode(status, name)
			answer := newAnswer(status, cmp.Or(node, &report.Node{Name: name}))
			history, err := a.readHistory(ctx, client)
			if err != nil && node == nil {
				return err
			}
			// An address, and so a name, may have been another machine's before.
			answer.History = slices.DeleteFunc(history, func(e report.Entry) bool { return !names(e, answer.Node.Name) || e.At.Before(answer.Node.Born) })
			if node == nil {
				if err := explainGone(ctx, client, &answer); err != nil {
					return err
				}
			}
			return a.show(answer, func(p *render.Printer) { p.Why(&answer, zoneOf(status), time.Now()) })
		})
}

func explainGone(ctx context.Context, client *kube.Client, answer *report.Answer) error {
	n := &answer.Node
	switch node, err := client.Node(ctx, n.Name); {
	case err != nil:
		return err
	case node.UID != "":
		return fmt.Errorf("no writer has reported on node %s yet", n.Name)
	case len(answer.History) == 0:
		return fmt.Errorf("there is no node %q, and the history names none, so nodetide did not end it; `nodetide nodes` lists those that run", n.Name)
	}
	answer.Gone, n.Why = true, "the history does not show that nodetide ended it"
	for _, entry := range answer.History {
		n.Group = cmp.Or(entry.Object.Group, n.Group)
		if entry.Ended {
			n.Why, n.Cause = entry.Why, entry.Cause
		}
	}
	return nil
}
