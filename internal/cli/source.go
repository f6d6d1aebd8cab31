package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/source/folder"
	"github.com/nodetide/nodetide/internal/source/git"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

// sourceFlags say how to read SOURCE.
type sourceFlags struct {
	git     git.Options
	timeout span
	// loaded is where the source was last read from.
	loaded reconcile.Origin
}

func (s *sourceFlags) register(flags *pflag.FlagSet) {
	s.timeout = span(git.DefaultTimeout)
	flags.StringVar(&s.git.Ref, "ref", "", "the branch, tag or commit (default: the repository's HEAD)")
	flags.StringVar(&s.git.Path, "path", "", "the folder or file within SOURCE")
	flags.StringVar(&s.git.Username, "git-username", "", "the user name for Git")
	flags.StringVar(&s.git.TokenFile, "git-token-file", "", "a file with the token for HTTPS; or set NODETIDE_GIT_TOKEN")
	flags.StringVar(&s.git.CAFile, "git-ca-file", "", "a file with further certificates to trust for HTTPS")
	flags.StringVar(&s.git.SSHKeyFile, "ssh-key", "", "the private key for SSH (default: the agent)")
	flags.StringVar(&s.git.KnownHostsFile, "ssh-known-hosts", "", "the known hosts for SSH (default: ~/.ssh/known_hosts)")
	flags.StringArrayVar(&s.git.TrustedKeyFiles, "git-trusted-keys", nil, "a `file` of PGP or SSH public keys, one of which must have signed the commit; may be repeated")
	flags.StringVar(&s.git.App.ID, "github-app-id", "", "the ID or client ID of a GitHub App to log in as")
	flags.StringVar(&s.git.App.InstallationID, "github-app-installation-id", "", "the number of that App's installation")
	flags.StringVar(&s.git.App.KeyFile, "github-app-key-file", "", "a file with that App's private key")
	flags.StringVar(&s.git.App.APIURL, "github-api-url", "", "the root of the API that issues the App's tokens (default: that of SOURCE's host)")
	flags.StringVar(&s.git.RewindTo, "allow-rewind", "", "a signed `commit` to accept although it does not descend from the one in force")
	flags.Lookup("allow-rewind").Annotations = map[string][]string{deliberate: nil}
	consentFlag(flags, &s.git.PlainHTTP, "allow-plain-http", "accept http:// URLs of other machines for SOURCE and for notifications")
	flags.Var(&s.timeout, "git-timeout", "how long one fetch may take")
}

func (s *sourceFlags) origin(args []string) (reconcile.Origin, error) {
	location := "."
	if len(args) > 0 {
		location = args[0]
	}
	if git.IsURL(location) || s.git.Ref != "" || git.IsBare(location) {
		repository, err := git.New(s.gitOptions(location))
		if err != nil {
			return nil, err
		}
		return repository, repository.CheckKeys()
	}
	if len(s.git.TrustedKeyFiles) > 0 {
		return nil, fmt.Errorf("--git-trusted-keys needs a commit, and %s is read as a plain folder; give a Git URL, or --ref", location)
	}
	return folder.New(filepath.Join(location, s.git.Path))
}

func (s *sourceFlags) gitOptions(location string) git.Options {
	options := s.git
	options.URL, options.Token, options.Timeout = location, os.Getenv("NODETIDE_GIT_TOKEN"), s.timeout.std()
	return options
}

// load reads the source once, and prints its warnings.
func (a *app) load(ctx context.Context, flags *sourceFlags, args []string) (report.Revision, *spec.Source, error) {
	return a.loadWith(ctx, reconcile.Read, flags, args)
}

// loadManifests is load for the commands that show no revision.
func (a *app) loadManifests(ctx context.Context, flags *sourceFlags, args []string) (*spec.Source, error) {
	_, source, err := a.loadWith(ctx, reconcile.Load, flags, args)
	return source, err
}

type reader func(context.Context, reconcile.Origin, string) (report.Revision, *spec.Source, error)

func (a *app) loadWith(ctx context.Context, read reader, flags *sourceFlags, args []string) (report.Revision, *spec.Source, error) {
	origin, err := flags.origin(args)
	if err != nil {
		return report.Revision{}, nil, err
	}
	flags.loaded = origin
	revision, source, err := read(ctx, origin, "")
	if err != nil {
		return revision, nil, err
	}
	a.warn(source.Warnings)
	return revision, source, nil
}

func (a *app) warn(warnings spec.Diagnostics) {
	for _, warning := range warnings {
		warning.Message = "warning: " + warning.Message
		fmt.Fprintln(a.stderr, warning)
	}
}
