package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/host/ansible"
	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/reconcile"
)

// writerFlags are those of the commands that take the Lease.
type writerFlags struct {
	leaseDuration span
	cloudPoll     span
}

const defaultCloudPoll = 3 * time.Second

func (w *writerFlags) register(flags *pflag.FlagSet) {
	w.leaseDuration, w.cloudPoll = span(15*time.Second), span(defaultCloudPoll)
	flags.Var(&w.leaseDuration, "lease-duration", "how long the Lease outlasts a writer that dies")
	flags.Var(&w.cloudPoll, "cloud-poll", "the time between reads of the cloud during work; idle, it is 20 times that")
}

func (w *writerFlags) check() error {
	// Below this, a write in flight could outlast the Lease.
	const shortestLease = 4 * time.Second
	if w.leaseDuration.std() < shortestLease || w.leaseDuration.std()%time.Second != 0 {
		return fmt.Errorf("--lease-duration must be whole seconds, and at least %s", shortestLease)
	}
	return nil
}

// session is a watched cluster, and the wiring of a reconciler for it.
type session struct {
	cluster *kube.Cluster
	signal  reconcile.Signal
	config  reconcile.Config
}

func (a *app) connect(ctx context.Context) (*kube.Client, error) {
	return kube.Connect(ctx, kube.Options{
		Kubeconfig: a.kubeconfig, Context: a.context, AdviceNamespace: a.adviceNamespace,
		UserAgent: userAgent(), Log: cmp.Or(a.log, warningsTo(a.stderr)),
	})
}

func (a *app) open(ctx context.Context, role state.Role) (*session, error) {
	client, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{signal: reconcile.NewSignal()}
	s.cluster, err = client.Watch(ctx, s.signal.Raise)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	s.config = reconcile.Config{
		Cluster:        s.cluster,
		Cloud:          clouds(client),
		Controller:     a.controllers(client),
		Hosts:          a.hosts,
		Prices:         readPrices,
		CloudPoll:      defaultCloudPoll,
		PlanLasts:      time.Minute,
		Writer:         role.Identity(cmp.Or(host, "unknown"), strings.ToLower(rand.Text()[:8])),
		Kinds:          a.allowedKinds,
		MassDelete:     a.massDelete,
		SingleEndpoint: a.singleEndpoint,
		Scripts:        a.scripts,
		Now:            time.Now,
		Spawn:          func(work func()) { go work() },
		Wake:           s.signal.Raise,
		Log:            warningsTo(a.stderr),
	}
	if a.playbooks {
		s.config.RunPlaybook = ansible.Runner{KeyFile: a.hostLogin.KeyFile, KnownHostsFile: a.hostLogin.KnownHostsFile, Keep: client.KeepOutput}.Run
	}
	return s, a.gates.wire(ctx, &s.config)
}

// warningsTo is the log of one-shot commands, whose progress is shown in other ways.
func warningsTo(out io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: slog.LevelWarn}))
}
