package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/gkesim"
)

const (
	stepInterval = 25 * time.Millisecond
	// googlePath is where the simulator of GKE is, beside that of AWS.
	googlePath = "/google"
)

// startCloud serves the simulators, keeps their time moving and joins them to the cluster.
func (s *Sandbox) startCloud() error {
	listener, err := net.Listen("tcp", address(0))
	if err != nil {
		return fmt.Errorf("serving the AWS simulator: %w", err)
	}
	s.AWS, s.AWSEndpoint = awssim.New(s.options.AWS), "http://"+listener.Addr().String()
	s.bridge = &bridge{client: s.component, keepNodes: s.options.KeepTerminatedNodes, phases: map[string]phase{}}
	s.GKE, s.gkeEndpoint = gkesim.New(s.options.GKE), s.AWSEndpoint+googlePath
	if err := s.writeGoogleCredentials(); err != nil {
		return errors.Join(err, listener.Close())
	}
	amazon, google := s.AWS.Handler(), http.StripPrefix(googlePath, s.GKE.Handler())
	route := func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, googlePath+"/") {
			google.ServeHTTP(w, r)
		} else {
			amazon.ServeHTTP(w, r)
		}
	}
	server := &http.Server{Handler: http.HandlerFunc(route), ReadHeaderTimeout: time.Minute}

	ctx, cancel := context.WithCancel(context.Background())
	s.freezeCloud = cancel
	s.playEKS(ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = server.Serve(listener) })
	// Two loops, since the cloud goes on while the API server is away.
	running.Go(func() { repeat(ctx, func() { s.AWS.Step(); s.GKE.Step() }) })
	running.Go(func() {
		repeat(ctx, func() { s.bridge.sync(ctx, s.AWS.Instances()); s.bridge.syncGKE(ctx, s.GKE.VMs()) })
	})
	s.stopCloud = func() {
		cancel()
		_ = server.Close()
		running.Wait()
	}
	return nil
}

func repeat(ctx context.Context, step func()) {
	ticker := time.NewTicker(stepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			step()
		case <-ctx.Done():
			return
		}
	}
}

// AddGroup adds a group to the simulator, and waits until those of its instances that can be are Ready Nodes.
func (s *Sandbox) AddGroup(ctx context.Context, spec awssim.GroupSpec) (awssim.Group, error) {
	group, err := s.AWS.AddGroup(spec)
	if err != nil {
		return group, err
	}
	for _, instance := range s.AWS.Instances() {
		if !slices.Contains(group.Members, instance.ID) || instance.Behaviour != awssim.ImageWorks {
			continue
		}
		node := NodeName(instance)
		if err := WaitFor(ctx, node+" to be Ready", s.NodeIs(node, corev1.ConditionTrue)); err != nil {
			return group, errors.Join(err, s.Err())
		}
	}
	return group, nil
}

// NodeName is the name under which an instance registers.
func NodeName(instance awssim.Instance) string { return instance.PrivateDNSName }
