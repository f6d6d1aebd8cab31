// Package hosts runs a real kubeadm cluster on one Linux machine. Each host is a set of namespaces with its own
// root, sshd, containerd and kubelet, on a bridge that has no route out. Whatever talks to them runs inside a Network.
package hosts

import (
	"bufio"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/nodetide/nodetide/test/sandbox"
)

const (
	// Gateway is the address at which hosts reach a program that runs inside the Network.
	Gateway = "192.0.2.1"

	runFolder = "/run/nodetide-hosts"
	lockFile  = runFolder + "/lock"
	// stateFolder is a tmpfs that only the Network sees.
	stateFolder = runFolder + "/state"
	bridge      = "hosts0"
	searchPath  = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

//go:embed scripts
var scripts embed.FS

// Network is the namespaces that hold the hosts, as seen from outside. A machine has at most one.
type Network struct {
	// pid is of a process that is in its namespaces, and whose child is their first process.
	pid    string
	lock   *os.File
	keeper *exec.Cmd
	tether io.Closer
}

func scriptEnv() []string {
	return []string{searchPath, "STATE=" + stateFolder, "BRIDGE=" + bridge, "GATEWAY=" + Gateway,
		"CGROUP=nodetide-hosts", "CONTROLLERS=" + strings.Join(controllers(), " ")}
}

// Open makes an empty Network. It lasts until Close or until this process ends, however that happens.
func Open() (*Network, error) {
	if err := os.MkdirAll(stateFolder, 0o755); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(lockFile, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	n := &Network{lock: lock}
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		err = errors.New("test hosts already run on this machine; stop them or, if `make hosts` keeps them, use them with KEPT=1")
	} else if err = lock.Truncate(0); err == nil {
		err = n.startKeeper()
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return n, nil
}

func (n *Network) startKeeper() error {
	script, err := scripts.ReadFile("scripts/network.sh")
	if err != nil {
		return err
	}
	n.keeper = exec.Command("sh", "-c", string(script))
	// The keeper shares the lock, and is in a session of its own, so that it cleans up after us before the next run begins.
	n.keeper.Env, n.keeper.ExtraFiles, n.keeper.SysProcAttr = scriptEnv(), []*os.File{n.lock}, &syscall.SysProcAttr{Setsid: true}
	n.keeper.Stderr = os.Stderr
	n.tether, err = n.keeper.StdinPipe()
	if err != nil {
		return err
	}
	out, err := n.keeper.StdoutPipe()
	if err != nil {
		return err
	}
	if err := n.keeper.Start(); err != nil {
		return err
	}
	said := bufio.NewScanner(out)
	if said.Scan() {
		n.pid = said.Text()
	}
	if !said.Scan() {
		return fmt.Errorf("making the hosts' network: %w", n.keeper.Wait())
	}
	return nil
}

// Share lets other processes Join the Network.
func (n *Network) Share() error {
	_, err := n.lock.WriteString(n.pid)
	return err
}

// Join returns the Network that another process shares.
func Join() (*Network, error) {
	absent := errors.New("no test hosts are kept, or they are still starting; run `make hosts` in another terminal")
	lock, err := os.Open(lockFile)
	if err != nil {
		return nil, absent
	}
	defer lock.Close()
	var pid int
	if _, err := fmt.Fscan(lock, &pid); err != nil || syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		return nil, absent
	}
	return &Network{pid: strconv.Itoa(pid)}, nil
}

// Close ends everything in a Network that this process opened, and waits until it is gone.
func (n *Network) Close() error {
	return errors.Join(n.lock.Truncate(0), n.tether.Close(), n.keeper.Wait(), n.lock.Close())
}

// Command returns a command that runs inside the Network, in the current folder, with no way to a real cluster or account.
func (n *Network) Command(args ...string) (*exec.Cmd, error) {
	folder, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	spaces := "/proc/" + n.pid + "/ns/"
	enter := []string{"--net=" + spaces + "net", "--mount=" + spaces + "mnt", "--pid=" + spaces + "pid_for_children", "env", "--chdir=" + folder}
	cmd := exec.Command("nsenter", append(enter, args...)...)
	cmd.Env = slices.DeleteFunc(sandbox.CleanEnviron(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		return strings.HasSuffix(name, "_PROXY") || name == "SSH_AUTH_SOCK"
	})
	cmd.Env = append(cmd.Env, "PATH="+stateFolder+"/bin:"+os.Getenv("PATH"), "KUBECONFIG="+stateFolder+"/kubeconfig", "KUBECACHEDIR="+stateFolder+"/kube-cache",
		"GCE_METADATA_HOST=127.0.0.1:1", "AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=sandbox", "AWS_SECRET_ACCESS_KEY=sandbox", "AWS_REGION=us-east-1",
		"AWS_ENDPOINT_URL=http://127.0.0.1:1", "AWS_ENDPOINT_URL_STS=http://127.0.0.1:1", "AWS_CONFIG_FILE=/dev/null", "AWS_SHARED_CREDENTIALS_FILE=/dev/null")
	return cmd, nil
}

// inside fails unless this process is in the Network, where alone the hosts' addresses are ours.
func inside() error {
	if !exists(namesFile) {
		return errors.New("this must run inside the test hosts' network; use `make test-hosts`")
	}
	return nil
}
