//go:build hosts

package hosts_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/hosts"
)

const secondSSHRole = "{name: ssh-too, port: 2202, targetPort: 22, nodeGroups: [workers], stickySessions: true}"

func mendDrift(r *rig) {
	r.commit(balancer(firstName, apiRole, sshRole))
	path := r.streamFile(lb1)
	written := r.read(path)
	require.NoError(r.t, os.WriteFile(path, []byte(strings.ReplaceAll(written, "listen 2201", "listen 2299")), 0o644))
	r.on(lb1, "systemctl", "reload", "nginx")
	r.on(lb2, "systemctl", "stop", "nginx")

	assert.Equal(r.t, report.ByDrift, r.change(r.plan(), "nginx").Cause)
	r.settle()
	assert.Equal(r.t, written, r.read(path))
	r.awaitListening(2201, 6443)
}

func keepConnections(r *rig) {
	secure, err := rest.TLSConfigFor(r.config)
	require.NoError(r.t, err)
	open, err := tls.Dial("tcp", api(firstName), secure)
	require.NoError(r.t, err)
	defer open.Close()
	require.NoError(r.t, open.SetDeadline(time.Now().Add(patience)))
	// A watch, since the server closes a connection that is idle.
	_, err = fmt.Fprint(open, "GET /api/v1/namespaces/kube-node-lease/configmaps?watch=1 HTTP/1.1\r\nHost: "+firstName+"\r\n\r\n")
	require.NoError(r.t, err)

	r.commit(balancer(firstName, apiRole, sshRole, secondSSHRole))
	r.settle()
	r.awaitListening(2201, 2202, 6443)
	assert.Contains(r.t, r.greeting(lb1, 2202), "SSH-2.0-")

	marker := fmt.Sprint("after-reload-", time.Now().Unix())
	r.on(cp1, "kubectl", "--kubeconfig", hosts.AdminConf, "--namespace", "kube-node-lease", "create", "configmap", marker)
	for events := bufio.NewScanner(open); !strings.Contains(events.Text(), marker); {
		require.True(r.t, events.Scan(), "the connection ended: %v", events.Err())
	}
}

func keepWhatWorks(r *rig) {
	r.commit(balancer(firstName, apiRole, sshRole, secondSSHRole))
	before := map[hosts.Host]string{lb1: r.read(r.streamFile(lb1)), lb2: r.read(r.streamFile(lb2))}
	// On lb1 `nginx -t` fails. On lb2 it passes, but sshd has the new port.
	const foreign = "/etc/nginx/conf.d/broken.conf"
	require.NoError(r.t, lb1.Write(foreign, "no_such_directive;\n"))
	r.commit(balancer(firstName, apiRole, "{name: taken, port: 22, nodeGroups: [workers]}"))

	left := r.finish(r.startApply(), blocked)
	for host, text := range before {
		assert.Equal(r.t, text, r.read(r.streamFile(host)))
		assert.Contains(r.t, r.greeting(host, 2202), "SSH-2.0-")
		assert.True(r.t, slices.ContainsFunc(left.Changes, func(c report.Change) bool {
			return strings.Contains(c.Outcome.Detail, host.Address()+" was put back")
		}), "%+v", left.Changes)
	}
	assert.Contains(r.t, r.change(left, "nginx").Outcome.Detail, "no_such_directive")

	require.NoError(r.t, os.Remove(lb1.Path(foreign)))
	r.commit(balancer(firstName, apiRole, sshRole))
	r.settle()
	r.awaitListening(2201, 6443)
}

// streamFile finds the balancer's configuration on a host.
func (r *rig) streamFile(host hosts.Host) string {
	r.t.Helper()
	var found []string
	require.NoError(r.t, filepath.WalkDir(host.Path("/etc/nginx"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "front_") {
			found = append(found, path)
		}
		return err
	}))
	require.Len(r.t, found, 1)
	return found[0]
}

func (r *rig) greeting(host hosts.Host, port int) string {
	r.t.Helper()
	connection, err := net.Dial("tcp", net.JoinHostPort(host.Address(), strconv.Itoa(port)))
	require.NoError(r.t, err)
	defer connection.Close()
	require.NoError(r.t, connection.SetDeadline(time.Now().Add(patience)))
	line, err := bufio.NewReader(connection).ReadString('\n')
	require.NoError(r.t, err)
	return line
}

// awaitListening waits until both balancer hosts listen on those ports and no others, but for sshd's and nginx's default site's.
func (r *rig) awaitListening(ports ...int) {
	r.t.Helper()
	for _, host := range hosts.Plain {
		r.await(fmt.Sprint(host.Name, " to listen on ", ports), func(ctx context.Context) error {
			sockets, err := host.Run(ctx, "ss", "--no-header", "--tcp", "--numeric", "--listening", "--ipv4", "sport", "gt", "80")
			var open []int
			for line := range strings.Lines(sockets) {
				_, port, _ := strings.Cut(strings.Fields(line)[3], ":")
				number, _ := strconv.Atoi(port)
				open = append(open, number)
			}
			slices.Sort(open)
			if err == nil && !slices.Equal(open, ports) {
				err = fmt.Errorf("it listens on %v", open)
			}
			return err
		})
	}
}
