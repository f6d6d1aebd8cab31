package git

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"

	"github.com/nodetide/nodetide/internal/sshauth"
)

func dialSSH(ctx context.Context, to address, options Options) (session, error) {
	if to.path == "" || strings.HasPrefix(to.path, "-") {
		return session{}, errors.New("the URL names no repository; write it as user@host:repo.git")
	}
	hosts, err := sshauth.ReadKnownHosts(options.KnownHostsFile, "--ssh-known-hosts")
	if err != nil {
		return session{}, err
	}
	keys, err := sshauth.Keys(ctx, options.SSHKeyFile, "--ssh-key")
	if err != nil {
		return session{}, err
	}
	id := rand.Text()
	dialers.Store(id, fetchDialer{ctx: ctx})
	defer dialers.Delete(id)
	user := cmp.Or(options.Username, to.user, "git")
	host, port, _ := net.SplitHostPort(to.hostPort)
	endpoint := &transport.Endpoint{Protocol: "ssh", Host: host, Path: to.path, Proxy: transport.ProxyOptions{URL: dialScheme + "://" + id}}
	endpoint.Port, _ = strconv.Atoi(port)
	upload, err := gitssh.DefaultClient.NewUploadPackSession(endpoint, login{config: hosts.Config(to.hostPort, user, keys)})
	err = hosts.Explain(err, to.hostPort, user)
	if errors.Is(err, sshauth.ErrKeyRefused) {
		err = fmt.Errorf("%w; let that key read the repository, or name another with --ssh-key", err)
	}
	return session{upload, explainSSH}, err
}

// login hands go-git our keys and our check of the server's.
type login struct {
	transport.AuthMethod
	config *ssh.ClientConfig
}

func (l login) ClientConfig() (*ssh.ClientConfig, error) { return l.config, nil }

func explainSSH(err error) error {
	if said, found := strings.CutPrefix(err.Error(), "unknown error: "); found {
		return fmt.Errorf("the server said: %.1024s", firstLine(said))
	}
	if errors.Is(err, transport.ErrRepositoryNotFound) {
		return errors.New("the server has no such repository, or does not let this key read it")
	}
	return err
}

// go-git puts no deadline on an SSH handshake, and takes a connection from its caller only as from a proxy.
// So each fetch poses as one, in order that --git-timeout holds.
const dialScheme = "nodetide-fetch"

var dialers sync.Map

type fetchDialer struct {
	proxy.Dialer
	ctx context.Context
}

func (d fetchDialer) DialContext(_ context.Context, network, address string) (net.Conn, error) {
	return dial(d.ctx, network, address)
}

func findDialer(u *url.URL, _ proxy.Dialer) (proxy.Dialer, error) {
	dialer, _ := dialers.Load(u.Host)
	return dialer.(fetchDialer), nil
}
