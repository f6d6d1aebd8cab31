package adopt

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nodetide/nodetide/internal/instancetype"
	"github.com/nodetide/nodetide/spec"
)

// A group is a NodeGroup that nodetide is to create, beside the one that the other tool made.
type group struct {
	*manifest
	template *entry
	managed  bool
}

func (im *importer) newGroup(name string, provider spec.Provider, origin *field) group {
	im.cluster.usesAWS = true
	g := group{manifest: im.start(spec.KindNodeGroup, name, origin), managed: provider == spec.ProviderEKSManaged}
	g.spec.at("provider").set(string(provider), nil)
	// A number cannot carry the mark, so these are the sizes that launch nothing.
	g.spec.at("size.min").need("0", "the fewest machines")
	most := "0"
	if g.managed {
		most = "1"
	}
	g.spec.at("size.max").need(most, "the most machines")
	g.spec.at("subnets").need("[subnet-"+spec.Placeholder+"]", "the IDs of the subnets")
	g.template = g.spec.at("template")
	g.template.at("instanceTypes").need("["+spec.Placeholder+".large]", "the instance types")
	if g.managed {
		g.template.at("nodeRole").need("arn:aws:iam::000000000000:role/"+spec.Placeholder, "the ARN of the nodes' role")
		im.remark(origin, "if EKS has a node group %s already, the plan refuses this one; rename it, or adopt that one as the plan says", g.name)
		return g
	}
	g.template.at("image").need("ami-"+spec.Placeholder, "an AMI ID, or ssm: and a parameter's path")
	g.template.at("instanceProfile").need(spec.Placeholder, "the nodes' instance profile")
	g.template.at("securityGroups").need("[sg-"+spec.Placeholder+"]", "the IDs of the security groups")
	return g
}

func (g group) instanceTypes() (names []string) {
	for _, item := range g.template.at("instanceTypes").children {
		names = append(names, item.value)
	}
	return names
}

func (g group) bottlerocket() bool {
	return g.template.at("bootstrap").value == string(spec.BootstrapBottlerocket)
}

// usualLabel carries over one that the other tool gives every node, since pods may select it.
func (g group) usualLabel(key, value string) {
	if label := g.template.at("labels").child(key); label.empty() {
		label.set(value, usual(g.origin, value))
	}
}

// family sets the bootstrap by another tool's name for the operating system, and reports whether its images will join.
func (g group) family(name *field) bool {
	switch {
	case name == nil:
	case name.takeIf("AL2023", "AmazonLinux2023"):
		g.template.at("bootstrap").set(string(spec.BootstrapAL2023), name)
	case name.takeIf("Bottlerocket"):
		g.template.at("bootstrap").set(string(spec.BootstrapBottlerocket), name)
	default:
		name.lose("nodetide bootstraps AL2023 and Bottlerocket; pick such an image, or write bootstrap: custom and all of the user data")
		return false
	}
	return true
}

// image carries over an image unless it is of a family that would not join.
func (im *importer) image(g group, image *field, reference string, family *field) {
	if g.family(family) && (strings.HasPrefix(reference, "ami-") || strings.HasPrefix(reference, "ssm:")) {
		g.template.at("image").set(reference, image)
		if family == nil {
			im.remark(image, "no family is given for this image, so it is bootstrapped as AL2023; check that")
		}
	}
}

func (g group) taints(list *field) {
	for _, from := range list.items() {
		taint := g.template.at("taints").add(from)
		for _, key := range []string{"key", "value", "effect"} {
			taint.at(key).copy(from.get(key))
		}
		taint.whole()
	}
}

// tags takes a mapping, or a list of keys and values.
func (g group) tags(from *field) {
	tags := g.spec.at("tags")
	tags.copyMap(from)
	for _, tag := range from.items() {
		// instance-manager's managed groups have a mapping in each item.
		if key := tag.get("key").peek(); key != "" {
			tags.child(key).set(tag.get("value").peek(), tag)
		} else {
			tags.copyMap(tag)
		}
	}
}

// volume holds another tool's fields for one EBS volume.
type volume struct{ device, size, kind, iops, throughput, encrypted, key, snapshot, ephemeral *field }

func (g group) volume(v volume) {
	if !v.size.scalar() {
		return
	}
	e := g.template.at("volumes").add(v.size)
	e.at("device").copy(v.device)
	e.at("sizeGiB").setLiteral(strings.TrimSuffix(v.size.take(), "Gi"), nil)
	e.at("type").copy(v.kind)
	e.at("iops").copyLiteral(v.iops)
	e.at("throughput").copyLiteral(v.throughput)
	e.at("encrypted").copyLiteral(v.encrypted)
	e.at("kmsKeyID").copy(v.key)
	e.at("snapshotID").copy(v.snapshot)
	e.at("deleteOnTermination").copyLiteral(v.ephemeral)
}

func (g group) kubelet(from *field) {
	kubelet := g.template.at("kubelet")
	kubelet.at("maxPods").copyLiteral(from.get("maxPods"))
	for _, key := range []string{"kubeReserved", "systemReserved", "evictionHard"} {
		kubelet.at(key).copyMap(from.get(key))
	}
}

// spot takes a percentage that the other tool gives for spot or, with complement, for on demand.
func (g group) spot(percent *field, complement bool) {
	if n, err := strconv.Atoi(strings.TrimSuffix(percent.peek(), "%")); err == nil {
		if complement {
			n = 100 - n
		}
		g.template.at("spot.percent").setLiteral(strconv.Itoa(n), percent)
	}
}

// inPlace rolls a group without a surge, as most other tools do.
func inPlace(rollout *entry, amount string, from *field) { pace(rollout, "0", amount, from) }

func pace(rollout *entry, surge, unavailable string, from *field) {
	if isZero(surge) && isZero(unavailable) {
		from.lose("at that pace no node could be replaced")
		return
	}
	rollout.at("maxSurge").setLiteral(surge, from)
	rollout.at("maxUnavailable").setLiteral(unavailable, from)
}

func isZero(amount string) bool { return slices.Contains([]string{"0", "0%"}, amount) }

// amiType gives a managed group the image of EKS's that suits its machines.
func (g group) amiType() {
	e, system := g.template.at("amiType"), "AL2023"
	if g.bottlerocket() {
		system = "BOTTLEROCKET"
	}
	switch {
	case !g.managed || !g.template.at("image").empty() || !e.empty():
	case len(g.instanceTypes()) == 0:
		e.need(system+"_"+strings.ReplaceAll(spec.Placeholder, "-", "_"), "the type of image that suits the instance types")
	default:
		e.set(instancetype.AMIType(system, g.instanceTypes()), nil)
	}
}
