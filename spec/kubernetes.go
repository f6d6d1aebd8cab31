package spec

import "strings"

// VersionVariable, in a template's image, stands for the minor version that nodes may run now.
const VersionVariable = "{version}"

// DefaultAddon is the version of an add-on that EKS recommends for the cluster's.
const DefaultAddon = "default"

// Kubernetes is the cluster's version, and how it gets there.
type Kubernetes struct {
	// A minor version such as "1.35" on EKS, and a whole one such as 1.34.3 on kubeadm. If it is omitted, the version is left alone.
	Version string `json:"version,omitzero" format:"clusterVersion"`
	// How long a new control plane must be healthy before the nodes follow.
	Soak Duration `json:"soak" default:"1h"`
	// EKS add-ons by name, each with a version or with default, for the one that EKS recommends. The others are left alone.
	Addons map[string]string `json:"addons,omitzero" keys:"awsName" format:"addonVersion"`
	// The names of findings that no longer block an upgrade.
	Waive []string `json:"waive,omitzero" max:"500" format:"line"`
	// Where kubeadm and the kubelet come from; packages if omitted.
	Install *Install `json:"install,omitzero"`
	// A folder on the machines that kubeadm is given as --patches.
	Patches string `json:"patches,omitzero" format:"absolutePath"`
}

// Install is one of two ways to put a version of kubeadm or the kubelet on a machine.
type Install struct {
	// The machine's package manager, which is apt or dnf.
	From InstallSource `json:"from,omitzero"`
	// A script that installs $NODETIDE_COMPONENT at $NODETIDE_VERSION. It runs as root, and needs --allow-scripts.
	Script string `json:"script,omitzero" max:"16384"`
}

// An InstallSource is where programs come from.
type InstallSource string

// InstallPackages is the machine's package manager.
const InstallPackages InstallSource = "packages"

func (InstallSource) values() []string { return texts(InstallPackages) }

// Version returns the version of Kubernetes that the cluster is to run, or nothing if that is left alone.
func (c *ClusterSpec) Version() string {
	if c.Kubernetes == nil {
		return ""
	}
	return c.Kubernetes.Version
}

// InstallScript is empty where packages are used.
func (k *Kubernetes) InstallScript() string {
	if k.Install == nil {
		return ""
	}
	return k.Install.Script
}

func (k *Kubernetes) check(m *manifest, c *surroundings) {
	const at = "spec.kubernetes"
	only := func(field string, given bool, platform Platform) {
		if given && c.platformIsNot(platform) {
			m.fault(at+"."+field, "applies only to platform %s; remove it", platform)
		}
	}
	if c.platformIsNot(PlatformEKS) && c.platformIsNot(PlatformKubeadm) {
		m.fault(at, "applies only to platforms eks and kubeadm; remove it")
		return
	}
	only("addons", len(k.Addons) > 0, PlatformEKS)
	only("install", k.Install != nil, PlatformKubeadm)
	only("patches", k.Patches != "", PlatformKubeadm)
	if k.Install != nil && m.sound(at+".install") && (k.Install.From == "") == (k.Install.Script == "") {
		m.fault(at+".install", "needs one of from and script; write from: packages, or give a script")
	}
	switch hasPatch := strings.Count(k.Version, ".") > 1; {
	case !m.sound(at + ".version"):
	case k.Version == "" && len(k.Addons) > 0:
		m.fault(at+".addons", "follow the cluster's version; set spec.kubernetes.version too")
	case k.Version == "":
	case c.platform == PlatformKubeadm && !hasPatch:
		m.fault(at+".version", "needs its patch number on kubeadm; write it like %s.1", k.Version)
	case c.platform == PlatformEKS && hasPatch:
		m.fault(at+".version", "has a patch number, which EKS chooses; write \"%s\"", k.Version[:strings.LastIndex(k.Version, ".")])
	case c.platform == PlatformEKS:
		c.needAWS(m, at+".version")
	}
}
