package hosts

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/nodetide/nodetide/test/tools"
)

// Release is the programs of one version of Kubernetes.
type Release struct {
	Version string
	program func(tools.Tool) string
}

func first() Release { return Release{FirstRelease(), program} }

// Installed returns a release that `hosts check` has installed.
func Installed(ctx context.Context, version string) (Release, error) {
	paths := map[tools.Tool]string{}
	for _, tool := range Tools {
		path, err := tools.PathAt(ctx, tool, version)
		if err != nil {
			return Release{}, err
		}
		paths[tool] = path
	}
	return Release{version, func(tool tools.Tool) string { return paths[tool] }}, nil
}

func (r Release) image(tag string, programs ...tools.Tool) Image {
	image := Image{Name: fmt.Sprintf("%s/%s:%s", Registry, programs[0], tag), Files: map[string]string{}}
	for _, tool := range programs {
		image.Files["/usr/local/bin/"+string(tool)] = r.program(tool)
	}
	return image
}

// Images returns those of a worker, or of a control node.
func (r Release) Images(control bool) []Image {
	tag, busybox := "v"+r.Version, map[string]string{"/bin/busybox": "/bin/busybox"}
	proxy := r.image(tag, tools.KubeProxy)
	for _, name := range []string{"iptables", "iptables-save", "iptables-restore"} {
		proxy.Files["/usr/sbin/"+name] = iptablesProgram
	}
	extensions, _ := filepath.Glob("/usr/lib/*/xtables/lib[ix]*t_*.so")
	for _, extension := range extensions {
		proxy.Files[extension] = extension
	}
	images := []Image{
		proxy, {Name: Busybox, Entrypoint: []string{"busybox", "sleep", "36500d"}, Files: busybox},
		// kubeadm checks the cluster's health with a Job of this image.
		{Name: Registry + "/pause:3.10.1", Entrypoint: []string{"busybox", "true"}, Files: busybox},
	}
	if !control {
		return images
	}
	// kubeadm chooses etcd's flags by its tag.
	return append(images, r.image(tag, tools.APIServer), r.image(tag, tools.ControllerManager), r.image(tag, tools.Scheduler),
		r.image(tools.EtcdVersion, tools.Etcd, tools.Etcdctl, tools.Etcdutl))
}
