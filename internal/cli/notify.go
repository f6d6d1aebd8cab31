package cli

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/output/notify"
	"github.com/nodetide/nodetide/reconcile"
)

// notifyFlags say where the daemon's events go.
type notifyFlags struct{ slack, webhook string }

func (f *notifyFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.slack, "notify-slack-file", "", "a file with the URL of a Slack incoming webhook, for events")
	flags.StringVar(&f.webhook, "notify-webhook-file", "", "a file with a URL that gets events as JSON")
}

func (f *notifyFlags) channels(plainHTTP bool) (map[string]reconcile.Channel, error) {
	slack, webhook := notify.Hook{File: f.slack, PlainHTTP: plainHTTP}, notify.Hook{File: f.webhook, PlainHTTP: plainHTTP}
	channels := map[string]reconcile.Channel{}
	for _, channel := range []struct {
		name    string
		hook    notify.Hook
		deliver reconcile.Channel
	}{{"slack", slack, slack.Slack}, {"webhook", webhook, webhook.JSON}} {
		if channel.hook.File == "" {
			continue
		}
		if err := channel.hook.Check(); err != nil {
			return nil, fmt.Errorf("--notify-%s-file: %w", channel.name, err)
		}
		channels[channel.name] = channel.deliver
	}
	return channels, nil
}
