package adopt

import "github.com/nodetide/nodetide/spec"

// upgradePlan keeps where and when a Plan of system-upgrade-controller acts. What it does is in an image, which cannot be read here.
func (im *importer) upgradePlan(object *field) error {
	plan := object.get("spec")
	m := im.start(spec.KindMaintenance, nameOf(object), object)
	selector := m.spec.at("nodeSelector")
	selector.at("matchLabels").copyMap(plan.get("nodeSelector.matchLabels"))
	requirements(selector, plan.get("nodeSelector.matchExpressions"))
	selector.whole()
	plan.get("tolerations").skip()
	plan.get("serviceAccountName").skip()

	revision := m.spec.at("when.revision")
	revision.need(spec.Placeholder, "any text; the work is done again when it changes")
	revision.copy(plan.get("version"))
	plan.get("channel").lose("the revision comes from Git")
	for _, step := range []struct{ theirs, ours string }{{"prepare", "prepare"}, {"upgrade", "run"}} {
		if container := plan.get(step.theirs); container != nil || step.ours == "run" {
			container.lose("a Maintenance runs a script on the machine, not a container")
			m.spec.at(step.ours).need(spec.Placeholder, "a script that does what the "+step.theirs+" container did")
		}
	}
	if limit := plan.get("jobActiveDeadlineSecs"); limit != nil {
		m.spec.at("timeout").copySeconds(limit)
	}
	plan.get("postCompleteDelay").lose("the next node goes once the pods of the last are Ready; soak holds the others after the first")
	plan.get("cordon").skip()
	if drain := plan.get("drain"); drain == nil {
		im.remark(object, "it drains no node, but a Maintenance always does")
	} else if len(drain.members()) > 0 {
		drain.lose("every drain evicts, and keeps to PodDisruptionBudgets")
	}
	im.cluster.disruption.at("maxUnavailable").copyLiteral(plan.get("concurrency"))
	window := plan.get("window")
	return im.allowOnly(object, window.get("days").items(), window.get("startTime"), window.get("endTime"), window.get("timeZone"))
}
