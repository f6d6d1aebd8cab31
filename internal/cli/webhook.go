package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/source/webhook"
)

type webhookFlags struct{ address, secretFile string }

func (w *webhookFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&w.address, "webhook-address", "off", "the `address` that takes webhooks at /hooks, such as :8082")
	flags.StringVar(&w.secretFile, "webhook-secret-file", "", "a `file` with the secret that webhooks must know")
}

// hearWebhooks calls nudge for a webhook that reaches any replica. A follower fetches too, so as not to take over with an old commit.
func (f *runFlags) hearWebhooks(ctx context.Context, log *slog.Logger, cluster *kube.Cluster, nudge func()) error {
	fetch := webhook.Paced(ctx, nudge)
	go func() {
		for {
			select {
			case <-cluster.Nudged():
				fetch()
			case <-ctx.Done():
				return
			}
		}
	}()
	if f.webhook.address == "off" || f.webhook.address == "" {
		return nil
	}
	if f.webhook.secretFile == "" {
		return errors.New("--webhook-address needs --webhook-secret-file")
	}
	relay := webhook.Paced(ctx, func() {
		if err := cluster.Nudge(ctx); err != nil && ctx.Err() == nil {
			log.Warn("a webhook could not be passed on, so other replicas wait for their next poll", "error", err)
		}
	})
	handler, err := webhook.New(f.webhook.secretFile, log, func() {
		fetch()
		if !f.dryRun {
			relay()
		}
	})
	if err != nil {
		return err
	}
	return serve(ctx, log, "webhook", f.webhook.address, handler)
}
