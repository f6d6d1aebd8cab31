// Package tools installs the pinned programs that tests need, on first use, into a cache outside the checkout.
package tools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Tool is the file name of a program.
type Tool string

// The programs that Path can install.
const (
	Etcd              Tool = "etcd"
	Etcdctl           Tool = "etcdctl"
	Etcdutl           Tool = "etcdutl"
	Kwok              Tool = "kwok"
	APIServer         Tool = "kube-apiserver"
	ControllerManager Tool = "kube-controller-manager"
	Scheduler         Tool = "kube-scheduler"
	Kubectl           Tool = "kubectl"
	Kubeadm           Tool = "kubeadm"
	Kubelet           Tool = "kubelet"
	KubeProxy         Tool = "kube-proxy"
	Moto              Tool = "moto_server"
	AnsibleInventory  Tool = "ansible-inventory"
	AnsiblePlaybook   Tool = "ansible-playbook"
	Gitea             Tool = "gitea"
	Prometheus        Tool = "prometheus"
	Promtool          Tool = "promtool"
	Helm              Tool = "helm"
	Kubeconform       Tool = "kubeconform"
	GolangciLint      Tool = "golangci-lint"

	ClusterAPI          Tool = "cluster-api"
	InMemoryProvider    Tool = "cluster-api-in-memory"
	Karpenter           Tool = "karpenter"
	SourceController    Tool = "source-controller"
	KustomizeController Tool = "kustomize-controller"
	KEDA                Tool = "keda"
	OpenTofu            Tool = "tofu"
)

// CacheVariable names the environment variable that moves the cache.
const CacheVariable = "NODETIDE_TOOLS_CACHE"

// Path returns the absolute path of tool, installing it first if need be, with progress on stderr.
// Any number of processes may call it at once.
func Path(ctx context.Context, tool Tool) (string, error) {
	index := slices.IndexFunc(bundles, func(b bundle) bool { return slices.Contains(b.tools, tool) })
	if index < 0 {
		return "", fmt.Errorf("unknown tool %q; choose from %v", tool, All())
	}
	return bundles[index].path(ctx, tool)
}

// PathAt is Path for a program of Kubernetes at any release that conda-forge has. Other tools have only their pinned one.
func PathAt(ctx context.Context, tool Tool, release string) (string, error) {
	if b := kubernetesRelease(release); release != KubernetesVersion && slices.Contains(b.tools, tool) {
		return b.path(ctx, tool)
	}
	return Path(ctx, tool)
}

func (b bundle) path(ctx context.Context, tool Tool) (string, error) {
	root, err := cacheRoot()
	if err != nil {
		return "", err
	}
	dir, err := cache{root: root, progress: os.Stderr}.ensure(ctx, b)
	if err != nil {
		return "", err
	}
	return binary(dir, tool), nil
}

// Beside returns the path of a file that was installed with a tool, given the tool's.
func Beside(program string, path ...string) string {
	return filepath.Join(append([]string{filepath.Dir(filepath.Dir(program))}, path...)...)
}

// All lists every tool.
func All() []Tool {
	var all []Tool
	for _, b := range bundles {
		all = append(all, b.tools...)
	}
	return all
}

func binary(dir string, tool Tool) string {
	return filepath.Join(dir, "bin", string(tool))
}

func cacheRoot() (string, error) {
	if dir := os.Getenv(CacheVariable); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a folder for test tools: %w; set %s to one", err, CacheVariable)
	}
	return filepath.Join(dir, "nodetide"), nil
}
