package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/output/render"
)

// unfiltered is how many entries are shown when no filter is given.
const unfiltered = 1000

type historyFilter struct{ node, group, since, until string }

func (f *historyFilter) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.node, "node", "", "with --history, only this node")
	flags.StringVar(&f.group, "group", "", "with --history, only this group and its nodes")
	flags.StringVar(&f.since, "since", "", "with --history, from this `time`, or so long ago")
	flags.StringVar(&f.until, "until", "", "with --history, before this `time`, or so long ago")
	// Other commands have flags of these names, and a variable is meant for those.
	for _, name := range []string{"node", "group", "since", "until"} {
		flags.Lookup(name).Annotations = map[string][]string{deliberate: nil}
	}
}

func (f historyFilter) apply(entries []report.Entry, status *report.Status) ([]report.Entry, error) {
	if f == (historyFilter{}) {
		return entries[max(0, len(entries)-unfiltered):], nil
	}
	since, sinceErr := parsePast("since", f.since, zoneOf(status))
	until, untilErr := parsePast("until", f.until, zoneOf(status))
	node, group := strings.TrimPrefix(f.node, "node/"), f.group
	if known := cmp.Or(status.Plan, &report.Report{}).Group(group); known != nil {
		group = known.Name
	}
	return slices.DeleteFunc(entries, func(e report.Entry) bool {
		ofGroup := e.Object.Group == group || (e.Object.Kind == "group" && e.Object.Name == group)
		return e.At.Before(since) || (!until.IsZero() && !e.At.Before(until)) || (node != "" && !names(e, node)) || (group != "" && !ofGroup)
	}), errors.Join(sinceErr, untilErr)
}

// names reports whether the entry is about a node or an instance, or mentions it.
func names(e report.Entry, name string) bool {
	return e.Object.Name == name || slices.Contains(strings.FieldsFunc(e.What, func(r rune) bool { return strings.ContainsRune(" ,:;()", r) }), name)
}

// readHistory returns all that is kept, and the interventions that no writer has seen yet.
func (a *app) readHistory(ctx context.Context, client *kube.Client) ([]report.Entry, error) {
	history, err := client.LoadHistory(ctx)
	if err != nil {
		return nil, err
	}
	archive, err := client.LoadArchive(ctx)
	if err != nil {
		a.complain("the older history is left out: " + err.Error())
	}
	overrides, err := client.LoadOverrides(ctx)
	entries := append(state.Join(archive.Entries, history.Entries), overrides.After(history.Told.Intervention)...)
	slices.SortStableFunc(entries, func(x, y report.Entry) int { return cmp.Compare(x.At.Unix(), y.At.Unix()) })
	return entries, err
}

func (a *app) showHistory(ctx context.Context, client *kube.Client, status *report.Status, filter historyFilter) error {
	all, err := a.readHistory(ctx, client)
	if err != nil {
		return err
	}
	kept := len(all)
	entries, err := filter.apply(all, status)
	if err != nil {
		return err
	}
	if filter == (historyFilter{}) && kept > unfiltered {
		fmt.Fprintf(a.stderr, "These are the latest %d of %d entries; --since, --node and --group search them all.\n", unfiltered, kept)
	}
	return a.show(report.History{Version: report.FormatVersion, Entries: append([]report.Entry{}, entries...)}, func(p *render.Printer) {
		p.History(entries, zoneOf(status), kept)
	})
}
