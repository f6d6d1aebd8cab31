package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/sshauth"
	"github.com/nodetide/nodetide/spec"
)

const keyFlag, knownHostsFlag = "--host-ssh-key", "--host-known-hosts"

func jumpLogin(access spec.Hosts) login {
	parsed, err := url.Parse("ssh://" + access.JumpHost)
	if err != nil {
		// The dial says what is wrong with it.
		return login{user: access.User, hostPort: access.JumpHost, isJump: true}
	}
	return login{
		user:     cmp.Or(parsed.User.Username(), access.User),
		hostPort: net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "22")),
		isJump:   true,
	}
}

// dial reads the files anew, so that a daemon sees a key that was added or replaced.
func (s *SSH) dial(ctx context.Context, to login, via *link) (_ *ssh.Client, err error) {
	defer func() {
		if err != nil && to.isJump {
			err = fmt.Errorf("jump host: %w", err)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, 3*s.patience)
	defer cancel()
	keys, err := s.keys(ctx)
	if err != nil {
		return nil, op.Reject(err)
	}
	known, err := sshauth.ReadKnownHosts(s.credentials.KnownHostsFile, knownHostsFlag)
	if err != nil {
		return nil, op.Reject(err)
	}
	conn, err := s.connect(ctx, to, via)
	if err != nil {
		return nil, op.Defer(err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	client, err := known.Handshake(conn, to.hostPort, to.user, keys)
	_, untrusted := errors.AsType[sshauth.Untrusted](err)
	switch {
	case !stop():
		return nil, op.Defer(fmt.Errorf("%s did not finish the SSH handshake in time", to.hostPort))
	case untrusted:
		return nil, op.Reject(err)
	case errors.Is(err, sshauth.ErrKeyRefused):
		return nil, op.Reject(fmt.Errorf("%w; authorize it there, or change spec.hosts.user or %s", err, keyFlag))
	case err != nil:
		return nil, op.Defer(err)
	}
	return client, nil
}

func (s *SSH) connect(ctx context.Context, to login, via *link) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	if via == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", to.hostPort)
	}
	conn, err := via.client.DialContext(ctx, "tcp", to.hostPort)
	if err != nil {
		return nil, fmt.Errorf("reaching %s from the jump host: %w", to.hostPort, err)
	}
	return conn, nil
}

func (s *SSH) keys(ctx context.Context) ([]ssh.Signer, error) {
	keys, err := sshauth.Keys(ctx, s.credentials.KeyFile, keyFlag)
	home, homeErr := os.UserHomeDir()
	if s.credentials.KeyFile != "" || homeErr != nil {
		return keys, err
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if usual, unusable := sshauth.Keys(ctx, filepath.Join(home, ".ssh", name), keyFlag); unusable == nil {
			keys, err = append(keys, usual...), nil
		}
	}
	return keys, err
}
