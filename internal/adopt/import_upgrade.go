package adopt

import (
	"cmp"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/spec"
)

const upgradeManager = "upgrademgr.keikoproj.io"

func (im *importer) rollingUpgrade(object *field) error {
	name := object.get("spec.asgName")
	if name.take() == "" {
		return object.fault("spec.asgName is missing; name the Auto Scaling group")
	}
	m := im.byCloudName[name.value]
	if m == nil {
		m = im.start(spec.KindNodeGroup, nameFor(name.value), object)
		m.spec.at("provider").set(string(spec.ProviderAutoScaling), nil)
		m.spec.at("existing.name").set(name.value, nil)
		im.byCloudName[name.value], im.cluster.usesAWS = m, true
		im.remark(name, "this ran once, but NodeGroup %s rolls whenever its instances are behind their template", m.name)
	}
	rollLike(m, object.get("spec"))
	if object.get("spec.strategy.drainTimeout") == nil {
		im.remark(object, "upgrade-manager lets a drain run without limit; here it halts after disruption.drainTimeout, which is 15m")
	}
	return nil
}

func rollLike(m *manifest, upgrade *field) {
	rollout, strategy := m.spec.at("rollout"), upgrade.get("strategy")
	limit, mode := strategy.get("maxUnavailable"), strategy.get("mode")
	amount := cmp.Or(limit.peek(), "1")
	// An eager upgrade waits for each replacement first, so its limit is on the surge.
	if mode.takeIf("eager") {
		pace(rollout, amount, "0", cmp.Or(limit, mode))
	} else {
		mode.takeIf("lazy")
		inPlace(rollout, amount, cmp.Or(limit, mode))
	}
	strategy.get("type").takeIf("randomUpdate", "uniformAcrossAzUpdate")
	m.spec.at("disruption.drainTimeout").copySeconds(strategy.get("drainTimeout"))
	for _, from := range upgrade.get("readinessGates").items() {
		gate := rollout.at("readinessGates").add(from)
		gate.at("matchLabels").copyMap(from.get("matchLabels"))
		gate.whole()
	}
	for _, key := range []string{"preDrain", "postDrain", "postTerminate"} {
		upgrade.get(key).lose("nodetide runs no script around a drain")
	}
	if force := upgrade.get("forceRefresh"); !force.takeIf("false") {
		force.lose("run `nodetide roll %s` instead", m.name)
	}
	if ignore := upgrade.get("ignoreDrainFailures"); !ignore.takeIf("false") {
		ignore.lose("the nearest is disruption.onDrainTimeout: force, which overrides PodDisruptionBudgets")
	}
}

var templateAction = regexp.MustCompile(`\{\{.*?\}\}`)

// embeddedUpgrade parses the RollingUpgrade that a template holds, if any, and hangs it below that field.
func embeddedUpgrade(template *field) *field {
	roots, err := spec.ParseFile(template.file, strings.NewReader(templateAction.ReplaceAllString(template.value, "templated")))
	if err != nil || len(roots) != 1 {
		return nil
	}
	parsed, err := newField(template.file, roots[0], roots[0], nil, "")
	if err != nil || parsed.get("kind").take() != "RollingUpgrade" || !strings.HasPrefix(parsed.get("apiVersion").take(), upgradeManager) {
		return nil
	}
	parsed.get("metadata").skip()
	parsed.get("spec.asgName").skip()
	template.kind, template.children = yaml.MappingNode, parsed.children
	template.adopt(template)
	return template
}

// adopt places what was parsed from a scalar on the lines that follow its key or, unless it is a block, on that one.
func (f *field) adopt(scalar *field) {
	for _, child := range f.children {
		child.parent, child.line, child.column = f, scalar.line+child.line, scalar.column+child.column+1
		if !scalar.block {
			child.line, child.column = scalar.line, scalar.column
		}
		child.adopt(scalar)
	}
}
