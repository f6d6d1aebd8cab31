package sandbox

import (
	"context"
	"errors"
	"maps"
	"os"

	"github.com/nodetide/nodetide/test/tools"
)

// Run starts a further program, which ends with the sandbox, and waits until it passes its check. It has a kubeconfig with every right.
func (s *Sandbox) Run(ctx context.Context, tool tools.Tool, flags, env []string, started Condition) error {
	program, err := tools.Path(ctx, tool)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.programs = maps.Clone(s.programs)
	s.programs[tool] = program
	s.mu.Unlock()
	p, err := s.launch(tool, flags, append(s.Env(), append(env, "KUBECONFIG="+s.ComponentKubeconfig())...)...)
	if err != nil {
		return err
	}
	return p.await(ctx, started)
}

// ComponentKubeconfig has every right, and its writes are not audited.
func (s *Sandbox) ComponentKubeconfig() string { return s.path(componentKubeconfigFile) }

// ServingCertificate returns the files of a certificate for 127.0.0.1 that Config trusts.
func (s *Sandbox) ServingCertificate() (certificate, key string) {
	return s.path(servingCertFile), s.path(servingKeyFile)
}

// Apply applies manifests on the server's side. It tries again while a new kind or webhook is not served yet.
func (s *Sandbox) Apply(ctx context.Context, manifests string) error {
	file, err := os.CreateTemp(s.Dir, "apply-*.yaml")
	if err != nil {
		return err
	}
	_, err = file.WriteString(manifests)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return WaitFor(ctx, "manifests to be applied", func(context.Context) error {
		_, err := s.Kubectl("apply", "--server-side", "--force-conflicts", "--validate=false", "-f", file.Name())
		return err
	})
}

// FreeAddress returns one on loopback that nothing listens on.
func FreeAddress() (string, error) {
	free, err := freePorts()
	return address(free.etcd), err
}
