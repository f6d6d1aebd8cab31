// Command hosts runs a cluster of real kubeadm hosts, and programs inside their network.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/nodetide/nodetide/test/hosts"
	"github.com/nodetide/nodetide/test/tools"
)

const usage = `usage: hosts check               say what this machine lacks, and install the tools
       hosts packages            print the Debian packages that it lacks
       hosts run COMMAND...      start a cluster, run a command in its network, and remove it
       hosts keep                start a cluster, and keep it until Ctrl-C
       hosts exec COMMAND...     run a command in the network of the kept cluster
       hosts on HOST COMMAND...  run a command on one of its hosts`

const buildLimit = 15 * time.Minute

func main() {
	err := dispatch(os.Args[1:])
	// A command that failed has said why itself.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && exit.Error() == err.Error() {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "hosts:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	is := func(verb string, operands int) bool { return len(args) > operands && args[0] == verb }
	self, err := os.Executable()
	switch {
	case err != nil:
		return err
	case is("check", 0):
		_, err := programs()
		return err
	case is("packages", 0):
		fmt.Println(strings.Join(hosts.MissingPackages(), " "))
		return nil
	case is("run", 1):
		return withCluster(self, func(network *hosts.Network) error { return runInside(network, args[1:]...) })
	case is("keep", 0):
		return withCluster(self, keep)
	case is("exec", 1):
		return runInKept(args[1:]...)
	case is("on", 2):
		return runInKept(append([]string{self, "inside-on"}, args[1:]...)...)
	case is("inside-on", 2):
		host := hosts.Host{Name: args[1]}
		if !host.Booted() {
			return fmt.Errorf("no host is named %s", host.Name)
		}
		return attach(host.Command(context.Background(), args[2:]...))
	case is("inside-build", 1):
		ctx, cancel := context.WithTimeout(context.Background(), buildLimit)
		defer cancel()
		return hosts.Build(ctx, args[1:])
	}
	return errors.New("\n" + usage)
}

func programs() (paths []string, err error) {
	if err := hosts.Check(); err != nil {
		return nil, err
	}
	for _, tool := range hosts.Tools {
		// An upgrade needs the usual release too, and nothing can be installed inside the network.
		_, usualErr := tools.Path(context.Background(), tool)
		path, err := tools.PathAt(context.Background(), tool, hosts.FirstRelease())
		if err := errors.Join(usualErr, err); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func withCluster(self string, use func(*hosts.Network) error) (err error) {
	paths, err := programs()
	if err != nil {
		return err
	}
	network, err := hosts.Open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, network.Close()) }()
	began := time.Now()
	fmt.Fprintln(os.Stderr, "hosts: starting the cluster")
	if err := runInside(network, append([]string{self, "inside-build"}, paths...)...); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "hosts: the cluster is ready after %s\n", time.Since(began).Round(time.Second))
	return use(network)
}

func keep(network *hosts.Network) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := network.Share(); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "hosts: it is kept until Ctrl-C; try `bin/hosts exec kubectl get nodes`")
	<-ctx.Done()
	return nil
}

func runInKept(args ...string) error {
	network, err := hosts.Join()
	if err != nil {
		return err
	}
	return runInside(network, args...)
}

func runInside(network *hosts.Network, args ...string) error {
	cmd, err := network.Command(args...)
	if err != nil {
		return err
	}
	return attach(cmd)
}

func attach(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
