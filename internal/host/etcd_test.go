package host

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// startProcess runs one under that name. The returned function ends it, and tells which signal came first.
func (m *machine) startProcess(name, ignores string) (endedBy func() syscall.Signal) {
	server := exec.Command("sh", "-c", `[ -z "$1" ] || trap "" "$1"; echo; exec cat`, "sh", ignores)
	input, err := server.StdinPipe()
	require.NoError(m.t, err)
	output, err := server.StdoutPipe()
	require.NoError(m.t, err)
	require.NoError(m.t, server.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(m.t, err)
	folder, ended := "proc/"+strconv.Itoa(server.Process.Pid), make(chan struct{})
	m.write(folder+"/comm", fmt.Sprintf("%.15s\n", name))
	m.write(folder+"/cmdline", name)
	go func() {
		defer close(ended)
		_ = server.Wait()
		_ = os.RemoveAll(m.path(folder))
	}()
	endedBy = func() syscall.Signal {
		_ = input.Close()
		<-ended
		return max(0, server.ProcessState.Sys().(syscall.WaitStatus).Signal())
	}
	m.t.Cleanup(func() { endedBy() })
	return endedBy
}

func TestAnAPIServerIsKilledOnlyIfItLingers(t *testing.T) {
	for ignores, signal := range map[string]syscall.Signal{"": syscall.SIGTERM, "TERM": syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			m := newMachine(t)
			server, manager, etcd := m.startProcess("kube-apiserver", ignores), m.startProcess("kube-controller-manager", ""), m.startProcess("etcd", "")
			require.NoError(t, m.Do(t.Context(), op.RestartAPIServer{OnHost: there}))
			assert.Equal(t, []syscall.Signal{signal, syscall.SIGTERM, 0}, []syscall.Signal{server(), manager(), etcd()})
		})
	}
}

func TestAnAPIServerIsRestartedWhenKubeadmReplacesItsEtcd(t *testing.T) {
	const manifest = "etc/kubernetes/manifests/etcd.yaml"
	for kubeadm, signal := range map[string]syscall.Signal{"echo new >": syscall.SIGTERM, "touch": 0, "rm": 0} {
		t.Run(kubeadm, func(t *testing.T) {
			m := packagedMachine(t)
			m.write(manifest, "old\n")
			endedBy := m.startProcess("kube-apiserver", "")
			m.kubeadm(kubeadm + ` "$root/` + manifest + `"; sleep 1; exit 3`)
			assert.Equal(t, 3, m.upgrade(op.UpgradeStep{Action: op.UpgradeNext}).Status)
			assert.Equal(t, signal, endedBy())
		})
	}
}

func TestMembersAreToldByTheirPeerAddress(t *testing.T) {
	etcd := parseEtcd(answer{
		"etcd-members": {`{"header":{},"members":[{"ID":18446744073709551615,"name":"cp1","peerURLs":["https://192.0.2.1:2380"],"clientURLs":["https://192.0.2.1:2379"]},` +
			`{"ID":2,"name":"cp2","peerURLs":["https://192.0.2.2:2380"]},{"ID":3,"peerURLs":["https://[2001:db8::3]:2380"],"isLearner":true}]}`},
		"etcd-status": {`[{"Status":{"header":{"member_id":18446744073709551615},"version":"3.5.26","leader":18446744073709551615}},` +
			`{"Status":{"header":{"member_id":2},"version":"3.5.26","leader":18446744073709551615,"errors":["alarm:NOSPACE"]}}]`},
	})
	assert.Equal(t, []world.EtcdMember{
		{ID: "ffffffffffffffff", Name: "cp1", ClientURL: "https://192.0.2.1:2379", Host: "192.0.2.1", Leader: true, Healthy: true, Version: "3.5.26"},
		{ID: "2", Name: "cp2", Host: "192.0.2.2", Version: "3.5.26"},
		{ID: "3", Host: "2001:db8::3", Learner: true},
	}, etcd.Members)
}
