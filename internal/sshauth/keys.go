// Package sshauth logs in to SSH servers: our keys, and the check of theirs.
package sshauth

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// ErrKeyRefused means that a server takes none of our keys.
var ErrKeyRefused = errors.New("the server refused the SSH key")

// Keys returns the key in the file that a flag names or, without one, the agent's, which sign until the context ends.
func Keys(ctx context.Context, file, flag string) ([]ssh.Signer, error) {
	if file == "" {
		return agentKeys(ctx, flag)
	}
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", flag, err)
	}
	key, err := ssh.ParsePrivateKey(content)
	if _, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		return nil, fmt.Errorf("%s has a passphrase; load it with ssh-add and drop %s", file, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w; %s takes a private key, not the .pub file", file, err, flag)
	}
	return []ssh.Signer{key}, nil
}

func agentKeys(ctx context.Context, flag string) ([]ssh.Signer, error) {
	cure := "name a private key with " + flag + ", or load one into an agent with ssh-add"
	socket := os.Getenv("SSH_AUTH_SOCK")
	if socket == "" {
		return nil, errors.New("there is no SSH key; " + cure)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, fmt.Errorf("reaching the SSH agent: %w; %s", err, cure)
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	keys, err := agent.NewClient(conn).Signers()
	if err != nil {
		return nil, fmt.Errorf("asking the SSH agent for keys: %w; %s", err, cure)
	}
	if len(keys) == 0 {
		return nil, errors.New("the SSH agent holds no key; " + cure)
	}
	return keys, nil
}
