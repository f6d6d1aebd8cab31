package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/web"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

type pageFlags struct {
	// address is empty unless one was given, and the page then makes do with usual if that is free.
	address, usual string
}

func (f *pageFlags) register(flags *pflag.FlagSet) {
	f.usual = "127.0.0.1:8080"
	flags.StringVar(&f.address, "page-address", "", "the `address` of the status page, or off (default "+f.usual+")")
}

// serve starts the status page. Call it before the daemon runs.
func (f *pageFlags) serve(ctx context.Context, daemon *reconcile.Daemon, cluster *kube.Cluster) error {
	if f.address == "off" {
		return nil
	}
	config := daemon.Config
	page := web.New(web.Config{
		Identity: config.Writer, Version: describeBuild().Version, DryRun: daemon.Lead == nil, Leading: daemon.Leading, Now: config.Now,
		Status: func(ctx context.Context, now time.Time) (report.Status, error) {
			return readStatus(ctx, cluster.Client, now)
		},
		Source: func(ctx context.Context) (report.Revision, *spec.Source, error) {
			stored, err := reconcile.Stored(ctx, cluster)
			return stored.Revision, stored.Source, err
		},
		History: func(ctx context.Context) ([]report.Entry, error) {
			history, err := cluster.LoadHistory(ctx)
			return history.Entries, err
		},
		Savings: func(ctx context.Context, source *spec.Source) ([]report.Saving, error) {
			return reconcile.Savings(ctx, config, source)
		},
	})
	address := cmp.Or(f.address, f.usual)
	switch err := serve(ctx, config.Log, "page", address, page.Handler(address)); {
	case err == nil:
		daemon.Watch(func(result reconcile.Result) {
			page.Observe(web.Pass{Report: result.Report, Source: result.Source, Nodes: result.Nodes, Forced: result.Overrides.Forced()})
		})
	case f.address == "":
		config.Log.Warn("there is no status page; give it another address", "error", err)
	default:
		return err
	}
	return nil
}
