package cli

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/source/folder"
	"github.com/nodetide/nodetide/reconcile"
)

type runFlags struct {
	writerFlags
	source   sourceFlags
	webhook  webhookFlags
	interval span
	logLevel choice
	self     world.Self
	bind     bool
	dryRun   bool
	// forge and statusName say where commits are marked.
	forge      forgeFlags
	statusName string
	notify     notifyFlags
	page       pageFlags

	metricsAddress string
}

func (a *app) run() *cobra.Command {
	f := runFlags{interval: span(time.Minute), logLevel: choice{value: "info", among: []string{"debug", "info", "warn", "error"}}}
	command := sourceCommand("run", "Follow the source and reconcile, as a daemon", &f.source, func(cmd *cobra.Command, args []string) error {
		return a.runDaemon(cmd.Context(), &f, args)
	})
	flags := command.Flags()
	f.register(flags)
	flags.Var(&f.interval, "interval", "the time between looks at the source")
	flags.Var(&f.logLevel, "log-level", "debug, info, warn or error")
	flags.BoolVar(&f.dryRun, "dry-run", false, "log what differs, and write nothing")
	flags.StringVar(&f.self.Node, "node-name", "", "the node that this daemon runs on, which is retired last")
	flags.StringVar(&f.self.Pod.Namespace, "pod-namespace", "", "the namespace of this daemon's pod")
	flags.StringVar(&f.self.Pod.Name, "pod-name", "", "the name of this daemon's pod, which is evicted last")
	consentFlag(flags, &f.bind, "bind", "accept that this cluster is the one meant, when the Cluster has no spec.id")
	f.webhook.register(flags)
	f.forge.register(flags)
	f.notify.register(flags)
	f.page.register(flags)
	flags.StringVar(&f.statusName, "forge-status", "", "the `name` of the commit status (default: nodetide/apply, and --path)")
	flags.StringVar(&f.metricsAddress, "metrics-address", "off", "the `address` that serves /metrics, /healthz and /readyz, such as :8081")
	a.grantFlags(flags)
	a.hostFlags(flags)
	return command
}

func (a *app) runDaemon(ctx context.Context, flags *runFlags, args []string) error {
	if err := flags.check(); err != nil {
		return err
	}
	origin, err := flags.source.origin(args)
	if err != nil {
		return err
	}
	channels, err := flags.notify.channels(flags.source.git.PlainHTTP)
	if err != nil {
		return err
	}
	log, err := a.daemonLog(flags.logLevel.value)
	if err != nil {
		return err
	}
	a.log = log
	monitor, err := flags.serveMetrics(ctx, log)
	if err != nil {
		return err
	}
	s, err := a.open(ctx, state.Daemon)
	if ctx.Err() != nil {
		log.Info("stopped")
		return nil
	}
	if err != nil {
		return err
	}
	nudge := reconcile.NewSignal()
	daemon := &reconcile.Daemon{Config: s.config, Signal: s.signal, Refetch: nudge}
	daemon.Config.Log, daemon.Config.Self, daemon.Config.Bind, daemon.Config.CloudPoll = log, flags.self, flags.bind, flags.cloudPoll.std()
	daemon.Config.Channels = channels
	daemon.Config.Lineage, _ = origin.(reconcile.Lineage)
	if !flags.dryRun {
		daemon.Lead = func(ctx context.Context, work func(context.Context, func() bool) error) error {
			return s.cluster.Lead(ctx, s.config.Writer, flags.leaseDuration.std(), work)
		}
	}
	if err := flags.markCommits(ctx, daemon, origin); err != nil {
		return err
	}
	if err := flags.page.serve(ctx, daemon, s.cluster); err != nil {
		return err
	}
	log.Info("started", "version", describeBuild().String(), "source", origin.String(), "cluster", s.cluster.UID(), "dryRun", flags.dryRun, "pid", os.Getpid())

	if err := flags.hearWebhooks(ctx, log, s.cluster, nudge.Raise); err != nil {
		return err
	}
	if watched, ok := origin.(*folder.Folder); ok {
		go func() {
			if err := watched.Watch(ctx, nudge.Raise); err != nil {
				log.Warn("the folder cannot be watched, and is only polled", "error", err)
			}
		}()
	}
	go reconcile.Follow(ctx, origin, flags.interval.std(), nudge, measure(daemon, monitor))
	if err := daemon.Run(ctx); err != nil {
		return err
	}
	log.Info("stopped")
	return nil
}

func (a *app) daemonLog(levelName string) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(levelName)); err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{Level: level}
	if a.json() {
		return slog.New(slog.NewJSONHandler(a.stderr, options)), nil
	}
	return slog.New(slog.NewTextHandler(a.stderr, options)), nil
}
