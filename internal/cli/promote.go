package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/internal/promote"
	"github.com/nodetide/nodetide/internal/source"
	"github.com/nodetide/nodetide/internal/source/folder"
	"github.com/nodetide/nodetide/internal/source/forge"
	"github.com/nodetide/nodetide/internal/source/git"
	"github.com/nodetide/nodetide/reconcile"
)

type promoteFlags struct {
	fleetFlags
	forge               forgeFlags
	pullRequest, dryRun bool
}

// promoter does with one promotion what the flags ask for.
type promoter func(context.Context, *promote.Fleet, source.Snapshot, *report.Promotion) error

func (a *app) promote() *cobra.Command {
	var f promoteFlags
	command := f.command("promote", "Pin the images and versions that have soaked, or propose that", func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		origin, act, err := f.prepare(ctx, args)
		if err != nil {
			return err
		}
		return a.withFleet(ctx, &f.fleetFlags, origin, func(fleet *promote.Fleet, snapshot source.Snapshot) error {
			all := fleet.Promotions(ctx)
			for i := range all {
				if err := act(ctx, fleet, snapshot, &all[i]); err != nil {
					all[i].State, all[i].Detail = report.PromotionFailed, err.Error()
				}
			}
			err := a.show(report.Promotions{Version: report.FormatVersion, Promotions: all}, func(p *render.Printer) { p.Promotions(all) })
			return cmp.Or(err, promotionsExit(all))
		})
	})
	command.Flags().BoolVar(&f.pullRequest, "pull-request", false, "keep a request on the forge for each, in place of editing files")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "say what is due, and write nothing")
	f.forge.register(command.Flags())
	return command
}

// promotionsExit fails a scheduled job that could not look, which would otherwise pass for one with nothing to do.
func promotionsExit(all []report.Promotion) error {
	has := func(state report.PromotionState) bool {
		return slices.ContainsFunc(all, func(p report.Promotion) bool { return p.State == state })
	}
	switch {
	case has(report.PromotionFailed):
		return exit{status: exitError}
	case has(report.PromotionUnknown):
		return exit{status: exitBlocked}
	}
	return nil
}

func (f *promoteFlags) prepare(ctx context.Context, args []string) (reconcile.Origin, promoter, error) {
	if f.pullRequest {
		return f.prepareRequests(ctx, args)
	}
	origin, err := f.source.origin(args)
	if _, editable := origin.(*folder.Folder); err == nil && !editable && !f.dryRun {
		err = errors.New("only the files of a folder can be edited; pass --pull-request or --dry-run")
	}
	return origin, f.rewrite, err
}

func (f *promoteFlags) rewrite(_ context.Context, fleet *promote.Fleet, snapshot source.Snapshot, p *report.Promotion) error {
	if p.State != report.PromotionDue {
		return nil
	}
	edit, err := fleet.Edit(p)
	if err != nil {
		return err
	}
	p.File = filepath.Join(snapshot.DisplayRoot, edit.File)
	if f.dryRun {
		return nil
	}
	p.State = report.PromotionWritten
	return atomic.WriteFile(p.File, bytes.NewReader(edit.Content))
}

func (f *promoteFlags) prepareRequests(ctx context.Context, args []string) (reconcile.Origin, promoter, error) {
	// A scheduled job has no request of its own to find.
	options, _, _ := forge.FromCI(f.forge.options(), forge.Request{}, os.Getenv)
	if len(args) == 0 || !git.IsURL(args[0]) {
		return nil, nil, errors.New("--pull-request needs the repository's https:// URL, to read the branch as it is now and to push")
	}
	login := f.source.gitOptions(args[0])
	if login.Token == "" && login.TokenFile == "" && login.App == (git.AppOptions{}) && options.Serves(args[0]) {
		login.Token, login.TokenFile = options.Token, options.TokenFile
	}
	repository, err := git.New(login)
	if err != nil {
		return nil, nil, err
	}
	if !repository.CanPush() {
		return nil, nil, errors.New("--pull-request pushes only over HTTPS; give the repository's https:// URL")
	}
	if f.dryRun {
		return repository, f.rewrite, nil
	}
	if app := repository.App(); app != nil {
		options.App = app
	}
	client, err := forge.New(options)
	if err != nil {
		return nil, nil, err
	}
	requests := promote.Requests{Forge: client, Base: strings.TrimPrefix(login.Ref, "refs/heads/"), Describe: render.MarkdownPromotion}
	if requests.Base == "" {
		requests.Base, err = client.DefaultBranch(ctx)
	}
	return repository, func(ctx context.Context, fleet *promote.Fleet, snapshot source.Snapshot, p *report.Promotion) error {
		requests.Commit = func(edit promote.Edit, message string) (string, func(context.Context, string) error, error) {
			commit, err := repository.Commit(snapshot, edit.File, edit.Content, message)
			if err != nil {
				return "", nil, err
			}
			return commit.ID(), commit.Push, nil
		}
		return requests.Keep(ctx, fleet, p)
	}, err
}
