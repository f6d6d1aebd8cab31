package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/internal/source/forge"
	"github.com/nodetide/nodetide/internal/source/git"
	"github.com/nodetide/nodetide/reconcile"
)

const formatMarkdown = "markdown"

// forgeFlags name a repository on a forge.
type forgeFlags struct {
	kind  choice
	given forge.Options
}

func (f *forgeFlags) register(flags *pflag.FlagSet) {
	f.kind.among = []string{string(forge.GitHub), string(forge.GitLab), string(forge.Gitea)}
	flags.Var(&f.kind, "forge", "github, gitlab or gitea")
	flags.StringVar(&f.given.URL, "forge-url", "", "the root of the forge's API (default: that of github.com or gitlab.com)")
	flags.StringVar(&f.given.Repository, "forge-repo", "", "the repository on the forge, as `OWNER/NAME`")
	flags.StringVar(&f.given.TokenFile, "forge-token-file", "", "a file with the forge's token; or set NODETIDE_FORGE_TOKEN")
}

func (f *forgeFlags) options() forge.Options {
	options := f.given
	options.Kind, options.Token = forge.Kind(f.kind.value), os.Getenv("NODETIDE_FORGE_TOKEN")
	return options
}

// markCommits has the daemon's commits marked, if a forge is given.
func (f *runFlags) markCommits(ctx context.Context, daemon *reconcile.Daemon, origin reconcile.Origin) error {
	if f.forge.kind.value == "" && f.forge.given == (forge.Options{}) {
		return nil
	}
	repository, ok := origin.(*git.Repository)
	if !ok {
		return errors.New("--forge needs a Git source, since a folder has no commit to mark")
	}
	options := f.forge.options()
	if app := repository.App(); app != nil {
		options.App = app
	}
	client, err := forge.New(options)
	if err != nil || f.dryRun {
		return err
	}
	// The name is not the cluster's, which a rejected source may lack.
	name := cmp.Or(f.statusName, path.Join("nodetide/apply", f.source.git.Path))
	marker := forge.NewMarker(client, name, origin.String(), daemon.Config.Log)
	daemon.Watch(func(result reconcile.Result) { marker.Observe(&result.Report, result.Settled) })
	go marker.Run(ctx)
	return nil
}

// review is how far a run of `plan` got, for Markdown and the comment.
type review struct {
	cluster string
	report  *report.Report
}

// reviewed wraps `plan`, so that whatever it comes to is drawn as Markdown or posted, a failure too.
func (a *app) reviewed(command *cobra.Command, source *sourceFlags, r *review) {
	var where forgeFlags
	var request forge.Request
	var comment bool
	flags, plan := command.Flags(), command.RunE
	flags.BoolVar(&comment, "comment", false, "keep the plan in a comment on the pull request, and set a commit status")
	a.formats(command, formatMarkdown)
	where.register(flags)
	flags.StringVar(&where.given.User, "forge-user", "", "the login behind the token, if the forge will not tell")
	flags.IntVar(&request.Number, "request", 0, "the `number` of the pull or merge request (default: the CI job's)")
	flags.StringVar(&request.Commit, "request-commit", "", "the request's head that is being planned (default: the CI job's, or the present one)")

	command.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var client *forge.Client
		if comment {
			client, request, err = findRequest(where.options(), request)
			if err != nil {
				return err
			}
		}
		planErr := plan(cmd, args)
		if cmd.Context().Err() != nil || (!comment && a.output.value != formatMarkdown) {
			return planErr
		}
		outcome := r.outcome(source.place(args), planErr)
		if a.output.value == formatMarkdown {
			fmt.Fprint(a.stdout, outcome.Markdown)
		}
		if !comment {
			return planErr
		}
		overtaken, err := client.Publish(cmd.Context(), request, outcome)
		switch {
		case err != nil && outcome.State == forge.Success:
			return err
		case err != nil:
			a.complain(err.Error())
		case overtaken:
			fmt.Fprintf(a.stderr, "The head of request %d is no longer %.12s, so its comment was left alone.\n", request.Number, request.Commit)
		default:
			fmt.Fprintf(a.stderr, "Commented on request %d.\n", request.Number)
		}
		return planErr
	}
}

func findRequest(options forge.Options, request forge.Request) (*forge.Client, forge.Request, error) {
	options, request, err := forge.FromCI(options, request, os.Getenv)
	if err != nil {
		return nil, request, err
	}
	client, err := forge.New(options)
	if err == nil && request.Number <= 0 {
		err = errors.New("--comment found no pull request; run it in a job for one, or give --request NUMBER")
	}
	return client, request, err
}

func (r *review) outcome(place string, err error) forge.Plan {
	if ending, ok := errors.AsType[exit](err); ok && ending.status == exitChanges {
		err = nil
	}
	plan := forge.Plan{Topic: forge.Topic{Cluster: r.cluster, Place: place}, State: forge.Failure, Summary: "There is no whole plan; the comment says why."}
	if err != nil && (r.report == nil || r.report.Version == 0) {
		plan.Markdown = render.MarkdownFailure(plan.Topic.Name(), err)
		return plan
	}
	plan.Markdown = render.Markdown(r.report, err)
	if err == nil {
		plan.State, plan.Summary = forge.Success, render.Headline(r.report)
	}
	return plan
}

// place is the source's path in its repository, which is the same on every runner.
func (s *sourceFlags) place(args []string) string {
	if options, err := s.repository(args); err == nil {
		return path.Clean(options.Path)
	}
	return filepath.ToSlash(filepath.Clean(filepath.Join(append(args[:len(args):len(args)], s.git.Path)...)))
}
