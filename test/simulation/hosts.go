package simulation

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/hostmodel"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

// AddHosts starts to model machines, with one at each of the IP addresses besides the nodes.
func (s *Sim) AddHosts(ips ...string) {
	if s.Hosts == nil {
		s.Hosts = hostmodel.New(s.Kube, s.Now)
		s.Hosts.Sleep, s.Hosts.OnWrite = s.sleep, s.wrote
		s.Hosts.OnDisrupt, s.Hosts.OnRestart = s.judge.checker.Disrupted, s.judge.checker.Restarted
		s.Hosts.OnPower = func(m *hostmodel.Machine) {
			s.Note("%s is down: %t", m.Node, m.Down)
			s.AWS.SetImpaired(m.IP, m.Down)
			s.judge.cloudStale = true
		}
		s.Hosts.OnEnd = func(what string) {
			s.Note("%s", what)
			s.observe(invariant.Nodetide)
		}
	}
	for _, ip := range ips {
		s.Hosts.Add(ip)
	}
	s.stepWorld(true)
}

// AddStatic adds a Ready node of no cloud.
func (s *Sim) AddStatic(name, ip string, labels map[string]string) {
	s.Kube.AddNode(world.Node{Name: name, InternalIP: ip, Addresses: []string{ip}, Labels: labels, CreatedAt: s.now.Add(-Day)})
	s.stepWorld(true)
}

// Kubeadm makes it a cluster that kubeadm set up with that endpoint, which kube-proxy and the daemon use too. It must precede AddHosts.
func (s *Sim) Kubeadm(endpoint world.Address) (kubeProxy *kubemodel.Client) {
	kubeProxy = &kubemodel.Client{Name: "kube-proxy", Kind: world.KubeProxy, Server: endpoint}
	s.Kube.Server = endpoint
	s.Kube.EditKubeadm(func(k *kubemodel.Kubeadm) {
		k.Endpoint, k.Discovery, k.Clients = endpoint, endpoint, []*kubemodel.Client{kubeProxy}
	})
	s.AddHosts()
	return kubeProxy
}

// Access is how the API and the nodes are reached now.
func (s *Sim) Access() invariant.Access { return s.Hosts.Truth() }

func (s *Sim) reachHosts(context.Context, spec.Hosts, string) (reconcile.Hosts, error) {
	if s.Hosts == nil || s.NoHostKey {
		return nil, errors.New("no SSH key or agent was given")
	}
	return s.Hosts, nil
}

// Preview is `nodetide plan`.
func (s *Sim) Preview(source Source) (preview report.Report) {
	s.t.Helper()
	loaded, err := spec.Load(fstest.MapFS{"cluster.yaml": {Data: []byte(s.manifests(source))}}, ".")
	require.NoError(s.t, err)
	reader := reconcile.New(reconcile.Config{Cluster: s.Kube, Cloud: s.connect, Hosts: s.reachHosts, Now: s.Now, SingleEndpoint: s.SingleEndpoint, Scripts: s.Scripts, Log: slog.New(slog.DiscardHandler)})
	s.dryRun(func() {
		p, _, err := reader.Preview(context.Background(), loaded, time.Time{})
		require.NoError(s.t, err)
		preview = p.Report
	})
	return preview
}

// suspendable runs a spawned function as a coroutine, so that it can sleep while the rest of the world goes on.
func (s *Sim) suspendable(run func()) {
	var own func(time.Duration) bool
	next, stop := iter.Pull(func(yield func(time.Duration) bool) {
		own, s.supervisor.yield = yield, yield
		run()
	})
	var resume func()
	resume = func() {
		defer func() { s.supervisor.yield = nil }()
		s.supervisor.yield = own
		if span, asleep := next(); asleep {
			s.daemon.enqueue(spawned{at: s.now.Add(span), run: resume, stop: stop})
		}
	}
	resume()
}

// sleep takes no time outside the daemon.
func (s *Sim) sleep(span time.Duration) bool {
	return s.supervisor.yield == nil || s.supervisor.yield(span)
}

// hangUp ends the functions that are asleep.
func (s *Sim) hangUp() {
	if s.daemon == nil {
		return
	}
	for _, queued := range slices.Clone(s.daemon.queue) {
		if queued.stop != nil {
			queued.stop()
		}
	}
}
