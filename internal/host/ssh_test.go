package host

import (
	"crypto/ed25519"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// visitor has an empty home, no agent, and files that let it in to its server.
type visitor struct {
	Credentials
	t      *testing.T
	home   string
	key    ed25519.PrivateKey
	public ssh.PublicKey
	server *sshd
	access spec.Hosts
}

func newVisitor(t *testing.T) *visitor {
	key, signer := newKey(t)
	v := &visitor{t: t, home: t.TempDir(), key: key, public: signer.PublicKey(), access: defaultAccess()}
	t.Setenv("HOME", v.home)
	t.Setenv("SSH_AUTH_SOCK", "")
	v.server = startSSHD(t, v.public)
	v.access.Port = v.server.port
	v.KeyFile = writeKey(t, filepath.Join(v.home, "key"), key)
	v.KnownHostsFile = writeFile(t, filepath.Join(v.home, "known"), v.server.knownHostsLine())
	return v
}

func (v *visitor) hosts() *Hosts {
	hosts := New(NewSSH(v.access, v.Credentials), v.access)
	hosts.root, hosts.firstPause = v.home, time.Millisecond
	return hosts
}

func (v *visitor) visit(hosts *Hosts) error {
	_, err := hosts.Read(v.t.Context(), somewhere, world.HostWant{})
	return err
}

func TestSSHRunsAScript(t *testing.T) {
	v := newVisitor(t)
	v.access.User, v.access.Sudo = "admin", true
	stdout, stderr, status, err := NewSSH(v.access, v.Credentials).Run(t.Context(), somewhere, "cat\necho out\necho err >&2\nexit 3")
	require.NoError(t, err)
	assert.Equal(t, "out\n", stdout, "cat must not eat the rest of the script")
	assert.Equal(t, "err\n", stderr)
	assert.Equal(t, 3, status)
	assert.Equal(t, []string{"admin: sudo -n sh -s"}, v.server.asked())
}

func TestSSHSharesAConnectionAndReplacesALostOne(t *testing.T) {
	v := newVisitor(t)
	v.access.Retries = 0
	hosts := v.hosts()
	var reads sync.WaitGroup
	for range 4 {
		reads.Go(func() { assert.NoError(t, v.visit(hosts)) })
	}
	reads.Wait()
	require.NoError(t, v.visit(hosts))
	assert.EqualValues(t, 1, v.server.connections.Load())

	v.server.dropAll()
	require.NoError(t, v.visit(hosts))
	assert.EqualValues(t, 2, v.server.connections.Load())
}

func TestSSHUsesTheAgent(t *testing.T) {
	v := newVisitor(t)
	keyring := agent.NewKeyring()
	require.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: v.key}))
	listener, err := net.Listen("unix", filepath.Join(v.home, "agent"))
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = agent.ServeAgent(keyring, conn)
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
	v.KeyFile = ""
	assert.NoError(t, v.visit(v.hosts()))
}

func TestSSHUsesTheFilesAtHome(t *testing.T) {
	v := newVisitor(t)
	v.Credentials = Credentials{}
	hosts := v.hosts()
	requireClass(t, op.Rejected, "name a private key with --host-ssh-key", v.visit(hosts))
	writeKey(t, filepath.Join(v.home, ".ssh/id_ed25519"), v.key)
	requireClass(t, op.Rejected, "--host-known-hosts", v.visit(hosts))
	assert.Zero(t, v.server.connections.Load())
	writeFile(t, filepath.Join(v.home, ".ssh/known_hosts"), v.server.knownHostsLine())
	assert.NoError(t, v.visit(hosts))
}

func TestSSHRefusalsNameTheCureAndAreNotRetried(t *testing.T) {
	for words, spoil := range map[string]func(*visitor){
		"ssh-keyscan -p": func(v *visitor) { writeFile(v.t, v.KnownHostsFile, "") },
		"ssh-keygen -R": func(v *visitor) {
			writeFile(v.t, v.KnownHostsFile, (&sshd{address: v.server.address, hostKey: v.public}).knownHostsLine())
		},
		`refused the SSH key for user "root"`: func(v *visitor) {
			other, _ := newKey(v.t)
			writeKey(v.t, v.KeyFile, other)
		},
	} {
		v := newVisitor(t)
		spoil(v)
		requireClass(t, op.Rejected, words, v.visit(v.hosts()))
		assert.EqualValues(t, 1, v.server.connections.Load())
		assert.Empty(t, v.server.asked())
	}
}

func TestSSHThroughAJumpHost(t *testing.T) {
	v := newVisitor(t)
	jump := startSSHD(t, v.public)
	v.access.JumpHost = "guest@" + jump.address
	hosts := v.hosts()
	requireClass(t, op.Rejected, "jump host: "+jump.address+" is not in", v.visit(hosts))
	writeFile(t, v.KnownHostsFile, jump.knownHostsLine())
	requireClass(t, op.Rejected, v.server.address+" is not in", v.visit(hosts))
	writeFile(t, v.KnownHostsFile, jump.knownHostsLine()+v.server.knownHostsLine())
	require.NoError(t, v.visit(hosts))
	assert.Equal(t, []string{"guest: to " + v.server.address, "guest: to " + v.server.address}, jump.asked())
	assert.Equal(t, []string{"root: sh -s"}, v.server.asked())

	jump.dropAll()
	assert.NoError(t, v.visit(hosts))
}

func TestJumpHostForms(t *testing.T) {
	for text, want := range map[string]login{
		"bastion":                 {"root", "bastion:22", true},
		"a.b@bastion:2222":        {"a.b", "bastion:2222", true},
		"admin@[2001:db8::1]":     {"admin", "[2001:db8::1]:22", true},
		"admin@[2001:db8::1]:222": {"admin", "[2001:db8::1]:222", true},
	} {
		assert.Equal(t, want, jumpLogin(spec.Hosts{User: "root", JumpHost: text}))
	}
}

func TestSSHRetriesAFailedConnection(t *testing.T) {
	v := newVisitor(t)
	v.server.hangUps.Store(4)
	requireClass(t, op.Deferred, "handshake", v.visit(v.hosts()))
	assert.EqualValues(t, 4, v.server.connections.Load())
	v.server.hangUps.Store(3)
	assert.NoError(t, v.visit(v.hosts()))
}

func TestSSHGivesUpOnASilentServer(t *testing.T) {
	v := newVisitor(t)
	v.server.silent.Store(true)
	transport := NewSSH(v.access, v.Credentials)
	transport.patience = 20 * time.Millisecond
	_, _, _, err := transport.Run(t.Context(), somewhere, ":")
	require.Error(t, err)
	assert.Equal(t, op.Deferred, op.Classify(err))
}

// endless waits until the test's folder is removed.
func (v *visitor) endless() string {
	return ": >" + quote(v.home+"/began") + "; while [ -e " + quote(v.home+"/began") + " ]; do sleep 0.1; done"
}

func TestSSHNoticesAServerThatFallsSilent(t *testing.T) {
	v := newVisitor(t)
	transport := NewSSH(v.access, v.Credentials)
	transport.patience = 500 * time.Millisecond
	ended := make(chan error)
	go func() {
		_, _, _, err := transport.Run(t.Context(), somewhere, v.endless())
		ended <- err
	}()
	require.Eventually(t, func() bool { _, err := os.Stat(v.home + "/began"); return err == nil }, time.Minute, 10*time.Millisecond)
	v.server.silent.Store(true)
	requireClass(t, op.Unknown, "connection was lost", <-ended)
}

func TestSSHKeepsTheDeadline(t *testing.T) {
	v := newVisitor(t)
	var s script
	s.WriteString(v.endless())
	hosts := v.hosts()
	require.NoError(t, v.visit(hosts))
	hosts.access.Timeout = spec.Duration(200 * time.Millisecond)
	_, err := hosts.look(t.Context(), somewhere, &s)
	requireClass(t, op.Deferred, "no answer within 200ms", err)
}
