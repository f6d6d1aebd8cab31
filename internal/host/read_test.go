package host

import (
	"io/fs"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
)

var kubeadmFacts = world.HostWant{Kubeadm: true}

func (m *machine) timesOfChange() map[string]time.Time {
	times := map[string]time.Time{}
	require.NoError(m.t, filepath.Walk(m.root, func(path string, info fs.FileInfo, err error) error {
		times[path] = info.ModTime()
		return err
	}))
	return times
}

func TestReadOfAControlNodeWritesNothing(t *testing.T) {
	n := newNode(t)
	old := world.Address{Host: "old.example", Port: 6443}
	n.write("etc/kubernetes/admin.conf", n.kubeconfig(old))
	n.write("etc/kubernetes/kubelet.conf", n.kubeconfig(n.address, "token: good-token"))
	before := n.timesOfChange()

	assert.Equal(t, world.KubeadmHost{
		Kubeconfigs: map[string]world.Address{world.AdminConf: old, world.KubeletConf: n.address},
		APIServer: &world.APIServer{
			Address: n.address, Ready: true, CanIssue: true,
			Names:        []string{"127.0.0.1", "2001:db8::1", "kubernetes", "old.example"},
			TokenIssuers: []string{"https://a.example", "https://b.example"},
		},
	}, n.read(kubeadmFacts).Kubeadm)
	assert.Equal(t, before, n.timesOfChange())
	n.requireNoSecretTravelled()

	n.unready.Store(true)
	assert.False(t, n.read(kubeadmFacts).Kubeadm.APIServer.Ready)
}

func TestReadOfABareMachine(t *testing.T) {
	m := newMachine(t)
	assert.Equal(t, world.KubeadmHost{Kubeconfigs: map[string]world.Address{}}, m.read(kubeadmFacts).Kubeadm)
	_, err := m.Read(t.Context(), somewhere, world.HostWant{Probes: []world.Address{{Host: "127.0.0.1", Port: closedPort(t)}}})
	assert.ErrorContains(t, err, "no kubeadm node")
}

func closedPort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestProbes(t *testing.T) {
	n := newNode(t)
	// No name server is asked.
	n.program("getent", `[ "$2" = localhost ]`)
	want := map[world.Address]world.Reach{
		n.address:                                 world.Verified,
		{Host: "nowhere.invalid", Port: 6443}:     world.Unresolved,
		{Host: "127.0.0.1", Port: closedPort(t)}:  world.Closed,
		{Host: "localhost", Port: n.address.Port}: world.Open,
		n.serveAs(issue(t, issue(t, nil, "kubernetes"), "other", "127.0.0.1")): world.Stranger,
	}
	var probes []world.Address
	for address := range want {
		probes = append(probes, address)
	}
	assert.Equal(t, want, n.read(world.HostWant{Probes: probes}).Probes)
}
