package tools

import (
	"fmt"
	"os"
	"strings"
)

// The pinned versions. A test holds them to the modules under tools/.
const (
	KubernetesVersion     = "1.34.3"
	nextKubernetesVersion = "1.37.2"
	EtcdVersion           = "3.6.17"
	kwokVersion           = "0.8.0"
	motoVersion           = "5.1.22"
	ansibleVersion        = "2.20.3"
	giteaVersion          = "1.25.5"
	prometheusVersion     = "2.34.0"
	promtoolVersion       = "2.42.0"
	helmVersion           = "4.2.0"
	kubeconformVersion    = "0.8.0"
	golangciLintVersion   = "2.12.2"
)

// A bundle is a set of tools that are installed together.
type bundle struct {
	name, version string
	tools         []Tool
	sources       []source // in order of preference
	cure          string   // what to do when the machine can use no source
}

func (b bundle) String() string { return b.name + " " + b.version }

const needGo = "put go on PATH"

var bundles = append([]bundle{
	{
		name: "etcd", version: EtcdVersion, tools: []Tool{Etcd}, cure: needGo,
		sources: []source{goModule{folder: "etcd", packages: map[Tool]string{Etcd: "go.etcd.io/etcd/server/v3"}}},
	},
	{
		name: "etcd-tools", version: EtcdVersion, tools: []Tool{Etcdctl, Etcdutl}, cure: needGo,
		sources: []source{goModule{folder: "etcd", packages: map[Tool]string{Etcdctl: "go.etcd.io/etcd/etcdctl/v3", Etcdutl: "go.etcd.io/etcd/etcdutl/v3"}}},
	},
	{
		name: "kwok", version: kwokVersion, tools: []Tool{Kwok}, cure: needGo,
		sources: []source{goModule{folder: "kwok", packages: map[Tool]string{Kwok: "sigs.k8s.io/kwok/cmd/kwok"}}},
	},
	{
		name: "kubeconform", version: kubeconformVersion, tools: []Tool{Kubeconform}, cure: needGo,
		sources: []source{goModule{folder: "kubeconform", packages: map[Tool]string{Kubeconform: "github.com/yannh/kubeconform/cmd/kubeconform"}}},
	},
	controlPlane(),
	{
		name: "kubernetes-node", version: KubernetesVersion, tools: []Tool{Kubeadm, Kubelet, KubeProxy},
		sources: []source{condaForge{"kubernetes-node=" + KubernetesVersion}},
		cure:    "the programs of a node come from conda-forge, for Linux: install micromamba, and run this again",
	},
	{
		name: "moto", version: motoVersion, tools: []Tool{Moto},
		sources: []source{condaForge{"moto=" + motoVersion}, pip("moto[server]==" + motoVersion)},
		cure:    "moto is a Python program: install micromamba, or Python 3.10 or later with its venv module, and run this again",
	},
	{
		name: "ansible", version: ansibleVersion, tools: []Tool{AnsibleInventory, AnsiblePlaybook},
		sources: []source{condaForge{"ansible-core=" + ansibleVersion}, pip("ansible-core==" + ansibleVersion)},
		cure:    "Ansible is a Python program: install micromamba, or Python 3.12 or later with its venv module, and run this again",
	},
	{
		name: "gitea", version: giteaVersion, tools: []Tool{Gitea},
		sources: []source{condaForge{"gitea=" + giteaVersion}},
		cure:    "Gitea comes from conda-forge: install micromamba, and run this again",
	},
	{
		name: "prometheus", version: prometheusVersion, tools: []Tool{Prometheus},
		sources: []source{condaForge{"prometheus=" + prometheusVersion}},
		cure:    "Prometheus comes from conda-forge: install micromamba, and run this again",
	},
	{
		name: "helm", version: helmVersion, tools: []Tool{Helm}, cure: needGo,
		sources: []source{
			condaForge{"kubernetes-helm=" + helmVersion},
			goModule{folder: "helm", packages: map[Tool]string{Helm: "helm.sh/helm/v4/cmd/helm"}},
		},
	},
	{
		// conda-forge's Prometheus comes without promtool, so this is Debian 12's.
		name: "promtool", version: promtoolVersion, tools: []Tool{Promtool},
		sources: []source{onPath{Promtool, promtoolVersion}, debian{Promtool, "prometheus=" + promtoolVersion + "+*"}},
		cure:    "put the promtool of Prometheus " + promtoolVersion + " on PATH, or on Debian 12 run apt-get update, and run this again",
	},
	{
		name: "golangci-lint", version: golangciLintVersion, tools: []Tool{GolangciLint}, cure: needGo,
		sources: []source{
			condaForge{"golangci-lint=" + golangciLintVersion},
			goModule{folder: "golangci-lint", packages: map[Tool]string{
				GolangciLint: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint",
			}},
		},
	},
}, neighbours...)

// KubernetesVariable names the environment variable that picks the sandbox's Kubernetes: "next", or the usual one.
const KubernetesVariable = "NODETIDE_TEST_KUBERNETES"

// ControlPlaneVersion is that of the sandbox's Kubernetes.
func ControlPlaneVersion() string { return controlPlane().version }

func controlPlane() bundle {
	b := bundle{name: "kubernetes", version: KubernetesVersion, cure: needGo, tools: []Tool{APIServer, ControllerManager, Scheduler, Kubectl}}
	module := goModule{folder: "kubernetes", packages: map[Tool]string{}}
	if os.Getenv(KubernetesVariable) == "next" {
		b.version, module.folder = nextKubernetesVersion, "kubernetes-next"
	} else {
		b.sources = []source{condaForge{"kubernetes-server=" + b.version, "kubernetes-client=" + b.version}}
	}
	for _, tool := range b.tools {
		module.packages[tool] = "k8s.io/kubernetes/cmd/" + string(tool)
	}
	module.ldflags = kubernetesStamp(b.version)
	b.sources = append(b.sources, module)
	return b
}

// kubernetesRelease is one that the test hosts are upgraded from.
func kubernetesRelease(version string) bundle {
	return bundle{
		name: "kubernetes-release", version: version, tools: []Tool{APIServer, ControllerManager, Scheduler, Kubeadm, Kubelet, KubeProxy},
		sources: []source{condaForge{"kubernetes-server=" + version, "kubernetes-node=" + version}},
		cure:    "earlier releases of Kubernetes come from conda-forge, for Linux: install micromamba, and run this again",
	}
}

// kubernetesStamp sets the version that a release build would; the API server derives its feature set from it.
func kubernetesStamp(version string) string {
	parts := strings.Split(version, ".")
	var flags []string
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		flags = append(flags, fmt.Sprintf("-X %[1]s.gitVersion=v%[2]s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s",
			pkg, version, parts[0], parts[1]))
	}
	return strings.Join(flags, " ")
}
