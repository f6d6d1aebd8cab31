package host

import (
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

const kubeletConf, adminConf = "etc/kubernetes/kubelet.conf", "etc/kubernetes/admin.conf"

var oldServer = world.Address{Host: "old.example", Port: 6443}

func (n *node) point(server world.Address, files ...string) error {
	return n.Do(n.t.Context(), op.SetKubeconfigs{OnHost: there, Files: files, Server: server})
}

func TestKubeconfigsChangeOnlyTheirServer(t *testing.T) {
	n := newNode(t)
	n.write("etc/kubernetes/pki/current.pem", n.client.certificate+n.client.key)
	users := map[string][]string{
		world.AdminConf:            nil,
		world.SuperAdminConf:       {`token: "good-token"`},
		world.KubeletConf:          {"client-certificate: " + n.path("etc/kubernetes/pki/current.pem"), "client-key: pki/current.pem"},
		world.BootstrapKubeletConf: {"token: expired"},
	}
	for name, user := range users {
		n.write("etc/kubernetes/"+name, n.kubeconfig(oldServer, user...))
	}

	require.NoError(t, n.point(n.address, world.AdminConf, world.SuperAdminConf, world.BootstrapKubeletConf))
	assert.NoFileExists(t, n.path("restarts"), "nothing reads those")
	for range 2 {
		require.NoError(t, n.point(n.address, world.KubeletConf))
		assert.Equal(t, "restart kubelet\n", n.content("restarts"))
	}
	for name, user := range users {
		assert.Equal(t, n.kubeconfig(n.address, user...), n.content("etc/kubernetes/"+name))
	}
	n.requireNoSecretTravelled()
}

func TestNoKubeconfigChangesUnlessAllWorkAtTheServer(t *testing.T) {
	for name, setUp := range map[string]func(*node) (world.Address, []string){
		"closed": func(n *node) (world.Address, []string) {
			return world.Address{Host: "127.0.0.1", Port: closedPort(n.t)}, nil
		},
		"no name": func(n *node) (world.Address, []string) {
			return n.serveAs(issue(n.t, n.ca, "api", "other.example")), nil
		},
		"bad token": func(n *node) (world.Address, []string) { return n.address, []string{"token: bad"} },
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.patience = time.Second
			server, user := setUp(n)
			n.write(kubeletConf, n.kubeconfig(oldServer))
			n.write(adminConf, n.kubeconfig(oldServer, user...))
			requireClass(t, op.Rejected, "does not work at https://"+server.String()+": curl", n.point(server, world.KubeletConf, world.AdminConf))
			assert.Equal(t, n.kubeconfig(oldServer), n.content(kubeletConf))
			assert.NoFileExists(t, n.path("restarts"))
		})
	}
}

func TestKubeletThatRenewsNoLeaseIsPutBack(t *testing.T) {
	n := newNode(t)
	n.patience = time.Second
	n.write(kubeletConf, n.kubeconfig(oldServer))
	n.write("dead", "")
	requireClass(t, op.Rejected, "did not renew its Lease", n.point(n.address, world.KubeletConf))
	assert.Equal(t, n.kubeconfig(oldServer), n.content(kubeletConf))
	assert.Equal(t, "restart kubelet\nrestart kubelet\n", n.content("restarts"))
}

func TestKubeconfigWhoseEditDiedIsNotDone(t *testing.T) {
	n := newNode(t)
	n.write(kubeletConf, n.kubeconfig(oldServer))
	n.program("systemctl", `[ -e "$root/rebooted" ] || `+die+`echo "$*" >>"$root/restarts"`)
	requireClass(t, op.Unknown, "did not finish", n.point(n.address, world.KubeletConf))
	n.awaitIdle()
	n.write("rebooted", "")
	require.Equal(t, n.kubeconfig(n.address), n.content(kubeletConf))
	assert.Equal(t, unfinished, n.read(kubeadmFacts).Kubeadm.Kubeconfigs[world.KubeletConf])

	require.NoError(t, n.point(n.address, world.KubeletConf))
	assert.Equal(t, "restart kubelet\n", n.content("restarts"))
	assert.Equal(t, n.address, n.read(kubeadmFacts).Kubeadm.Kubeconfigs[world.KubeletConf])
}

// keepRunning stands in for the kubelet, with a shell that waits for input under a program's name. It counts the starts.
func (n *node) keepRunning(program, kubeconfig string) *atomic.Int32 {
	var starts atomic.Int32
	go func() {
		for n.t.Context().Err() == nil {
			command := exec.CommandContext(n.t.Context(), "sh", "-c", "read -r line", "--kubeconfig="+n.path("etc/kubernetes/"+kubeconfig))
			command.Args[0] = program
			if _, err := command.StdinPipe(); err != nil || command.Start() != nil {
				return
			}
			starts.Add(1)
			_ = command.Wait()
		}
	}()
	n.await(program+" to start", func() bool { return starts.Load() > 0 })
	return &starts
}

func TestOnlyTheReaderOfAChangedKubeconfigIsRestarted(t *testing.T) {
	n := newNode(t)
	n.write("etc/kubernetes/scheduler.conf", n.kubeconfig(oldServer))
	n.write("etc/kubernetes/manifests/kube-scheduler.yaml", fmt.Sprintf("    - --bind-address=0.0.0.0\n    - --secure-port=%d\n", n.address.Port))
	scheduler := n.keepRunning("kube-scheduler", world.SchedulerConf)
	others := []*atomic.Int32{n.keepRunning("kubectl", world.SchedulerConf), n.keepRunning("kube-controller-manager", world.ControllerManagerConf)}

	require.NoError(t, n.point(n.address, world.SchedulerConf))

	assert.EqualValues(t, 2, scheduler.Load())
	for _, other := range others {
		assert.EqualValues(t, 1, other.Load())
	}
	assert.NoFileExists(t, n.path("restarts"))
}

func TestKubeconfigLayouts(t *testing.T) {
	const context = "contexts:\n- name: c\n  context:\n    cluster: b\n    user: u\ncurrent-context: \"c\"\n"
	const cluster = "clusters:\n- name: b\n  cluster:\n    server: "
	const plain = context + cluster + "https://b:1\n"
	m := newMachine(t)
	for _, c := range []struct{ text, server, problem string }{
		{text: context + "clusters:\n- name: a\n  cluster:\n    server: https://a:1\n- name: b\n  cluster:\n    server: https://B:2/ # ours\n", server: "b:2"},
		{text: context + cluster + "'https://[2001:DB8::1]:6443'", server: "[2001:db8::1]:6443"},
		{text: strings.ReplaceAll(context+cluster+"https://b\n", "\n", "\r\n"), server: "b:443"},
		{text: plain + "users:\n- name: u\n  user:\n    client-key-data: |\n      SECRET\n    password: SECRET\n", server: "b:1"},
		{text: plain + "users:\n- name: u\n  user: {token: SECRET}\n", server: "b:1"},
		{text: plain + "users:\n- name: u\n  user:\n    exec:\n      args:\n      - --token=SECRET\n      env:\n      - name: A\n        value: SECRET\n", server: "b:1"},
		{text: context + cluster + "https://me:SECRET@b:1\n", problem: "not of the form"},
		{text: context + cluster + "https://proxy/clusters/b\n", problem: "not of the form"},
		{text: `{"users": [{"user": {"token": "SECRET"}}]}`, problem: "not laid out as kubeadm writes it"},
	} {
		m.write(adminConf, c.text)
		facts, err := m.Read(t.Context(), somewhere, kubeadmFacts)
		if c.problem != "" {
			assert.ErrorContains(t, err, c.problem, c.text)
		} else if assert.NoError(t, err, c.text) {
			assert.Equal(t, c.server, facts.Kubeadm.Kubeconfigs[world.AdminConf].String())
		}
	}
	assert.NotContains(t, m.traffic.String(), "SECRET")
}
