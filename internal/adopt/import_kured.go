package adopt

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/spec"
)

// kured turns its DaemonSet into a plain reboot. All of its settings are flags.
func (im *importer) kured(object *field) error {
	pod := object.get("spec.template.spec")
	container := find(pod.get("containers").items(), func(c *field) bool { return strings.HasPrefix(path.Base(c.get("image").peek()), "kured") })
	if container == nil {
		object.lose("kured's is the only DaemonSet that import reads")
		return nil
	}
	// The rest of the manifest only says how kured itself runs.
	for part := container; part != nil; part = part.parent {
		part.skip()
	}
	flags := kuredFlags(container)
	m := im.start(spec.KindMaintenance, nameOf(object), object)
	nodesOfDaemon(m.spec.at("nodeSelector"), pod)

	sentinel := m.spec.at("when.fileExists")
	sentinel.need("/"+spec.Placeholder, "a file that is there while the machine needs a reboot")
	if command := flags["reboot-sentinel-command"]; command.peek() != "" {
		command.lose("a plan runs no command on a machine; have a timer there write a file")
	} else {
		file := flags["reboot-sentinel"].or(object, "/var/run/reboot-required")
		sentinel.set(onHost(file.peek(), container, pod), file)
	}
	m.spec.at("reboot").setLiteral("true", nil)

	disruption := &im.cluster.disruption
	disruption.at("maxUnavailable").copyLiteral(flags["concurrency"].or(object, "1"))
	if limit := flags["drain-timeout"]; limit == nil || limit.takeIf("0", "0s") {
		im.remark(object, "kured lets a drain run without limit; here it halts after disruption.drainTimeout, which is 15m")
	} else {
		disruption.at("drainTimeout").copy(limit)
	}
	if err := im.allowOnly(object, flags["reboot-days"].split(), flags["start-time"], flags["end-time"], flags["time-zone"]); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if flag := flags[name]; !flag.touched() && !flag.takeIf("false", "") && !kuredsOwn(name) {
			flag.lose("%s", cmp.Or(insteadOfKured(name), "nodetide has no such setting"))
		}
	}
	return nil
}

// kuredsOwn reports whether a flag is about the daemon, and not about its reboots.
func kuredsOwn(flag string) bool {
	return slices.Contains([]string{"node-id", "ds-name", "ds-namespace", "lock-annotation", "log-format", "metrics-host", "metrics-port"}, flag)
}

func insteadOfKured(flag string) string {
	switch flag {
	case "blocking-pod-selector":
		return "annotate those pods with nodetide.dev/do-not-disrupt"
	case "force-reboot":
		return "the nearest is disruption.onDrainTimeout: force, which overrides PodDisruptionBudgets"
	case "lock-ttl":
		return "a node that does not come back keeps its slot until it is deleted or a person steps in"
	case "lock-release-delay":
		return "the next node goes once the pods of the last are Ready; soak holds the others after the first"
	case "prometheus-url":
		return "alerts do not hold a reboot"
	case "reboot-command", "reboot-method", "reboot-signal":
		return "machines are rebooted with systemctl reboot"
	}
	return ""
}

// kuredFlags returns each flag's value by its name. The command line wins over the environment, as in kured.
func kuredFlags(container *field) map[string]*field {
	flags := map[string]*field{}
	for _, variable := range container.get("env").items() {
		if name, ours := strings.CutPrefix(variable.get("name").peek(), "KURED_"); ours {
			variable.parent.skip()
			value := variable.get("value")
			variable.key, variable.children = " KURED_"+name, nil
			if value.scalar() {
				variable.kind, variable.value = value.kind, value.value
			}
			flags[strings.ReplaceAll(strings.ToLower(name), "_", "-")] = variable
		}
	}
	given := map[string]bool{}
	words := slices.Concat(container.get("command").items(), container.get("args").items())
	for i, word := range words {
		word.parent.skip()
		name, isFlag := strings.CutPrefix(word.peek(), "--")
		if !isFlag {
			continue
		}
		name, value, joined := strings.Cut(name, "=")
		if !joined {
			value = "true"
			if i+1 < len(words) && !strings.HasPrefix(words[i+1].peek(), "--") {
				value = words[i+1].peek()
			}
		}
		// Helm's chart repeats this flag for each day.
		if name == "reboot-days" && given[name] {
			value = flags[name].value + "," + value
		}
		word.key, word.value = " --"+name, value
		flags[name], given[name] = word, true
	}
	return flags
}

// onHost finds a file of the container's among the host's folders that it mounts. Older releases look on the host itself.
func onHost(file string, container, pod *field) string {
	for _, mount := range container.get("volumeMounts").items() {
		folder := named(pod.get("volumes"), mount.get("name").peek()).get("hostPath.path").peek()
		if rest, inside := strings.CutPrefix(file, path.Clean(mount.get("mountPath").peek())+"/"); inside && folder != "" {
			return path.Join(folder, rest)
		}
	}
	return file
}

// nodesOfDaemon selects the nodes that a DaemonSet's pods run on.
func nodesOfDaemon(selector *entry, pod *field) {
	selector.at("matchLabels").copyMap(pod.get("nodeSelector"))
	switch terms := pod.get("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"); len(terms.items()) {
	case 0:
	case 1:
		requirements(selector, terms.items()[0].get("matchExpressions"))
	default:
		terms.lose("a nodeSelector has no alternatives; write a Maintenance for each")
		selector.at("matchLabels").child(spec.Placeholder).need(spec.Placeholder, "a label of the nodes")
	}
	leaveOutControlPlane(selector, pod.get("tolerations"))
}

func requirements(selector *entry, list *field) {
	for _, from := range list.items() {
		e := selector.at("matchExpressions").add(nil)
		e.at("key").copy(from.get("key"))
		e.at("operator").copy(from.get("operator"))
		e.at("values").copyItems(from.get("values").items()...)
		// Without one requirement more nodes would be rebooted, so a fault here stops the import.
		e.whole()
	}
}

// leaveOutControlPlane narrows a selector unless the other tool's pods tolerate those nodes.
func leaveOutControlPlane(selector *entry, tolerations *field) {
	if !slices.ContainsFunc(tolerations.items(), func(t *field) bool { return slices.Contains([]string{"", controlPlaneLabel}, t.get("key").peek()) }) {
		e := selector.at("matchExpressions").add(nil)
		e.at("key").set(controlPlaneLabel, nil)
		e.at("operator").set(string(spec.OperatorDoesNotExist), nil)
	}
}
