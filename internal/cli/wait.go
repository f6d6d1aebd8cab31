package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/internal/source/folder"
	"github.com/nodetide/nodetide/internal/source/git"
)

const waitPoll = 500 * time.Millisecond

// waiter judges the stored status, for `wait`.
type waiter struct {
	group, revision string
	// checkout is the Git work tree around the current folder, if there is one.
	checkout string
	// reached is set once the revision has been in force. Whatever is after that has taken its place.
	reached bool
}

func (a *app) wait() *cobra.Command {
	var w waiter
	var timeout span
	command := &cobra.Command{Use: "wait", Short: "Follow the daemon until nothing is left to do", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if err := w.resolve(ctx); err != nil {
			return err
		}
		client, err := a.connect(ctx)
		if err != nil {
			return err
		}
		return a.follow(ctx, client, &w, timeout)
	}}
	command.Long = command.Short + ".\n\nExit status: 0 settled; 1 error; 3 blocked, or the revision is rejected; 4 timed out."
	command.Example = "  git push && nodetide wait --revision HEAD --timeout 1h"
	command.Flags().StringVar(&w.revision, "revision", "", "first wait for this commit, or a later one, to be in force")
	command.Flags().StringVar(&w.group, "group", "", "heed only this group's changes")
	command.Flags().Var(&timeout, "timeout", "give up after this long")
	return command
}

var revisionID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// resolve turns a name such as HEAD into its commit.
func (w *waiter) resolve(ctx context.Context) error {
	if here, err := folder.New("."); err == nil {
		if root, _, ok := here.Checkout(); ok {
			w.checkout = root
		}
	}
	if w.revision == "" || revisionID.MatchString(w.revision) {
		return nil
	}
	if w.checkout == "" {
		return fmt.Errorf("--revision %q is not a commit; give at least seven digits of one, or a branch inside a checkout", w.revision)
	}
	commit, err := git.Resolve(ctx, w.checkout, w.revision)
	if err != nil {
		return fmt.Errorf("reading --revision %s: %s", w.revision, strings.ReplaceAll(err.Error(), "--ref", "--revision"))
	}
	w.revision = commit
	return nil
}

// includes reports whether a revision is the awaited one or, as far as the checkout knows, comes after it.
func (w *waiter) includes(ctx context.Context, revision *report.Revision) bool {
	if revision == nil || revision.ID == "" {
		return false
	}
	return strings.HasPrefix(revision.ID, w.revision) || (w.checkout != "" && strings.HasPrefix(git.MergeBase(ctx, w.checkout, revision.ID, w.revision), w.revision))
}

func (w *waiter) judge(ctx context.Context, status *report.Status) report.Verdict {
	verdict := status.Judge(w.group)
	if w.revision == "" || status.Plan == nil || status.Writer == "" || status.Unheard {
		return verdict
	}
	w.reached = w.reached || w.includes(ctx, &status.Plan.Revision)
	switch problem := status.Plan.SourceProblem; {
	case w.reached:
		return status.Plan.JudgeChanges(w.group)
	case problem != nil && (problem.Revision == nil || w.includes(ctx, problem.Revision)):
		if problem.Revision != nil || verdict.Standing == report.Unknown {
			return verdict
		}
	}
	return report.Verdict{Standing: report.Pending, Detail: fmt.Sprintf("revision %.12s is not in force; %s is", w.revision, cmp.Or(status.Plan.Revision.Short(), "none"))}
}

func (a *app) follow(ctx context.Context, client *kube.Client, w *waiter, timeout span) error {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout.std())
	}
	if w.revision != "" {
		history, _ := client.LoadHistory(ctx) // Without it, only a revision that has been superseded is missed.
		w.reached = slices.ContainsFunc(history.Entries, func(e report.Entry) bool { return strings.HasPrefix(e.Revision, w.revision) })
	}
	progress := render.NewProgress(a.stderr, time.Now())
	for first := true; ; first = false {
		status, err := readStatus(ctx, client, time.Now())
		verdict := w.judge(ctx, &status)
		switch {
		case err != nil && (first || ctx.Err() != nil):
			progress.Close()
			return err
		case err != nil:
			// The API server may be restarting for the very change that is awaited.
			verdict = report.Verdict{Standing: report.Unknown, Detail: err.Error()}
		case verdict.Standing == report.Settled || verdict.Standing == report.Rejected || verdict.Standing == report.Stuck:
			progress.Close()
			return a.concludeWait(&status, verdict, w.group)
		}
		progress.Follow(&status, verdict, w.group, time.Now())
		select {
		case <-ctx.Done():
		case <-time.After(waitPoll):
		case <-expired:
			progress.Close()
			return exit{exitTimeout, fmt.Sprintf("not settled after --timeout %s: %s", &timeout, verdict.Detail)}
		}
	}
}

func (a *app) concludeWait(status *report.Status, verdict report.Verdict, group string) error {
	if verdict.Standing != report.Settled {
		return exit{exitBlocked, string(verdict.Standing) + ": " + verdict.Detail}
	}
	// The awaited revision may be the one that adds the group, so its name is checked last.
	if _, err := findGroup(status.Plan, group); err != nil && group != "" {
		return err
	}
	if !a.json() {
		return a.say("Settled at %s.", status.Plan.Revision.Short())
	}
	return a.printJSON(struct {
		report.AsOf
		report.Verdict
		Revision report.Revision `json:"revision"`
	}{status.AsOf(), verdict, status.Plan.Revision})
}
