package adopt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/spec"
)

// karpenterGroup makes the group that takes a pool's place, since nodetide leaves Karpenter's own nodes alone.
func (im *importer) karpenterGroup(object, labels, template *field) (g group, policy *entry) {
	g = im.newGroup(nameOf(object), spec.ProviderAutoScaling, object)
	if replicas := object.get("spec.replicas"); replicas != nil {
		g.spec.at("size.min").copyLiteral(replicas)
		g.spec.at("size.max").copyLiteral(replicas)
	} else {
		g.spec.at("size.max").copyLiteral(object.get("spec.limits.nodes"))
		g.spec.at("clusterAutoscaler").setLiteral("true", nil)
		im.remark(object, "nodetide launches nothing for pending pods; NodeGroup %s needs cluster-autoscaler for that", g.name)
	}
	g.template.at("labels").copyMap(labels)
	g.taints(template.get("taints"))
	template.get("startupTaints").lose("add one to template.taints only if something lifts it, such as a NodeLifecycle's readiness")
	for _, requirement := range template.get("requirements").items() {
		require(g, requirement)
	}
	if find(template.get("requirements").items(), func(r *field) bool { return r.get("key").peek() == "karpenter.sh/capacity-type" }) == nil && object.get("kind").peek() == "NodePool" {
		im.remark(object, "with no capacity type Karpenter may launch Spot instances; NodeGroup %s is all on demand", g.name)
	}
	g.kubelet(cmp.Or(template.get("kubelet"), template.get("kubeletConfiguration")))
	im.nodeClass(g, template)

	policy = im.start(spec.KindNodeLifecycle, g.name, object).spec
	policy.at("nodeGroups").include(g.name, nil)
	// Karpenter gives up a machine that has not registered by then.
	policy.at("joinTimeout").set("15m", nil)
	return g, policy
}

func require(g group, requirement *field) {
	values := requirement.get("values").items()
	allows := func(value string) bool {
		return slices.ContainsFunc(values, func(f *field) bool { return f.peek() == value })
	}
	switch key := requirement.get("key").peek(); {
	case requirement.get("operator").peek() != "In":
		return
	case key == "node.kubernetes.io/instance-type":
		g.template.at("instanceTypes").copyItems(values...)
	case key == "karpenter.sh/capacity-type":
		if allows("spot") {
			g.template.at("spot.percent").setLiteral("100", nil)
		}
		for _, value := range values {
			if !value.takeIf("spot") && (allows("spot") || !value.takeIf("on-demand")) {
				value.lose("a group does not fall back from one kind of capacity to another")
			}
		}
	default:
		return
	}
	requirement.get("key").take()
	requirement.get("operator").take()
}

func (im *importer) provisioner(object *field) error {
	body := object.get("spec")
	_, policy := im.karpenterGroup(object, body.get("labels"), body)
	policy.at("expireAfter").copySeconds(body.get("ttlSecondsUntilExpired"))
	policy.at("emptyAfter").copySeconds(body.get("ttlSecondsAfterEmpty"))
	if enabled := body.get("consolidation.enabled"); !enabled.takeIf("false") && enabled.takeIf("true") {
		policy.at("emptyAfter").set("0s", nil)
		enabled.lose(onlyEmpty)
	}
	return nil
}

const onlyEmpty = "nodetide removes empty nodes, but does not repack underused ones"

func (im *importer) nodePool(object *field) error {
	template, disruption := object.get("spec.template.spec"), object.get("spec.disruption")
	g, policy := im.karpenterGroup(object, object.get("spec.template.metadata.labels"), template)
	// What is left out has Karpenter's default.
	expiry, idle := cmp.Or(template.get("expireAfter"), disruption.get("expireAfter")), disruption.get("consolidateAfter")
	policy.at("expireAfter").set(strings.ToLower(cmp.Or(expiry.peek(), "720h")), expiry)
	if object.get("spec.replicas") == nil {
		policy.at("emptyAfter").set(strings.ToLower(cmp.Or(idle.peek(), "0s")), idle)
		if kind := disruption.get("consolidationPolicy"); kind == nil {
			im.remark(object, "Karpenter consolidates underused nodes by default; %s", onlyEmpty)
		} else if !kind.takeIf("WhenEmpty") {
			kind.lose(onlyEmpty)
		}
	}
	limits := g.spec.at("disruption")
	if grace := template.get("terminationGracePeriod"); grace.scalar() {
		limits.at("drainTimeout").copy(grace)
		limits.at("onDrainTimeout").set("force", grace)
		im.remark(grace, "as under Karpenter, a drain that outlasts this deletes the remaining pods, whatever their PodDisruptionBudgets say")
	}
	if disruption.get("budgets") == nil {
		limits.at("maxUnavailable").set("10%", nil)
	}
	for _, from := range disruption.get("budgets").items() {
		budget(limits, from)
	}
	switch limit := limits.at("maxUnavailable"); {
	case limit.from == nil:
	case isZero(limit.from.value):
		im.remark(limit.from, "with this budget nodetide can never expire, empty or roll a node of NodeGroup %s; Karpenter expires nodes whatever its budgets say", g.name)
	case limit.from.value != "10%" && limit.from.value != "1" && !stricter(limit.from.value, "10%"):
		im.remark(limit.from, "the Cluster's disruption.maxUnavailable holds too, and is 10%% unless you raise it")
	}
	return nil
}

// budget errs on the side of less disruption: a limit for some reasons becomes one for all.
func budget(limits *entry, from *field) {
	nodes, schedule := from.get("nodes").or(from, "10%"), from.get("schedule")
	switch {
	case schedule == nil && nodes.scalar():
		limit := limits.at("maxUnavailable")
		if loser := limit.from; loser != nil && stricter(nodes.value, loser.value) {
			loser.lose("%s is stricter, and wins", nodes.place())
			limit.value = ""
		}
		limit.copyLiteral(nodes)
	case schedule != nil && isZero(nodes.peek()):
		nodes.take()
		window := limits.at("deny").add(from)
		window.at("cron").copy(schedule)
		window.at("duration").copy(from.get("duration"))
		window.at("timeZone").set("UTC", nil)
		window.whole()
	default:
		from.lose("a window can stop disruption, but not change its limit")
		return
	}
	from.get("reasons").lose("the limit holds for every reason")
}

// stricter reports whether an amount is surely below another. A number and a percentage compare only at zero.
func stricter(a, b string) bool {
	sameUnit := strings.HasSuffix(a, "%") == strings.HasSuffix(b, "%")
	return isZero(a) && !isZero(b) || sameUnit && cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) < 0
}
