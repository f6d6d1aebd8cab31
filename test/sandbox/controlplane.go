package sandbox

import (
	"context"
	"fmt"
	"net"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/test/tools"
)

var programs = []tools.Tool{tools.Etcd, tools.APIServer, tools.ControllerManager, tools.Scheduler, tools.Kwok, tools.Kubectl}

func (s *Sandbox) startControlPlane(ctx context.Context) error {
	if err := s.launchAndAwait(ctx, tools.Etcd, s.etcdFlags(), s.etcdListens); err != nil {
		return err
	}
	if err := s.launchAndAwait(ctx, tools.APIServer, s.apiServerFlags(), s.apiServerReady); err != nil {
		return err
	}
	if _, err := s.launch(tools.Scheduler, controllerFlags()); err != nil {
		return err
	}
	if _, err := s.launch(tools.Kwok, s.kwokFlags()); err != nil {
		return err
	}
	// No pod is admitted until the controller manager has made the default ServiceAccount.
	err := s.launchAndAwait(ctx, tools.ControllerManager, s.controllerManagerFlags(), s.admitsPods(metav1.NamespaceDefault))
	if err != nil {
		return err
	}
	return s.Err()
}

// RestartAPIServer kills the API server, which breaks every watch, and waits for a new one at the same address.
func (s *Sandbox) RestartAPIServer(ctx context.Context) error {
	s.end(tools.APIServer)
	return s.launchAndAwait(ctx, tools.APIServer, s.apiServerFlags(), s.apiServerReady)
}

// Freeze ends the controllers, the scheduler and the kubelets, and stops the clouds' time, so that all stays as it is and takes no CPU.
func (s *Sandbox) Freeze() {
	s.end(tools.ControllerManager, tools.Scheduler, tools.Kwok)
	s.freezeCloud()
}

func (s *Sandbox) end(programs ...tools.Tool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tool := range programs {
		if old, running := s.processes[tool]; running {
			delete(s.processes, tool)
			old.kill()
		}
	}
}

func (s *Sandbox) launch(tool tools.Tool, flags []string, env ...string) (*process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.processes == nil {
		return nil, fmt.Errorf("starting %s: the sandbox has stopped", tool)
	}
	p, err := startProcess(s.Dir, s.programs[tool], flags, env...)
	if err == nil {
		s.processes[tool] = p
	}
	return p, err
}

func (s *Sandbox) launchAndAwait(ctx context.Context, tool tools.Tool, flags []string, check Condition) error {
	p, err := s.launch(tool, flags)
	if err != nil {
		return err
	}
	return p.await(ctx, check)
}

func (s *Sandbox) etcdListens(ctx context.Context) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address(s.ports.etcd))
	if err != nil {
		return err
	}
	return connection.Close()
}

func (s *Sandbox) apiServerReady(ctx context.Context) error {
	return s.component.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
}

func (s *Sandbox) admitsPods(namespace string) Condition {
	return func(ctx context.Context) error {
		_, err := s.component.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err
	}
}

func (s *Sandbox) etcdFlags() []string {
	client, peer := "http://"+address(s.ports.etcd), "http://"+address(s.ports.etcdPeer)
	return []string{
		"--data-dir=etcd", "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		// A lone member still waits for an election.
		"--heartbeat-interval=20", "--election-timeout=100",
	}
}

func (s *Sandbox) apiServerFlags() []string {
	return append([]string{
		"--etcd-servers=http://" + address(s.ports.etcd),
		"--bind-address=" + loopback, fmt.Sprint("--secure-port=", s.ports.apiServer),
		"--advertise-address=" + loopback, "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + servingCertFile, "--tls-private-key-file=" + servingKeyFile,
		"--token-auth-file=" + tokensFile, "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + signingKeyFile, "--service-account-signing-key-file=" + signingKeyFile,
		"--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged",
		"--audit-policy-file=" + auditPolicyFile, "--audit-log-path=" + auditLogFile, "--audit-log-maxsize=100000",
		// No Node has such an address, so "kubectl logs" fails at once instead of dialling a made-up one.
		"--kubelet-preferred-address-types=ExternalDNS",
	}, s.options.APIServerFlags...)
}

func controllerFlags() []string {
	return []string{
		"--kubeconfig=" + componentKubeconfigFile, "--leader-elect=false", "--secure-port=0",
		fmt.Sprint("--kube-api-qps=", clientQPS), fmt.Sprint("--kube-api-burst=", clientQPS),
	}
}

func (s *Sandbox) controllerManagerFlags() []string {
	return append(controllerFlags(),
		"--service-account-private-key-file="+signingKeyFile, "--root-ca-file="+servingCertFile,
		"--flex-volume-plugin-dir="+s.path("volume-plugins"),
		"--node-monitor-period=250ms", "--node-monitor-grace-period="+s.options.NodeGracePeriod.String(),
		"--node-eviction-rate=100", "--controllers=*,bootstrapsigner",
	)
}

func (s *Sandbox) kwokFlags() []string {
	return []string{
		"--kubeconfig=" + s.path(componentKubeconfigFile), "--config=" + s.path(stagesFile), "--v=WARN",
		"--manage-nodes-with-label-selector=!" + stoppedLabel,
		// kwok renews a Lease four times in its duration.
		fmt.Sprint("--node-lease-duration-seconds=", max(1, int(s.options.NodeGracePeriod.Seconds()))),
	}
}
