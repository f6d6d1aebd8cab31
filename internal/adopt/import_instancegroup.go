package adopt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/spec"
)

const instanceManager = "instancemgr.keikoproj.io/"

func (im *importer) instanceGroup(object *field) error {
	body, provider := object.get("spec.eks"), spec.ProviderAutoScaling
	if body == nil {
		body, provider = object.get("spec.eks-managed"), spec.ProviderEKSManaged
	}
	if body == nil {
		object.lose("it has neither spec.eks nor spec.eks-managed, and nodetide leaves Fargate alone")
		return nil
	}
	object.get("spec.provisioner").takeIf(body.key)
	config := body.get("configuration")
	if ours, err := im.cluster.concerns(object, config.get("clusterName")); !ours {
		return err
	}
	g := im.newGroup(nameOf(object), provider, object)
	// Without a status, the name is the one that instance-manager would have given.
	given := strings.Join([]string{config.get("clusterName").peek(), object.get("metadata.namespace").peek(), nameOf(object)}, "-")
	im.byCloudName[cmp.Or(object.get("status.activeScalingGroupName").peek(), given)] = g.manifest

	g.spec.at("size.min").copyLiteral(body.get("minSize"))
	g.spec.at("size.max").copyLiteral(body.get("maxSize"))
	g.spec.at("subnets").copyItems(config.get("subnets").items()...)
	g.tags(config.get("tags"))
	g.template.at("instanceTypes").copyItems(config.get("instanceType"))
	g.template.at("securityGroups").copyItems(config.get("securityGroups").items()...)
	g.template.at("keyName").copy(config.get("keyPairName"))
	if g.managed {
		g.template.at("labels").copyMap(config.get("nodeLabels"))
		for _, key := range []string{"nodeRole", "amiType", "version", "releaseVersion"} {
			g.template.at(key).copy(config.get(key))
		}
		g.amiType()
		if config.get("amiType") == nil {
			im.remark(config.or(body, ""), "no amiType is given, so it is AL2023; instance-manager's groups may be on AL2")
		}
		g.volume(volume{size: config.get("volSize")})
	} else {
		im.selfManaged(g, object.get("metadata.annotations"), body)
	}
	im.strategy(g, object.get("spec.strategy"))
	return im.cluster.runsOn(spec.PlatformEKS, object)
}

func (im *importer) selfManaged(g group, annotations, body *field) {
	config := body.get("configuration")
	body.get("type").takeIf("LaunchTemplate")
	g.spec.at("clusterAutoscaler").copyLiteral(annotations.child(instanceManager + "cluster-autoscaler-enabled"))
	g.spec.at("warmPool.minSize").copyLiteral(body.get("warmPool.minSize"))
	g.spec.at("warmPool.maxPrepared").copyLiteral(body.get("warmPool.maxSize"))
	g.spec.at("suspendedProcesses").copyItems(config.get("suspendProcesses").items()...)
	reference := config.get("image").peek()
	if path, found := strings.CutPrefix(reference, "ssm://"); found {
		reference = "ssm:/" + strings.TrimPrefix(path, "/")
	}
	im.image(g, config.get("image"), reference, annotations.child(instanceManager+"os-family"))
	g.template.at("instanceProfile").copy(config.get("instanceProfileName"))
	g.template.at("labels").copyMap(config.get("labels"))
	if annotations.child(instanceManager+"default-labels") == nil {
		g.usualLabel("node.kubernetes.io/role", nameOf(g.origin))
	}
	g.taints(config.get("taints"))
	g.template.at("kubelet.maxPods").copyLiteral(config.get("bootstrapOptions.maxPods"))
	g.template.at("metadata.httpTokens").copy(config.get("metadataOptions.httpTokens"))
	g.template.at("metadata.hopLimit").copyLiteral(config.get("metadataOptions.httpPutHopLimit"))
	if config.get("metadataOptions.httpTokens") == nil {
		im.remark(body, "instance-manager leaves the metadata service as the image has it; NodeGroup %s needs tokens (IMDSv2), with a hop limit of 2", g.name)
	}
	config.get("metadataOptions.httpEndpoint").takeIf("enabled")
	config.get("userData").lose("its stages have no counterpart; put what is still needed in template.userData")
	if config.get("volumes") == nil {
		g.volume(volume{device: usual(body, "/dev/xvda"), size: usual(body, "32"), kind: usual(body, "gp2")})
	}
	if volumes := config.get("volumes").items(); len(volumes) == 0 || slices.ContainsFunc(volumes, func(v *field) bool { return v.get("encrypted") == nil }) {
		im.remark(body, "instance-manager leaves volumes unencrypted unless the account says otherwise; those of NodeGroup %s are encrypted", g.name)
	}
	for _, v := range config.get("volumes").items() {
		g.volume(volume{
			device: v.get("name"), size: v.get("size"), kind: v.get("type"), iops: v.get("iops"), throughput: v.get("throughput"),
			encrypted: v.get("encrypted"), snapshot: v.get("snapshotId"), ephemeral: v.get("deleteOnTermination"),
		})
	}
	for _, from := range config.get("lifecycleHooks").items() {
		hook := g.spec.at("lifecycleHooks").add(from)
		hook.at("name").copy(from.get("name"))
		hook.at("transition").copyWord(from.get("lifecycle"))
		hook.at("heartbeatTimeout").copySeconds(from.get("heartbeatTimeout"))
		hook.at("defaultResult").copyWord(from.get("defaultResult"))
		hook.at("notificationARN").copy(from.get("notificationArn"))
		hook.at("roleARN").copy(from.get("roleArn"))
		hook.at("metadata").copy(from.get("metadata"))
		hook.whole()
	}
	mix := config.get("mixedInstancesPolicy")
	for _, choice := range mix.get("instanceTypes").items() {
		g.template.at("instanceTypes").copyItems(choice.get("type"))
		choice.get("weight").takeIf("1")
	}
	// Without a ratio, all of the group is on demand.
	if ratio := mix.get("spotRatio"); ratio != nil {
		g.spot(ratio, false)
		g.template.at("spot.onDemandBase").copyLiteral(mix.get("baseCapacity"))
	}
	g.template.at("spot.maxPrice").copy(config.get("spotPrice"))
}

func (im *importer) strategy(g group, strategy *field) {
	switch kind := strategy.get("type"); {
	case kind.takeIf("managed"):
	case kind.takeIf("crd"):
		im.handOver(g, strategy.get("crd"))
	case kind == nil || kind.takeIf("rollingUpdate"):
		if limit := strategy.get("rollingUpdate.maxUnavailable").or(g.origin, "1"); limit.scalar() && !g.managed {
			inPlace(g.spec.at("rollout"), limit.value, limit)
		}
	}
}

// handOver keeps a custom resource, unless it is a RollingUpgrade, whose work nodetide does itself.
func (im *importer) handOver(g group, crd *field) {
	text := crd.get("spec")
	if !text.scalar() {
		return
	}
	if upgrade := embeddedUpgrade(text); upgrade != nil {
		for _, member := range crd.members() {
			if member != text && member.key != "maxRetries" {
				member.skip()
			}
		}
		rollLike(g.manifest, upgrade.get("spec"))
		return
	}
	rollout := g.spec.at("rollout")
	rollout.at("strategy").set(string(spec.RolloutCustomResource), nil)
	resource := rollout.at("customResource")
	resource.at("template").set(strings.NewReplacer(
		".InstanceGroup.Status.ActiveScalingGroupName", ".AutoScalingGroup", ".InstanceGroup.ObjectMeta.Name ", ".Group ", ".InstanceGroup.Name ", ".Group ",
	).Replace(text.value), text)
	resource.at("statusPath").copy(crd.get("statusJSONPath"))
	resource.at("successValue").copy(crd.get("statusSuccessString"))
	resource.at("failureValue").copy(crd.get("statusFailureString"))
	rollout.from = crd
	rollout.whole()
	resource.at("concurrency").copyWord(crd.get("concurrencyPolicy"))
	resource.at("maxRetries").copyLiteral(crd.get("maxRetries"))
	crd.get("crdName").skip()
}
