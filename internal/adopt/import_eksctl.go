package adopt

import (
	"cmp"
	"strings"

	"github.com/nodetide/nodetide/spec"
)

func (im *importer) eksctl(config *field) error {
	if ours, err := im.cluster.concerns(config, config.get("metadata.name")); !ours {
		return err
	}
	im.cluster.region.copy(config.get("metadata.region"))
	for _, from := range config.get("nodeGroups").items() {
		g := im.eksctlGroup(config, from, spec.ProviderAutoScaling)
		g.template.at("instanceProfile").copy(from.get("iam.instanceProfileARN"))
		g.spec.at("suspendedProcesses").copyItems(from.get("asgSuspendProcesses").items()...)
		if mix := from.get("instancesDistribution"); mix != nil {
			g.template.at("instanceTypes").copyItems(mix.get("instanceTypes").items()...)
			// Without a percentage, all of the group is on demand.
			if share := mix.get("onDemandPercentageAboveBaseCapacity"); share != nil {
				g.spot(share, true)
				g.template.at("spot.onDemandBase").copyLiteral(mix.get("onDemandBaseCapacity"))
				g.template.at("spot.maxPrice").copy(mix.get("maxPrice"))
			}
		}
		g.kubelet(from.get("kubeletExtraConfig"))
		im.eksctlMachines(g, from)
	}
	for _, from := range config.get("managedNodeGroups").items() {
		g := im.eksctlGroup(config, from, spec.ProviderEKSManaged)
		g.template.at("instanceTypes").copyItems(from.get("instanceTypes").items()...)
		im.eksctlMachines(g, from)
		g.template.at("releaseVersion").copy(from.get("releaseVersion"))
		if spot := from.get("spot"); !spot.takeIf("false") && spot.takeIf("true") {
			g.template.at("spot.percent").setLiteral("100", spot)
		}
		limit := g.spec.at("rollout.maxUnavailable")
		limit.copyLiteral(from.get("updateConfig.maxUnavailable"))
		if percent := from.get("updateConfig.maxUnavailablePercentage"); percent.scalar() {
			limit.set(percent.value+"%", percent)
		}
	}
	return im.cluster.runsOn(spec.PlatformEKS, config)
}

// eksctlGroup converts what eksctl's two kinds of group share.
func (im *importer) eksctlGroup(config, from *field, provider spec.Provider) group {
	g := im.newGroup(from.get("name").take(), provider, from)
	eksctlSize(g, from)
	eksctlSubnets(g, config, from)
	g.tags(from.get("tags"))
	if kind := from.get("instanceType"); !kind.takeIf("mixed") {
		g.template.at("instanceTypes").copyItems(kind)
	}
	im.image(g, from.get("ami"), from.get("ami").peek(), from.get("amiFamily"))
	g.template.at("labels").copyMap(from.get("labels"))
	g.usualLabel("alpha.eksctl.io/cluster-name", config.get("metadata.name").peek())
	g.usualLabel("alpha.eksctl.io/nodegroup-name", from.get("name").peek())
	g.taints(from.get("taints"))
	// The older form is a mapping of keys to value:effect.
	for _, old := range from.get("taints").members() {
		value, effect, paired := strings.Cut(old.take(), ":")
		if !paired {
			value, effect = "", value
		}
		taint := g.template.at("taints").add(old)
		taint.at("key").set(old.key, nil)
		taint.at("value").set(value, nil)
		taint.at("effect").set(effect, nil)
	}
	g.template.at("kubelet.maxPods").copyLiteral(from.get("maxPodsPerNode"))
	g.template.at("nodeRole").copy(from.get("iam.instanceRoleARN"))
	if !from.get("ssh.allow").takeIf("false") {
		g.template.at("keyName").copy(from.get("ssh.publicKeyName"))
	}
	if attached := from.get("securityGroups.attachIDs"); attached != nil {
		g.template.at("securityGroups").copyItems(attached.items()...)
		im.remark(attached, "eksctl adds security groups of its own to these; add the cluster's, or the nodes cannot join")
	}
	return g
}

// eksctlMachines fills in what eksctl chooses for a group that has no launch template of its own.
func (im *importer) eksctlMachines(g group, from *field) {
	if from.get("launchTemplate") != nil {
		im.remark(from.get("launchTemplate"), "what this template holds is not read; copy its image, disks and user data to NodeGroup %s", g.name)
		return
	}
	if len(g.instanceTypes()) == 0 && from.get("instanceSelector") == nil {
		g.template.at("instanceTypes").include("m5.large", nil)
	}
	g.amiType()
	if from.get("amiFamily") == nil && g.template.at("image").empty() {
		im.remark(from, "no amiFamily is given, so it is AL2023, as in eksctl today; earlier releases of eksctl chose AL2")
	}
	device := from.get("volumeName")
	if g.bottlerocket() {
		device = device.or(from, "/dev/xvdb")
	}
	eksctlVolume(g, from, device, from.get("volumeSize").or(from, "80"))
	for _, extra := range from.get("additionalVolumes").items() {
		eksctlVolume(g, extra, extra.get("volumeName"), extra.get("volumeSize").or(extra, "80"))
	}
	if from.get("volumeEncrypted") == nil {
		im.remark(from, "eksctl leaves volumes unencrypted unless the account says otherwise; those of NodeGroup %s are encrypted", g.name)
	}
	if v1 := from.get("disableIMDSv1"); !v1.takeIf("true") && v1.takeIf("false") && from.get("disablePodIMDS").peek() != "true" {
		g.template.at("metadata.httpTokens").set(string(spec.HTTPTokensOptional), v1)
	}
	if pods := from.get("disablePodIMDS"); !pods.takeIf("false") && pods.takeIf("true") {
		g.template.at("metadata.hopLimit").setLiteral("1", pods)
	}
}

// eksctlSize follows eksctl, where a size that is left out is taken from the others.
func eksctlSize(g group, from *field) {
	least, most, desired := from.get("minSize"), from.get("maxSize"), from.get("desiredCapacity")
	size := desired.or(from, "2")
	if least == nil && desired == nil && (isZero(most.peek()) || most.peek() == "1") {
		size = most
	}
	g.spec.at("size.min").copyLiteral(cmp.Or(least, size))
	g.spec.at("size.max").copyLiteral(cmp.Or(most, desired, least, size))
	if least != nil || most != nil {
		desired.lose("eksctl uses it only at creation, whereas size.desired would hold the group there against an autoscaler")
	}
}

func eksctlSubnets(g group, config, from *field) {
	subnets, side := g.spec.at("subnets"), "public"
	if from.get("privateNetworking").peek() == "true" {
		side = "private"
	}
	known := config.get("vpc.subnets")
	for _, subnet := range from.get("subnets").items() {
		name := subnet.take()
		subnets.copyItems(cmp.Or(known.child(side).child(name).get("id"), known.child("private").child(name).get("id"), subnet))
	}
	if from.get("subnets") == nil && from.get("availabilityZones") == nil {
		for _, subnet := range known.child(side).members() {
			subnets.copyItems(subnet.get("id"))
		}
	}
	if !subnets.empty() {
		from.get("privateNetworking").take()
	}
}

func eksctlVolume(g group, from, device, size *field) {
	g.volume(volume{
		device: device, size: size, kind: from.get("volumeType"), iops: from.get("volumeIOPS"),
		throughput: from.get("volumeThroughput"), encrypted: from.get("volumeEncrypted"), key: from.get("volumeKmsKeyID"), snapshot: from.get("snapshotID"),
	})
}
