// Package sandbox runs a real Kubernetes control plane, kwok's kubelets and the simulators of AWS and GKE on loopback.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gkesim"
	"github.com/nodetide/nodetide/test/tools"
)

// UserAgent marks the requests of Sandbox.Client, and so of the helpers that create workloads, in Writes.
const UserAgent = "sandbox"

const startAttempts = 3

// Options are all optional.
type Options struct {
	// AWS sets up the simulator. Here BootTime defaults to 1s and TerminateTime to 500ms.
	AWS awssim.Config
	// GKE sets up the other. Here BootTime defaults to 1s, StopTime to 500ms and OperationTime to 2s.
	GKE gkesim.Config
	// KeepTerminatedNodes models a cluster with no cloud controller manager: Nodes outlive their instances.
	KeepTerminatedNodes bool
	// NodeReadyDelay is the time from a Node's registration to Ready; 500ms by default.
	NodeReadyDelay time.Duration
	// PodReadyDelay is the time from a pod's binding to Ready, and on to completion for a Job's; 500ms by default.
	PodReadyDelay time.Duration
	// PodStopDelay is the time from a pod's deletion to its removal; 200ms by default.
	PodStopDelay time.Duration
	// NodeGracePeriod is the silence after which a Node is marked Unknown; 10s by default.
	// Every Node sends four heartbeats in that time, so raise it for hundreds of them.
	NodeGracePeriod time.Duration
	// APIServerFlags follow the sandbox's own.
	APIServerFlags []string
}

func (o Options) withDefaults() Options {
	o.AWS.BootTime = cmp.Or(o.AWS.BootTime, time.Second)
	o.AWS.TerminateTime = cmp.Or(o.AWS.TerminateTime, 500*time.Millisecond)
	o.GKE.BootTime, o.GKE.StopTime = cmp.Or(o.GKE.BootTime, time.Second), cmp.Or(o.GKE.StopTime, 500*time.Millisecond)
	o.GKE.OperationTime = cmp.Or(o.GKE.OperationTime, 2*time.Second)
	o.NodeReadyDelay = cmp.Or(o.NodeReadyDelay, 500*time.Millisecond)
	o.PodReadyDelay = cmp.Or(o.PodReadyDelay, 500*time.Millisecond)
	o.PodStopDelay = cmp.Or(o.PodStopDelay, 200*time.Millisecond)
	o.NodeGracePeriod = cmp.Or(o.NodeGracePeriod, 10*time.Second)
	return o
}

// A Sandbox is one running cluster and its cloud.
type Sandbox struct {
	// Dir holds the configuration, the data and a log for each process.
	Dir string
	// Kubeconfig, Config and Client act as the cluster's administrator.
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface
	// AWS is the simulator, which is served at AWSEndpoint.
	AWS         *awssim.Sim
	AWSEndpoint string
	GKE         *gkesim.Sim

	gkeEndpoint string
	options     Options
	programs    map[tools.Tool]string
	ports       ports
	component   kubernetes.Interface // for the sandbox's own writes, which are not audited
	bridge      *bridge
	stopCloud   func()
	freezeCloud func()

	mu        sync.Mutex
	processes map[tools.Tool]*process // nil once stopped
}

// Start installs any missing tool and starts a sandbox. It runs until Stop: ctx limits only the start.
func Start(ctx context.Context, options Options) (*Sandbox, error) {
	paths := map[tools.Tool]string{}
	for _, tool := range programs {
		path, err := tools.Path(ctx, tool)
		if err != nil {
			return nil, err
		}
		paths[tool] = path
	}
	for attempt := 1; ; attempt++ {
		s := &Sandbox{options: options.withDefaults(), programs: paths, processes: map[tools.Tool]*process{}}
		err := s.start(ctx)
		if err == nil {
			return s, nil
		}
		err = errors.Join(err, s.Stop())
		// Another program can take a port between our choosing it and a server's binding it.
		if attempt == startAttempts || !strings.Contains(err.Error(), "address already in use") {
			return nil, fmt.Errorf("starting the sandbox: %w", err)
		}
	}
}

func (s *Sandbox) start(ctx context.Context) (err error) {
	s.Dir, err = os.MkdirTemp("", "nodetide-sandbox-")
	if err != nil {
		return err
	}
	s.ports, err = freePorts()
	if err != nil {
		return err
	}
	if err := s.configure(); err != nil {
		return fmt.Errorf("writing its configuration: %w", err)
	}
	if err := s.startCloud(); err != nil {
		return err
	}
	return s.startControlPlane(ctx)
}

// Stop ends the sandbox's processes and removes its folder. It may be called again.
func (s *Sandbox) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopCloud != nil {
		s.stopCloud()
	}
	for _, p := range s.processes {
		p.kill()
	}
	s.processes = nil
	return os.RemoveAll(s.Dir)
}

// Err reports the processes that have ended by themselves, with the tails of their logs, and any Node refused as invalid.
func (s *Sandbox) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	failures := []error{s.bridge.failure()}
	for _, p := range s.processes {
		failures = append(failures, p.failure())
	}
	return errors.Join(failures...)
}

func (s *Sandbox) path(name string) string { return filepath.Join(s.Dir, name) }
