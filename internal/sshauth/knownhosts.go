package sshauth

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// KnownHosts verifies servers against an OpenSSH known_hosts file.
type KnownHosts struct {
	file string
	keys *knownhosts.HostKeyDB
}

// ReadKnownHosts reads the file that a flag names or, without one, the user's own.
func ReadKnownHosts(file, flag string) (KnownHosts, error) {
	cure := "name a file that lists the server's key with " + flag + " (ssh-keyscan prints such lines)"
	if file == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return KnownHosts{}, fmt.Errorf("finding known hosts: %w; %s", err, cure)
		}
		file = filepath.Join(home, ".ssh", "known_hosts")
	}
	keys, err := knownhosts.NewDB(file)
	if err != nil {
		return KnownHosts{}, fmt.Errorf("reading known hosts: %w; %s", err, cure)
	}
	return KnownHosts{file: file, keys: keys}, nil
}

// Untrusted is the error of a server whose key is unknown or has changed.
type Untrusted struct{ error }

// Config logs in with those keys, to a server whose own is listed.
func (k KnownHosts) Config(hostPort, user string, keys []ssh.Signer) *ssh.ClientConfig {
	return &ssh.ClientConfig{
		User:            user,
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(keys...)},
		HostKeyCallback: k.verify,
		// Otherwise the server may choose a type of key that the file does not list.
		HostKeyAlgorithms: k.keys.HostKeyAlgorithms(hostPort),
	}
}

// Handshake logs in over conn.
func (k KnownHosts) Handshake(conn net.Conn, hostPort, user string, keys []ssh.Signer) (*ssh.Client, error) {
	secured, channels, requests, err := ssh.NewClientConn(conn, hostPort, k.Config(hostPort, user, keys))
	if err != nil {
		return nil, k.Explain(err, hostPort, user)
	}
	return ssh.NewClient(secured, channels, requests), nil
}

// Explain rewords the error of a handshake. If the server does not take the keys, it is ErrKeyRefused.
func (k KnownHosts) Explain(err error, hostPort, user string) error {
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && mismatch.What == "host key" {
		return k.changed(hostPort, "has no key of a type")
	}
	if untrusted, ok := errors.AsType[Untrusted](err); ok {
		return untrusted
	}
	if err != nil && strings.Contains(err.Error(), "unable to authenticate") {
		return fmt.Errorf("%w for user %q", ErrKeyRefused, user)
	}
	return err
}

func (k KnownHosts) verify(hostPort string, remote net.Addr, key ssh.PublicKey) error {
	err := k.keys.HostKeyCallback()(hostPort, remote, key)
	switch {
	case err == nil:
		return nil
	case knownhosts.IsHostUnknown(err):
		host, port, _ := net.SplitHostPort(hostPort)
		err = fmt.Errorf("%s is not in %s; confirm its key, %s, with the server's owner, then run: ssh-keyscan -p %s %s >> %s",
			hostPort, k.file, ssh.FingerprintSHA256(key), port, host, k.file)
	case knownhosts.IsHostKeyChanged(err):
		return k.changed(hostPort, "showed the key "+ssh.FingerprintSHA256(key)+", not the one")
	}
	return Untrusted{err}
}

func (k KnownHosts) changed(hostPort, how string) error {
	return Untrusted{fmt.Errorf("%s %s that %s lists, so it may be an impostor; if its owner confirms a new key, "+
		"run ssh-keygen -R '%s' -f %s and add that key", hostPort, how, k.file, knownhosts.Normalize(hostPort), k.file)}
}
