//go:build hosts

package hosts_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/hosts"
)

const (
	firstName = "api.cluster.test"
	// secondName contains the first, which would trip an edit by substitution.
	secondName  = "new-api.cluster.test"
	kubeletConf = "/etc/kubernetes/kubelet.conf"

	apiRole = "{name: api, apiServer: true, port: 6443, nodeGroups: [control]}"
	// sshRole gives the balancer a port that answers, apart from the API's.
	sshRole = "{name: ssh, port: 2201, targetPort: 22, nodeGroups: [workers]}"
)

var cp1, lb1, lb2 = hosts.Control[0], hosts.Plain[0], hosts.Plain[1]

func balancer(address string, roles ...string) string {
	return manifest("LoadBalancer", "front", "provider: nginx", "address: "+address, "deletionPolicy: delete",
		fmt.Sprintf("nginx: {hosts: [%s, %s]}", lb1.Address(), lb2.Address()),
		fmt.Sprintf("endpoint: {soak: %s, batchSize: 2}", soak),
		"roles: ["+strings.Join(roles, ", ")+"]")
}

func TestEndpoint(t *testing.T) {
	r := newRig(t)
	require.NoError(t, lb1.AddName(firstName))
	require.NoError(t, lb2.AddName(secondName))
	r.openShop()

	r.chapter("plan without credentials", planWithoutCredentials)
	r.chapter("attach, killed three times", attach)
	maintenanceChapters(r)
	r.chapter("nginx mends drift", mendDrift)
	r.chapter("nginx keeps connections", keepConnections)
	r.chapter("nginx keeps what works", keepWhatWorks)
	r.chapter("rename, with a node put back", rename)
	r.chapter("role off, through SSM", roleOff)
	r.chapter("role on", roleOn)
	latencyChapters(r)
	r.chapter("a worker joins", join)
	r.chapter("detach, by the daemon", detach)
}

func planWithoutCredentials(r *rig) {
	r.env = nil
	r.commit(balancer(firstName, apiRole, sshRole))
	plan := r.plan()
	nginx, move := r.change(plan, "nginx"), r.change(plan, "endpoint")
	assert.Equal(r.t, report.Blocked, nginx.Outcome.State)
	assert.Contains(r.t, nginx.Outcome.Detail, "host "+lb1.Address()+" cannot be seen")
	assert.Contains(r.t, move.Fields, report.Field{Name: "controlPlaneEndpoint", Before: api(cp1.Address()), After: api(firstName)})
	assert.True(r.t, slices.ContainsFunc(move.Fields, func(f report.Field) bool { return f.Before == "(not seen)" }), "%+v", move.Fields)
}

func attach(r *rig) {
	r.propose("attaching a balancer", balancer(firstName, apiRole, sshRole))
	r.killWhen("a certificate was issued", func() bool { return r.certificate(cp1).VerifyHostname(firstName) == nil })
	require.Equal(r.t, api(cp1.Address()), r.published())
	r.killWhen("kube-proxy was pointed", func() bool { return r.server(r.proxyKubeconfig()) == api(firstName) })
	r.killWhen("a kubelet was pointed", func() bool { return r.server(r.read(worker(1).Path(kubeletConf))) == api(firstName) })
	require.Equal(r.t, api(cp1.Address()), r.server(r.read(worker(2).Path(kubeletConf))), "the first worker goes alone")
	r.settle()
	r.everythingUses(firstName, lb1)
}

func rename(r *rig) {
	// The kubelet of w1 is sent to a dead proxy for all but the old name, which only its own check can find.
	const defaults = "/etc/default/kubelet"
	canary := worker(1)
	require.NoError(r.t, canary.Write(defaults, "HTTPS_PROXY=http://127.0.0.1:1\nNO_PROXY="+firstName+"\n"))
	before := r.read(canary.Path(kubeletConf))

	r.propose("endpoint renamed", balancer(secondName, apiRole, sshRole))
	left := r.finish(r.startApply(), blocked)
	assert.Contains(r.t, r.change(left, "endpoint").Outcome.Detail, "w1 was put back")
	assert.Equal(r.t, before, r.read(canary.Path(kubeletConf)))
	assert.Equal(r.t, api(firstName), r.server(r.read(worker(2).Path(kubeletConf))), "no other worker follows a failure")
	r.awaitConnected(canary, "kubelet", lb1)

	require.NoError(r.t, os.Remove(canary.Path(defaults)))
	require.Zero(r.t, r.start("resume").wait())
	r.settle()
	r.everythingUses(secondName, lb2)
	r.noCertificateHas(firstName)
}

func roleOff(r *rig) {
	account := r.useSSM()
	r.propose("role changed from API server", balancer(secondName, sshRole))
	r.settle()
	r.everythingUses(cp1.Address(), cp1)
	r.noCertificateHas(secondName)
	r.awaitListening(2201)
	assert.Positive(r.t, account.Counts()["SendCommand"])
}

func roleOn(r *rig) {
	r.propose("role changed to API server", balancer(secondName, apiRole, sshRole))
	r.settle()
	r.everythingUses(secondName, lb2)
}

func join(r *rig) {
	late := worker(len(r.workers()) + 1)
	require.NoError(r.t, late.JoinAsWorker(r.t.Context()))
	r.awaitShop()
	r.await("kube-proxy on the new worker", hosts.Ready)
	r.everythingUses(secondName, lb2)
}

func detach(r *rig) {
	r.propose("detaching the balancer")
	// One process outlives the endpoint through which it connected.
	daemon := r.start("run", "--allow-mass-delete", "--allow-endpoint-on-node")
	r.await("the old name to leave the certificates", func(context.Context) error {
		if names := r.certificate(hosts.Control[2]).DNSNames; slices.Contains(names, secondName) {
			return fmt.Errorf("the last has %v", names)
		}
		return nil
	})
	r.await("an empty plan", func(context.Context) error {
		if changes := r.plan().Changes; len(changes) > 0 {
			return fmt.Errorf("it has %+v", changes)
		}
		return nil
	})
	require.NoError(r.t, daemon.cmd.Process.Signal(syscall.SIGTERM))
	require.Zero(r.t, daemon.wait())
	r.everythingUses(cp1.Address(), cp1)
	r.noCertificateHas(secondName)
	r.awaitListening()
}

// propose commits manifests, for which the plan must name that case.
func (r *rig) propose(named string, manifests ...string) {
	r.t.Helper()
	r.commit(manifests...)
	require.Equal(r.t, named, r.change(r.plan(), "endpoint").Why)
}

func api(host string) string { return net.JoinHostPort(host, "6443") }

func (r *rig) certificate(control hosts.Host) *x509.Certificate {
	r.t.Helper()
	secure, err := rest.TLSConfigFor(r.config)
	require.NoError(r.t, err)
	connection, err := tls.Dial("tcp", api(control.Address()), secure)
	require.NoError(r.t, err)
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates[0]
}

func (r *rig) noCertificateHas(name string) {
	r.t.Helper()
	for _, control := range hosts.Control {
		assert.NotContains(r.t, r.certificate(control).DNSNames, name, control.Name)
	}
	assert.NotContains(r.t, r.configMap(metav1.NamespaceSystem, "kubeadm-config", "ClusterConfiguration"), " "+name)
}
