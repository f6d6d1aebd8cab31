package hosts

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

// Busybox is an image that every node has. Its entrypoint sleeps; a pod's command may be "busybox" and any applet.
const Busybox = Registry + "/busybox:1"

const iptablesProgram = "/usr/sbin/xtables-nft-multi"

const containerdConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + Busybox + `"
disable_apparmor = true
restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
`

const podNetwork = `{"name": "pods", "cniVersion": "0.4.0", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": %q, "routes": [{"dst": "0.0.0.0/0"}]}}
]}`

func program(tool tools.Tool) string { return filepath.Join(stateFolder, "bin", string(tool)) }

// BootNode starts a host that is ready for kubeadm.
func (h Host) BootNode(ctx context.Context, images []Image) error {
	if err := errors.Join(
		h.Write("/etc/containerd/config.toml", containerdConfig),
		h.Write("/etc/cni/net.d/10-pods.conflist", fmt.Sprintf(podNetwork, h.pods())),
	); err != nil {
		return err
	}
	if err := h.Boot(ctx); err != nil {
		return err
	}
	if err := sandbox.WaitFor(ctx, "containerd on "+h.Name, func(ctx context.Context) error {
		_, err := h.Run(ctx, "ctr", "version")
		return err
	}); err != nil {
		return fmt.Errorf("%w\n%s", err, h.Log("containerd.log", 10))
	}
	for _, image := range images {
		if err := h.Import(ctx, image.Archive()); err != nil {
			return err
		}
	}
	return nil
}

// JoinAsWorker boots the host, and runs on it the command that kubeadm prints on the first control host.
func (h Host) JoinAsWorker(ctx context.Context) error {
	if err := h.BootNode(ctx, first().Images(false)); err != nil {
		return err
	}
	return h.join(ctx)
}

// JoinAsControl is for a node that has booted.
func (h Host) JoinAsControl(ctx context.Context) error {
	out, err := Control[0].Run(ctx, "kubeadm", "init", "phase", "upload-certs", "--upload-certs", "--config", "/root/kubeadm.yaml")
	if err != nil {
		return err
	}
	words := strings.Fields(out)
	return h.join(ctx, "--control-plane", "--certificate-key", words[len(words)-1])
}

func (h Host) join(ctx context.Context, flags ...string) error {
	command, err := Control[0].Run(ctx, "kubeadm", "token", "create", "--print-join-command")
	if err != nil {
		return err
	}
	return h.kubeadm(ctx, append(append(strings.Fields(command)[1:], "--skip-phases=preflight"), flags...)...)
}

func (h Host) kubeadm(ctx context.Context, args ...string) error {
	if _, err := h.Run(ctx, append([]string{"kubeadm"}, args...)...); err != nil {
		return fmt.Errorf("%w\nits kubelet said:\n%s", err, h.Log("kubelet.log", 15))
	}
	return nil
}
