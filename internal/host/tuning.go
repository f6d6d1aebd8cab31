package host

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// settings are the values that are set, by the name of a flag or a field.
type settings map[string]string

// patch is the changes to a file's lines, for amend in scripts/tuning_edit.sh.
type patch []string

// set puts a line in the place of those that hold a setting or, if none does, after the anchor. An empty line removes them.
func (p *patch) set(holders []int, anchor int, line string) {
	for _, anchor = range holders {
		*p = append(*p, fmt.Sprintf("%d -", anchor))
	}
	if line != "" {
		*p = append(*p, fmt.Sprintf("%d + %s", anchor, line))
	}
}

func (p *patch) String() string { return strings.Join(*p, "\n") }

var tuningEditFiles = []string{"kubeadm", "kubeconfig_edit", "tuning", "tuning_edit"}

// lookAtTuning runs the calls that an edit needs first.
func (h *Hosts) lookAtTuning(ctx context.Context, host world.HostRef, calls func(*script)) (answer, error) {
	s := h.script("kubeadm", "read", "tuning")
	s.call("begin")
	calls(s)
	s.call("end")
	return h.look(ctx, host, s)
}

// fileOf returns nothing for a component that the machine does not have.
func fileOf(found answer, component string) (path, digest string) {
	for _, file := range found.about("file", component) {
		digest, path, _ = strings.Cut(file, " ")
	}
	return path, digest
}

func parseTuning(found answer) (tuning world.HostTuning, err error) {
	tuning, err = parseKubeletTuning(found)
	if err != nil {
		return tuning, fmt.Errorf("reading the kubelet's configuration: %w", err)
	}
	for _, component := range []op.Component{op.APIServer, op.ControllerManager} {
		written, running, err := parsePodTuning(found, component)
		if err != nil {
			return tuning, fmt.Errorf("reading the static pod of %s: %w", component, err)
		}
		written.addTo(&tuning.Written)
		running.addTo(&tuning.Running)
	}
	return tuning, nil
}

func (s settings) addTo(tuning *state.Tuning) {
	tuning.Grace = cmp.Or(s[op.GraceFlag], tuning.Grace)
	tuning.NotReadySeconds = cmp.Or(s[op.NotReadyFlag], tuning.NotReadySeconds)
	tuning.UnreachableSeconds = cmp.Or(s[op.UnreachableFlag], tuning.UnreachableSeconds)
}
