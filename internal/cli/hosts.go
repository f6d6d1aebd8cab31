package cli

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/host"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

// hostFlags adds the flags that say how to log in to machines.
func (a *app) hostFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.hostLogin.KeyFile, "host-ssh-key", "", "the private key for machines (default: Git's, or the agent and ~/.ssh)")
	flags.StringVar(&a.hostLogin.KnownHostsFile, "host-known-hosts", "", "the known hosts for machines (default: Git's, or ~/.ssh/known_hosts)")
}

// borrowGitLogin fills in what the host flags leave open. A command without a source has only Git's variables.
func (a *app) borrowGitLogin(flags *pflag.FlagSet) {
	forGit := func(flag, variable string) string {
		value, _ := flags.GetString(flag)
		return cmp.Or(value, os.Getenv(variable))
	}
	a.hostLogin.KeyFile = cmp.Or(a.hostLogin.KeyFile, forGit("ssh-key", "NODETIDE_SSH_KEY"))
	a.hostLogin.KnownHostsFile = cmp.Or(a.hostLogin.KnownHostsFile, forGit("ssh-known-hosts", "NODETIDE_SSH_KNOWN_HOSTS"))
}

func (a *app) hosts(ctx context.Context, access spec.Hosts, region string) (reconcile.Hosts, error) {
	if access.Transport == spec.TransportSSH {
		return host.New(host.NewSSH(access, a.hostLogin), access), nil
	}
	cloud, err := aws.Connect(ctx, region)
	if err != nil {
		return nil, err
	}
	return host.New(cloud, access), nil
}
