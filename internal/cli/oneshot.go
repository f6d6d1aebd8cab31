package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/internal/printable"
	"github.com/nodetide/nodetide/reconcile"
)

// oneShotFlags are those of the commands that reconcile once and end.
type oneShotFlags struct {
	writerFlags
	yes     bool
	timeout span
}

func (f *oneShotFlags) register(flags *pflag.FlagSet) {
	f.writerFlags.register(flags)
	consentFlag(flags, &f.yes, "yes", "do not ask")
	flags.Var(&f.timeout, "timeout", "stop after this long, with exit status 4")
}

func (a *app) interactive() bool {
	file, ok := a.stdin.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// confirm asks a question that only "yes" answers.
func (a *app) confirm(ctx context.Context, question string) error {
	if !a.interactive() {
		return errors.New("there is no terminal to ask on, so nothing was changed; pass --yes to go ahead")
	}
	fmt.Fprintf(a.stderr, "\n%s Type yes to go on: ", question)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n')
		answer <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-answer:
		if !strings.EqualFold(line, "yes") {
			return errors.New("the answer was not yes, so nothing was changed")
		}
		return nil
	}
}

// liveDaemon returns the identity of the daemon that holds the Lease, if one does.
func liveDaemon(ctx context.Context, s *session) (string, error) {
	holder, err := s.cluster.Holder(ctx)
	if err != nil || !holder.Is(state.Daemon) || !holder.Alive(time.Now()) {
		return "", err
	}
	return holder.Identity, nil
}

// converge takes the Lease and reconciles until settled, showing its progress. Then, while it still
// holds the Lease, it calls finish if that is not nil.
func (a *app) converge(ctx context.Context, s *session, flags *oneShotFlags, candidate reconcile.Candidate,
	finish func(context.Context, *report.Report) error,
) (report.Report, error) {
	limited := ctx
	if flags.timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, flags.timeout.std())
		defer cancel()
	}
	if holder, err := s.cluster.Holder(ctx); err == nil && holder.Identity != "" {
		fmt.Fprintf(a.stderr, "Waiting for the Lease, which %s held last.\n", printable.Line(holder.Identity))
	}
	progress := render.NewProgress(a.stderr, time.Now())
	defer progress.Close()
	var last reconcile.Result
	err := s.lead(limited, flags.leaseDuration.std(), progress, func(ctx context.Context, holding func() bool) (err error) {
		config := s.config
		config.MayWrite, config.CloudPoll, config.Log = holding, flags.cloudPoll.std(), warningsTo(progress)
		reconciler := reconcile.New(config)
		reconciler.Offer(candidate)
		last, err = reconciler.Converge(ctx, s.signal, func(result reconcile.Result) {
			// The plan may be an earlier pass's.
			result.Report.At = time.Now().UTC()
			progress.Update(&result.Report, result.Done())
		})
		if err == nil && finish != nil {
			err = finish(ctx, &last.Report)
		}
		return err
	})
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = exit{exitError, "interrupted; nothing is lost, and the next run goes on from here"}
	case limited.Err() != nil:
		err = exit{exitTimeout, fmt.Sprintf("not done after --timeout %s; the next run goes on from here", &flags.timeout)}
	}
	return last.Report, err
}

// lead takes the Lease again when it lapses, as it does while the only API server restarts, unless a daemon has taken over.
func (s *session) lead(ctx context.Context, term time.Duration, out io.Writer, work func(context.Context, func() bool) error) error {
	for {
		err := s.campaign(ctx, term, work)
		if !errors.Is(err, state.ErrDeposed) {
			return err
		}
		if daemon, _ := liveDaemon(ctx, s); daemon != "" {
			return fmt.Errorf("%w to %s", err, daemon)
		}
		fmt.Fprintln(out, "Lost the Lease; waiting to take it again.")
	}
}

var errDaemonLeads = errors.New("a daemon has taken the Lease")

// campaign gives up if a daemon wins the Lease first, which it would keep for good.
func (s *session) campaign(ctx context.Context, term time.Duration, work func(context.Context, func() bool) error) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	waiting, elected := context.WithCancel(ctx)
	defer elected()
	go func() {
		if daemon := s.awaitDaemon(waiting); daemon != "" {
			giveUp(fmt.Errorf("%w first: %s", errDaemonLeads, daemon))
		}
	}()
	return s.cluster.Lead(ctx, s.config.Writer, term, func(ctx context.Context, holding func() bool) error {
		elected()
		return work(ctx, holding)
	})
}

// awaitDaemon returns the identity of one that renews the Lease and has not been asked to stand by, or nothing once ctx ends.
func (s *session) awaitDaemon(ctx context.Context) string {
	var before state.Holder
	for {
		select {
		case <-ctx.Done():
			return ""
		case <-time.After(time.Second):
		}
		holder, _ := s.cluster.Holder(ctx)
		if holder.Is(state.Daemon) && holder.Identity == before.Identity && holder.Renewed.After(before.Renewed) {
			if overrides, err := s.cluster.LoadOverrides(ctx); err == nil && overrides.StandBy == nil {
				return holder.Identity
			}
		}
		before = holder
	}
}
