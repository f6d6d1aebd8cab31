package git

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/skeema/knownhosts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

func TestKnownHosts(t *testing.T) {
	f := newFixture(t)
	hash := f.commit(files{"a": "a"})
	server, options := f.ssh()
	stranger, _ := f.ssh()
	list := func(key ssh.PublicKey) string { return writeFile(t, knownhosts.Line([]string{server.Address}, key)) }

	require.Len(t, server.HostKeys, 2)
	for i, key := range server.HostKeys {
		options.KnownHostsFile = list(key)
		assert.Equal(t, hash, fetch(t, options, "").Revision, key.Type())

		options.KnownHostsFile = list(stranger.HostKeys[i])
		err := fetchError(t, options, "")
		require.ErrorContains(t, err, "showed the key "+ssh.FingerprintSHA256(key))
		require.ErrorContains(t, err, "ssh-keygen -R")
	}
	options.KnownHostsFile = stranger.KnownHostsFile
	require.ErrorContains(t, fetchError(t, options, ""), "then run: ssh-keyscan -p")

	home := t.TempDir()
	t.Setenv("HOME", home)
	options.KnownHostsFile = ""
	require.ErrorContains(t, fetchError(t, options, ""), "--ssh-known-hosts")
	require.NoError(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	require.NoError(t, os.Rename(server.KnownHostsFile, filepath.Join(home, ".ssh", "known_hosts")))
	assert.Equal(t, hash, fetch(t, options, "").Revision)
}

func TestSSHRefusals(t *testing.T) {
	f := newFixture(t)
	_, options := f.ssh()
	stranger, _ := f.ssh()

	options.URL += "x"
	require.ErrorContains(t, fetchError(t, options, ""), "the server said: no repository at '/fleet.gitx'")
	options.SSHKeyFile = stranger.KeyFile
	require.ErrorContains(t, fetchError(t, options, ""), `refused the SSH key for user "git"`)
	options.SSHKeyFile = writeFile(t, string(ssh.MarshalAuthorizedKey(stranger.HostKeys[0])))
	require.ErrorContains(t, fetchError(t, options, ""), "not the .pub file")
}

func TestSSHAgent(t *testing.T) {
	f := newFixture(t)
	hash := f.commit(files{"a": "a"})
	server, options := f.ssh()
	options.SSHKeyFile = ""
	t.Setenv("SSH_AUTH_SOCK", "")
	require.ErrorContains(t, fetchError(t, options, ""), "there is no SSH key")

	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "agent"))
	require.NoError(t, err)
	defer listener.Close()
	keyring := agent.NewKeyring()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn)
			conn.Close()
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
	require.ErrorContains(t, fetchError(t, options, ""), "the SSH agent holds no key")

	content, err := os.ReadFile(server.KeyFile)
	require.NoError(t, err)
	key, err := ssh.ParseRawPrivateKey(content)
	require.NoError(t, err)
	require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: key}))
	assert.Equal(t, hash, fetch(t, options, "").Revision)
}
