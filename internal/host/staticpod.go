package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/internal/model/op"
)

// staticPod is a component's timing flags, found in an outline that holds no secret.
type staticPod struct {
	flags settings
	lines map[string][]int
	// programLine is the first of its command.
	programLine int
	outline     []string
}

func parseStaticPod(outline []string, component op.Component) (staticPod, error) {
	var manifest struct {
		Spec struct {
			Containers []struct{ Command, Args []yaml.Node }
		}
	}
	if err := yaml.Unmarshal([]byte(strings.Join(outline, "\n")), &manifest); err != nil {
		return staticPod{}, fmt.Errorf("it is not laid out as kubeadm writes it: %w", err)
	}
	for _, container := range manifest.Spec.Containers {
		if len(container.Command) == 0 || path.Base(container.Command[0].Value) != string(component) {
			continue
		}
		pod := staticPod{flags: settings{}, lines: map[string][]int{}, programLine: container.Command[0].Line, outline: outline}
		for _, word := range slices.Concat(container.Command, container.Args) {
			flag, isFlag := strings.CutPrefix(word.Value, "--")
			if !isFlag {
				continue
			}
			name, value, joined := strings.Cut(flag, "=")
			if !joined {
				return staticPod{}, fmt.Errorf("--%s is apart from its value; join them with =", name)
			}
			pod.flags[name], pod.lines[name] = value, append(pod.lines[name], word.Line)
		}
		return pod, nil
	}
	return staticPod{}, errors.New("no container's command is that program, with a word on each line as kubeadm writes it")
}

func parsePodTuning(found answer, component op.Component) (written, running settings, err error) {
	name := string(component)
	if file, _ := fileOf(found, name); file == "" {
		return nil, nil, nil
	}
	pod, err := parseStaticPod(found.about("written", name), component)
	if err != nil {
		return nil, nil, err
	}
	running = pod.flags
	for _, flags := range found.about("process", name) {
		running = settings{}
		for flag := range strings.FieldsSeq(flags) {
			name, value, _ := strings.Cut(flag, "=")
			running[name] = value
		}
	}
	// New flags count only once their edit has passed its check.
	if outline := found.about("checked", name); len(outline) > 0 && maps.Equal(running, pod.flags) {
		checked, err := parseStaticPod(outline, component)
		return pod.flags, checked.flags, err
	}
	return pod.flags, running, nil
}

// with returns the patch that sets the flags, and all the timing flags that the process then has.
func (pod staticPod) with(flags []op.Flag) (changes patch, all []string) {
	after := maps.Clone(pod.flags)
	for _, flag := range flags {
		after[flag.Name] = flag.Value
		if flag.Value == pod.flags[flag.Name] {
			continue
		}
		holders, model, line := pod.lines[flag.Name], pod.programLine, ""
		if len(holders) > 0 {
			model = holders[len(holders)-1]
		}
		if indent, _, _ := strings.Cut(pod.outline[model-1], "-"); flag.Value != "" {
			line = indent + "- --" + flag.Name + "=" + flag.Value
		}
		changes.set(holders, pod.programLine, line)
	}
	for name, value := range after {
		if value != "" {
			all = append(all, name+"="+value)
		}
	}
	return changes, sortedSet(all)
}

func checkFlag(component op.Component, flag op.Flag) (err error) {
	switch {
	case component == op.ControllerManager && flag.Name == op.GraceFlag:
		_, err = time.ParseDuration(flag.Value)
	case component == op.APIServer && (flag.Name == op.NotReadyFlag || flag.Name == op.UnreachableFlag):
		_, err = strconv.Atoi(flag.Value)
	default:
		return fmt.Errorf("--%s is not a timing of %s", flag.Name, component)
	}
	if err != nil && flag.Value != "" {
		return fmt.Errorf("%q is no value for --%s", flag.Value, flag.Name)
	}
	return nil
}

func (h *Hosts) staticPodEdit(ctx context.Context, o op.SetStaticPodFlags) (edit, error) {
	for _, flag := range o.Flags {
		if err := checkFlag(o.Component, flag); err != nil {
			return edit{}, err
		}
	}
	name := string(o.Component)
	found, err := h.lookAtTuning(ctx, o.Host, func(s *script) { s.call("read_pod", name) })
	if err != nil {
		return edit{}, err
	}
	file, digest := fileOf(found, name)
	if file == "" {
		return edit{}, fmt.Errorf("it has no static pod for %s", name)
	}
	pod, err := parseStaticPod(found.about("written", name), o.Component)
	if err != nil {
		return edit{}, fmt.Errorf("reading %s: %w", file, err)
	}
	changes, all := pod.with(o.Flags)
	return edit{kind: name, files: tuningEditFiles, steps: func(s *script) {
		s.call("set_flags", digest, changes.String(), strings.Join(all, "\n"))
	}}, nil
}
