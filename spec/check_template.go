package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/instancetype"
)

func (t *Template) complete(m *manifest, provider Provider) {
	if !m.has("spec.template.bootstrap") {
		t.Bootstrap = BootstrapAL2023
		if strings.HasPrefix(t.AMIType, "BOTTLEROCKET") || strings.HasPrefix(t.Image, "ssm:/aws/service/bottlerocket/") {
			t.Bootstrap = BootstrapBottlerocket
		}
	}
	if t.ImageUpdates == ImageUpdatesFollow && strings.HasPrefix(t.Image, "ami-") && !m.defaults.owns(m.place("spec.template.imageUpdates")) {
		m.warn("spec.template.imageUpdates", "has nothing to follow, for the image is a fixed ID; use an ssm: parameter or remove it")
	}
	unique(m, "spec.template.taints", "key", t.Taints, func(t Taint) string { return t.Key + ":" + string(t.Effect) })
	t.nameDevices()
	unique(m, "spec.template.volumes", "device", t.Volumes, func(v Volume) string { return v.Device })
	for i, volume := range t.Volumes {
		volume.check(m, item("spec.template.volumes", i))
	}
	if (t.Kubelet.EvictionSoft == Thresholds{}) != (t.Kubelet.EvictionSoftGracePeriod == 0) {
		m.fault("spec.template.kubelet", "has only one of evictionSoft and evictionSoftGracePeriod; give both or neither")
	}
	if t.Bootstrap != BootstrapCustom {
		t.checkLabels(m, provider)
	}
	if provider == ProviderEKSManaged {
		t.checkManaged(m)
		t.completeAMIType(m)
	} else if t.InstanceProfile == "" && t.Bootstrap != BootstrapCustom {
		m.warn("spec.template.instanceProfile", "is missing, so nodes have no identity to join with; add it")
	}
}

func (t *Template) checkManaged(m *manifest) {
	if t.Image != "" && t.AMIType+t.Version+t.ReleaseVersion != "" {
		m.fault("spec.template.image", "cannot go with amiType, version or releaseVersion, which pick EKS's own image; remove one or the other")
	}
	if t.Image == "" && t.Bootstrap == BootstrapCustom {
		m.fault("spec.template.image", "is missing, and EKS bootstraps its own images; add it, or change bootstrap")
	}
	if t.Spot != nil && t.Spot.Percent != 0 && t.Spot.Percent != 100 {
		m.fault("spec.template.spot.percent", "is %d, but an EKS managed group is all spot or all on demand; write 0 or 100", t.Spot.Percent)
	}
}

// nameDevices takes a volume with no device for the disk that holds images and the pods' files.
func (t *Template) nameDevices() {
	const root, bottlerocketData = "/dev/xvda", "/dev/xvdb"
	device := root
	if t.Bootstrap == BootstrapBottlerocket && !slices.ContainsFunc(t.Volumes, func(v Volume) bool { return v.Device == bottlerocketData }) {
		device = bottlerocketData
	}
	for i := range t.Volumes {
		t.Volumes[i].Device = cmp.Or(t.Volumes[i].Device, device)
	}
}

// completeAMIType leaves the type to EKS where its default, an image for x86 with no drivers, suits the machines.
func (t *Template) completeAMIType(m *manifest) {
	if t.Image != "" || !m.sound("spec.template") {
		return
	}
	system := "AL2023"
	if t.Bootstrap == BootstrapBottlerocket {
		system = "BOTTLEROCKET"
	}
	if suited := instancetype.AMIType(system, t.InstanceTypes); t.AMIType == "" && suited != "AL2023_x86_64_STANDARD" {
		t.AMIType = suited
	}
	for i, name := range t.InstanceTypes {
		if instancetype.ARM(name) != strings.Contains(t.AMIType, "_ARM_") && t.AMIType != "CUSTOM" && !marked(name) && !marked(t.AMIType) {
			m.warn(item("spec.template.instanceTypes", i), "%s has another processor than image %s is for, which EKS refuses; change one of them", name, t.AMIType)
		}
	}
	if (strings.HasPrefix(t.AMIType, "AL2_") || strings.HasPrefix(t.AMIType, "WINDOWS_")) && t.Kubelet != (Kubelet{}) {
		m.fault("spec.template.kubelet", "would not reach the nodes of %s, which read no NodeConfig; use an AL2023 or Bottlerocket amiType, or remove it", t.AMIType)
	}
}

var (
	// A kubelet sets only a few labels in the domains of Kubernetes, and refuses to start with any other.
	kubernetesLabel = regexp.MustCompile(`^([^/]*\.)?(kubernetes|k8s)\.io/`)
	kubeletLabel    = regexp.MustCompile(`^(([^/]*\.)?(kubelet|node)\.kubernetes\.io/.*|kubernetes\.io/(hostname|os|arch)|beta\.kubernetes\.io/(os|arch|instance-type)|(topology|failure-domain\.beta)\.kubernetes\.io/(zone|region))$`)
	eksLabel        = regexp.MustCompile(`^(kubernetes\.io|k8s\.io|eks\.amazonaws\.com)/`)
)

func (t *Template) checkLabels(m *manifest, provider Provider) {
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		switch {
		case provider == ProviderEKSManaged && eksLabel.MatchString(key):
			m.fault("spec.template.labels", "has %s, whose prefix EKS refuses; use a prefix of your own", key)
		case kubernetesLabel.MatchString(key) && !kubeletLabel.MatchString(key):
			m.warn("spec.template.labels", "has %s, and a kubelet that is given such a label refuses to start; use a prefix of your own", key)
		}
	}
}

func (v Volume) check(m *manifest, at string) {
	provisioned := v.Type == VolumeIO1 || v.Type == VolumeIO2
	switch {
	case !m.sound(at):
	case provisioned && v.IOPS == 0:
		m.fault(at+".iops", "is missing; type %s needs it", v.Type)
	case !provisioned && v.Type != VolumeGP3 && v.IOPS != 0:
		m.fault(at+".iops", "does not apply to type %s; remove it", v.Type)
	case v.Type != VolumeGP3 && v.Throughput != 0:
		m.fault(at+".throughput", "does not apply to type %s; remove it", v.Type)
	case v.KMSKeyID != "" && !v.Encrypted:
		m.fault(at+".kmsKeyID", "does not apply to a volume that is not encrypted; remove one or the other")
	}
}
