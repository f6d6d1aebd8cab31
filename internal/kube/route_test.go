package kube

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// door is another address of the API server.
type door struct {
	world.Address
	// shut makes it swallow every byte, as a balancer that has been deleted does.
	shut atomic.Bool
}

type gate struct {
	io.Writer
	door *door
}

func (g gate) Write(data []byte) (int, error) {
	if g.door.shut.Load() {
		return len(data), nil
	}
	return g.Writer.Write(data)
}

func (b bench) door() *door {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	d := &door{Address: world.Address{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}}
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(gate{to, d}, from)
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", strings.TrimPrefix(b.box.Config.Host, "https://")); err == nil {
				go pipe(near, far)
				go pipe(far, near)
			}
		}
	}()
	return d
}

func (b bench) reconnects() {
	first, second := b.door(), b.door()
	original, err := os.ReadFile(b.box.Kubeconfig)
	require.NoError(b, err)
	through := func(d *door) string {
		return "# mine\n" + strings.Replace(string(original), b.box.Config.Host, serverURL(d.Address), 1)
	}
	file := filepath.Join(b.TempDir(), "config")
	require.NoError(b, os.WriteFile(file, []byte(through(first)), 0o600))
	var warnings strings.Builder
	client, err := Connect(b.Context(), Options{Kubeconfig: file, Log: slog.New(slog.NewTextHandler(&warnings, nil))})
	require.NoError(b, err)
	b.cluster, err = client.Watch(b.Context(), func() {})
	require.NoError(b, err)
	b.cluster.Follow(b.Context(), world.ClusterQuery{Kubeadm: true})

	var asked atomic.Bool
	stranger := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Store(true) }))
	stranger.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	stranger.StartTLS()
	defer stranger.Close()
	elsewhere, err := state.ParseAddress(stranger.URL, 0)
	require.NoError(b, err)
	assert.Equal(b, op.Rejected, op.Classify(b.cluster.Do(b.Context(), op.Reconnect{Server: elsewhere})))
	assert.False(b, asked.Load(), "credentials went to a server that the cluster's CA does not vouch for")
	twin := &Client{router: client.router, entry: client.entry, log: client.log, uid: "of another cluster with this CA"}
	assert.ErrorContains(b, twin.reconnect(b.Context(), second.Address), "another cluster answers")
	require.Equal(b, first.Address, b.cluster.Facts().Server)

	require.NoError(b, client.Lead(b.Context(), "test", 16*time.Second, func(ctx context.Context, holding func() bool) error {
		renewed := func() time.Time {
			holder, err := client.Holder(ctx)
			require.NoError(b, err)
			return holder.Renewed
		}
		b.do(op.Reconnect{Server: second.Address})
		// A renewal may be on its way through the old door.
		moved := time.Now()
		b.until("a renewal", func() bool { return renewed().After(moved) })
		first.shut.Store(true)
		shut := time.Now()
		b.store(Namespace, "kubeadm-config", map[string]string{"ClusterConfiguration": "apiVersion: kubeadm.k8s.io/v1beta4\ncontrolPlaneEndpoint: seen.example"})
		b.until("the watch", func() bool { return b.kubeadm().Endpoint.Host == "seen.example" })
		assert.Less(b, time.Since(shut), 25*time.Second, "the watch moved only when its connection was found dead")
		b.until("a renewal through the new door", func() bool { return renewed().After(shut) })
		assert.True(b, holding())
		return nil
	}))
	assert.Equal(b, second.Address, b.cluster.Facts().Server)
	written, err := os.ReadFile(file)
	require.NoError(b, err)
	assert.Equal(b, through(second), string(written))
	assert.Empty(b, warnings.String())

	require.NoError(b, os.Remove(file))
	third := b.door()
	b.do(op.Reconnect{Server: third.Address})
	assert.Equal(b, third.Address, b.cluster.Facts().Server)
	assert.Contains(b, warnings.String(), serverURL(third.Address))
}

func TestMoveEditsOnlyItsOwnEntry(t *testing.T) {
	const others = "clusters:\n- name: other\n  cluster:\n    server: https://old.example:6443\n"
	for name, c := range map[string]struct{ before, after, fault string }{
		"shorter": {
			before: others + "- name: ours\n  cluster:\n    server: https://old.example:6443\n    tls-server-name: old.example\n",
			after:  others + "- name: ours\n  cluster:\n    server: https://new.example:8443\n",
		},
		"json": {
			before: `{"clusters": [{"name": "ours", "cluster": {"server": "https://old.example:6443"}}]}`,
			after:  `{"clusters": [{"name": "ours", "cluster": {"server": "https://new.example:8443"}}]}` + "\n",
		},
		"moved by hand": {before: others + "- name: ours\n  cluster:\n    server: https://third.example\n", fault: "no longer at old.example:6443"},
		"emptied":       {fault: "parsing it"},
	} {
		file := filepath.Join(t.TempDir(), "config")
		require.NoError(t, os.WriteFile(file, []byte(c.before), 0o600))
		if err := (kubeconfigEntry{file, "ours"}).move(oldServer, newServer); c.fault != "" {
			assert.ErrorContains(t, err, c.fault, name)
			c.after = c.before
		} else {
			assert.NoError(t, err, name)
		}
		written, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, c.after, string(written), name)
	}
}
