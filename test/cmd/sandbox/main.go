// Command sandbox runs a seeded sandbox until it is interrupted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

const introduction = `The sandbox is ready, on 127.0.0.1 only.

  Real       etcd, kube-apiserver, kube-controller-manager and kube-scheduler %[1]s
  Simulated  kubelets (by kwok: no container runs) and AWS (no account is used)
%[2]s
  Logs       %[3]s

In another terminal, run these lines, or ". %[4]s":

%[5]s
Then try:

  kubectl get nodes
  aws autoscaling describe-auto-scaling-groups
  make build && bin/nodetide plan examples/lifecycle

Ctrl-C stops the sandbox and removes all of it.
`

func main() {
	envFile := flag.String("env-file", "sandbox.env", "where to write the variables, for a shell to source")
	flag.Parse()
	if err := run(*envFile); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run(envFile string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	fmt.Fprintln(os.Stderr, "Starting the sandbox...")
	s, err := sandbox.Start(ctx, sandbox.Options{
		// Slow enough to watch with kubectl.
		AWS: awssim.Config{Region: "us-east-1", BootTime: 5 * time.Second, TerminateTime: 2 * time.Second},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Stop()) }()
	if err := s.Seed(ctx); err != nil {
		return fmt.Errorf("seeding: %w", err)
	}
	script, err := shellScript(ctx, s)
	if err != nil {
		return err
	}
	envFile, err = filepath.Abs(envFile)
	if err != nil {
		return err
	}
	if err := os.WriteFile(envFile, []byte(script), 0o600); err != nil {
		return err
	}
	defer os.Remove(envFile)
	fmt.Printf(introduction, tools.ControlPlaneVersion(), sandbox.Seeded, s.Dir, envFile, script)
	return watch(ctx, s)
}

// shellScript also unsets the variables that would win over the sandbox's and lead to a real account.
func shellScript(ctx context.Context, s *sandbox.Sandbox) (string, error) {
	kubectl, err := tools.Path(ctx, tools.Kubectl)
	if err != nil {
		return "", err
	}
	var script strings.Builder
	script.WriteString(`unset $(env | sed -nE 's/^((AWS|NODETIDE)_[A-Z0-9_]*)=.*/\1/p') KUBECONFIG` + "\n")
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&script, "export %s=%s\n", name, quote(value))
	}
	fmt.Fprintf(&script, "export PATH=\"$PATH\":%s\n", quote(filepath.Dir(kubectl)))
	return script.String(), nil
}

func quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func watch(ctx context.Context, s *sandbox.Sandbox) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
			if err := s.Err(); err != nil {
				return err
			}
		}
	}
}
