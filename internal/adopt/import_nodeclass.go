package adopt

import (
	"cmp"
	"strings"

	"github.com/nodetide/nodetide/spec"
)

// nodeClass adds what a pool's EC2NodeClass, AWSNodeTemplate or inline provider says of its machines.
func (im *importer) nodeClass(g group, template *field) {
	class, hops := template.get("provider"), "2"
	if g.origin.get("apiVersion").peek() == "karpenter.sh/v1" {
		// That keeps pods from the node's role.
		hops = "1"
	}
	for kind, reference := range map[string]*field{"EC2NodeClass": template.get("nodeClassRef"), "AWSNodeTemplate": template.get("providerRef")} {
		if object := find(im.objects[kind], func(object *field) bool { return nameOf(object) == reference.get("name").peek() }); object != nil {
			class = object.get("spec")
			reference.skip()
		} else {
			reference.lose("that %s is not among the inputs", kind)
		}
	}
	selected(g.spec.at("subnets"), class, "subnetSelector")
	selected(g.template.at("securityGroups"), class, "securityGroupSelector")
	g.tags(class.get("tags"))
	g.template.at("instanceProfile").copy(class.get("instanceProfile"))
	g.kubelet(class.get("kubelet"))
	options := class.get("metadataOptions")
	g.template.at("metadata.httpTokens").copy(options.get("httpTokens"))
	g.template.at("metadata.hopLimit").copyLiteral(options.get("httpPutResponseHopLimit").or(g.origin, hops))
	options.get("httpEndpoint").takeIf("enabled")
	options.get("httpProtocolIPv6").takeIf("disabled")
	for _, mapping := range class.get("blockDeviceMappings").items() {
		ebs := mapping.get("ebs")
		g.volume(volume{
			device: mapping.get("deviceName"), size: ebs.get("volumeSize"), kind: ebs.get("volumeType"), iops: ebs.get("iops"), throughput: ebs.get("throughput"),
			encrypted: ebs.get("encrypted"), key: ebs.get("kmsKeyID"), snapshot: ebs.get("snapshotID"), ephemeral: ebs.get("deleteOnTermination"),
		})
	}
	im.classImage(g, class)
	if class != nil && class.get("blockDeviceMappings") == nil && g.template.at("bootstrap").value != string(spec.BootstrapCustom) {
		// Under Bottlerocket that is the data disk.
		g.volume(volume{size: usual(class, "20")})
	}
}

// selected copies the IDs that a selector lists. Tags would have to be looked up in AWS.
func selected(list *entry, class *field, selector string) {
	for _, term := range class.get(selector + "Terms").items() {
		list.copyItems(term.get("id"))
	}
	if ids := cmp.Or(class.get(selector).child("aws-ids"), class.get(selector).child("aws::ids")); ids.scalar() {
		for id := range strings.SplitSeq(ids.value, ",") {
			list.include(strings.TrimSpace(id), ids)
		}
	}
}

func (im *importer) classImage(g group, class *field) {
	family, script := class.get("amiFamily"), class.get("userData")
	var image *field
	var reference string
	if terms := class.get("amiSelectorTerms").items(); len(terms) == 1 {
		image = terms[0].get("ssmParameter")
		if image != nil {
			reference = "ssm:" + image.peek()
		} else {
			image = terms[0].get("id")
			reference = image.peek()
		}
		// An alias gives the family, but its image depends on the cluster's version and the architecture.
		if alias := terms[0].get("alias"); alias != nil && family == nil {
			name, _, _ := strings.Cut(alias.peek(), "@")
			family = &field{file: alias.file, line: alias.line, kind: alias.kind, value: name}
			alias.lose("its image depends on the cluster's version and the architecture")
		}
	}
	switch {
	case family.takeIf("Custom"):
		g.template.at("bootstrap").set(string(spec.BootstrapCustom), nil)
		if reference != "" {
			g.template.at("image").set(reference, image)
		}
		g.template.at("userData").copy(script)
	case family.takeIf("Bottlerocket"), family.takeIf("AL2023") && strings.HasPrefix(script.peek(), "#!"):
		im.image(g, image, reference, family)
		g.template.at("userData").copy(script)
	default:
		im.image(g, image, reference, family)
	}
}
