package hosts

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const cgroupRoot = "/sys/fs/cgroup"

// debianPackages holds a file of each package that hosts borrow from the machine, or that their tests need.
var debianPackages = []struct{ name, file string }{
	{"apt", "/usr/bin/apt-get"},
	{"buildah", "/usr/bin/buildah"},
	{"busybox-static", "/usr/share/doc/busybox-static"},
	{"ca-certificates", "/etc/ssl/certs/ca-certificates.crt"},
	{"containerd", "/usr/bin/containerd"},
	{"containernetworking-plugins", "/usr/lib/cni/ptp"},
	{"curl", "/usr/bin/curl"},
	{"git", "/usr/bin/git-upload-pack"},
	{"iproute2", "/usr/sbin/ip"},
	{"iptables", iptablesProgram},
	{"libnginx-mod-stream", "/usr/lib/nginx/modules/ngx_stream_module.so"},
	{"nginx-light", "/usr/sbin/nginx"},
	{"openssh-server", "/usr/sbin/sshd"},
	{"openssl", "/usr/bin/openssl"},
	{"runc", "/usr/sbin/runc"},
	{"util-linux", "/usr/bin/nsenter"},
}

// MissingPackages names the Debian packages that this machine lacks.
func MissingPackages() (names []string) {
	for _, pkg := range debianPackages {
		if !exists(pkg.file) {
			names = append(names, pkg.name)
		}
	}
	return names
}

// Check says everything that this machine lacks in order to run hosts.
func Check() error {
	if runtime.GOOS != "linux" {
		return errors.New("the test hosts need Linux; use a virtual machine")
	}
	var lacks []string
	if os.Geteuid() != 0 {
		lacks = append(lacks, "root: run this with sudo")
	} else if out, err := exec.Command("unshare", "--net", "--mount", "--pid", "--cgroup", "--fork", "true").CombinedOutput(); err != nil {
		lacks = append(lacks, fmt.Sprintf("the right to make namespaces (%v: %s): a container must be privileged", err, strings.TrimSpace(string(out))))
	}
	if !slices.Contains(controllers(), "cpuset") {
		lacks = append(lacks, "cgroup v1: boot with systemd.unified_cgroup_hierarchy=0")
	}
	if missing := MissingPackages(); len(missing) > 0 {
		lacks = append(lacks, "programs: apt-get install --no-install-recommends "+strings.Join(missing, " "))
	}
	if len(lacks) > 0 {
		return errors.New("this machine cannot run the test hosts. It lacks\n  - " + strings.Join(lacks, "\n  - "))
	}
	return nil
}

// controllers returns the mounted hierarchies of cgroup v1, such as "memory" and "cpu,cpuacct".
func controllers() (names []string) {
	own, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(own)) {
		if fields := strings.Split(line, ":"); fields[1] != "" && exists(filepath.Join(cgroupRoot, fields[1], "tasks")) {
			names = append(names, fields[1])
		}
	}
	return names
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
