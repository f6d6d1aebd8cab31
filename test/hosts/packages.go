package hosts

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/nodetide/nodetide/test/tools"
)

// repository is laid out as pkgs.k8s.io is, with one for each minor version.
func (r Release) repository() string {
	return "core:/stable:/v" + r.Version[:strings.LastIndex(r.Version, ".")] + "/deb"
}

// Publish adds Debian packages of kubeadm and the kubelet to the repositories under a folder.
func (r Release) Publish(ctx context.Context, folder string) error {
	repository := filepath.Join(folder, r.repository())
	for _, tool := range []tools.Tool{tools.Kubeadm, tools.Kubelet} {
		control := fmt.Sprintf("Package: %s\nVersion: %s-1.1\nArchitecture: all\nMaintainer: nodetide\nDescription: %[1]s\n", tool, r.Version)
		file := filepath.Join(repository, fmt.Sprintf("%s_%s.deb", tool, r.Version))
		const build = `tree=$(mktemp -d) && chmod 755 "$tree" && mkdir -p "$tree/DEBIAN" "${3%/*}" && printf %s "$1" >"$tree/DEBIAN/control" &&
			install -D "$2" "$tree/usr/bin/${2##*/}" && dpkg-deb -Znone --build "$tree" "$3" && rm -r "$tree"`
		if _, err := output(exec.CommandContext(ctx, "sh", "-c", build, "sh", control, r.program(tool), file)); err != nil {
			return err
		}
		built, err := os.ReadFile(file)
		entry := fmt.Sprintf("%sFilename: ./%s\nSize: %d\nSHA256: %x\n\n", control, path.Base(file), len(built), sha256.Sum256(built))
		if err := errors.Join(err, appendTo(filepath.Join(repository, "Packages"), entry)); err != nil {
			return err
		}
	}
	return nil
}

// UsePackages has the host's kubeadm and kubelet come from the repositories at a URL, and holds them, as Kubernetes' guide says to.
func (h Host) UsePackages(ctx context.Context, url string, r Release) error {
	const install = `mkdir -p /etc/apt/apt.conf.d /etc/apt/preferences.d /var/lib/apt/lists/partial /var/cache/apt/archives/partial /var/lib/dpkg /var/log/apt
		touch /var/lib/dpkg/status
		apt-get update
		apt-get install --yes "kubeadm=$1-*" "kubelet=$1-*"
		apt-mark hold kubeadm kubelet
		for program in /usr/local/bin/kubeadm /usr/local/bin/kubelet; do umount --lazy "$program" && rm "$program"; done`
	if err := h.Write("/etc/apt/sources.list.d/kubernetes.list", fmt.Sprintf("deb [trusted=yes] %s/%s/ /\n", url, r.repository())); err != nil {
		return err
	}
	_, err := h.Run(ctx, "sh", "-ec", install, "sh", r.Version)
	return err
}
