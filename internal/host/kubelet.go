package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	kubelet                          = "kubelet"
	updateKey, reportKey, leaseKey   = "nodeStatusUpdateFrequency", "nodeStatusReportFrequency", "nodeLeaseDurationSeconds"
	usualLeaseSeconds, secondsToBoot = 40, 15
)

// unknownKubelet is what runs when the file has changed since the kubelet read it. It differs from every goal.
var unknownKubelet = state.KubeletTuning{UpdateFrequency: "1ns"}

// kubeletConfig is the timings in a kubelet's configuration.
type kubeletConfig struct {
	values   settings
	lines    map[string][]int
	kindLine int
}

// parseKubeletConfig reads lines of a number, a key and its value.
func parseKubeletConfig(outline []string) (kubeletConfig, error) {
	config := kubeletConfig{values: settings{}, lines: map[string][]int{}}
	for _, numbered := range outline {
		digits, line, _ := strings.Cut(numbered, " ")
		number, err := strconv.Atoi(digits)
		err = errors.Join(err, yaml.Unmarshal([]byte(line), &config.values))
		if err != nil {
			return config, fmt.Errorf("line %s is not as kubeadm writes it: %w", digits, err)
		}
		if key, _, _ := strings.Cut(line, ":"); key == "kind" {
			config.kindLine = number
		} else {
			config.lines[key] = append(config.lines[key], number)
		}
	}
	if config.kindLine == 0 && len(outline) > 0 {
		return config, errors.New("it has no line for its kind")
	}
	return config, nil
}

func parseKubeletFile(found answer) (kubeletConfig, error) {
	config, err := parseKubeletConfig(found.about("written", kubelet))
	if err == nil && config.kindLine == 0 {
		err = errors.New("it is not block-style YAML, as kubeadm writes it")
	}
	return config, err
}

// under returns the timings, with those that override the file on top.
func (c kubeletConfig) under(overrides settings) state.KubeletTuning {
	value := func(key string) string { return cmp.Or(overrides[key], c.values[key]) }
	return state.KubeletTuning{UpdateFrequency: value(updateKey), ReportFrequency: value(reportKey), LeaseSeconds: value(leaseKey)}
}

func parseKubeletTuning(found answer) (tuning world.HostTuning, err error) {
	file, fileErr := parseKubeletFile(found)
	dropIns, dropInErr := parseKubeletConfig(found["drop-in"])
	loaded, loadedErr := parseKubeletConfig(found["loaded"])
	checked, checkedErr := parseKubeletConfig(found.about("checked", kubelet))
	if err := errors.Join(fileErr, dropInErr, loadedErr, checkedErr); err != nil {
		return tuning, err
	}
	overrides := dropIns.values
	if len(dropIns.lines) > 0 {
		tuning.Pinned = "--config-dir"
	}
	if frequency := found.one("status-flag"); frequency != "" {
		tuning.Pinned, overrides[updateKey] = "--node-status-update-frequency", frequency
	}
	written := file.under(overrides)
	running := written
	switch {
	case found.has("loaded"):
		running = loaded.under(overrides)
	case found.has("outdated"):
		running = unknownKubelet
	}
	// New timings count only once their edit has passed its check.
	if checked.kindLine > 0 && running == written {
		running = checked.under(overrides)
	}
	tuning.Written.Kubelet, tuning.Running.Kubelet = written, running
	return tuning, nil
}

func (c kubeletConfig) with(tuning state.KubeletTuning) (changes patch) {
	wanted := settings{updateKey: tuning.UpdateFrequency, reportKey: tuning.ReportFrequency, leaseKey: tuning.LeaseSeconds}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		switch value := wanted[key]; value {
		case c.values[key]:
		case "":
			changes.set(c.lines[key], c.kindLine, "")
		default:
			changes.set(c.lines[key], c.kindLine, key+": "+value)
		}
	}
	return changes
}

func (h *Hosts) kubeletEdit(ctx context.Context, o op.SetKubelet) (edit, error) {
	_, updateErr := time.ParseDuration(cmp.Or(o.Tuning.UpdateFrequency, "0s"))
	_, reportErr := time.ParseDuration(cmp.Or(o.Tuning.ReportFrequency, "0s"))
	lease, leaseErr := strconv.Atoi(cmp.Or(o.Tuning.LeaseSeconds, "0"))
	if err := cmp.Or(updateErr, reportErr, leaseErr); err != nil {
		return edit{}, fmt.Errorf("checking the kubelet's timings: %w", err)
	}
	found, err := h.lookAtTuning(ctx, o.Host, func(s *script) {
		s.call("read_kubelet")
		s.call("read_kubeconfigs", world.KubeletConf)
	})
	if err != nil {
		return edit{}, err
	}
	file, digest := fileOf(found, kubelet)
	config, err := parseKubeletFile(found)
	if err != nil {
		return edit{}, fmt.Errorf("reading %s: %w", file, err)
	}
	login, err := parseKubeconfig(found.about("line", world.KubeletConf))
	if err != nil {
		return edit{}, fmt.Errorf("reading %s: %w", world.KubeletConf, err)
	}
	changes, server := config.with(o.Tuning), "https://"+login.server.String()
	// The check may miss the first renewal, and there are four in a Lease.
	limit := secondsToBoot + max(lease, usualLeaseSeconds)/4
	return edit{kind: kubelet, files: tuningEditFiles, steps: func(s *script) {
		s.set("server", server)
		s.call("expect_kubeconfig", world.KubeletConf, found.about("kubeconfig", world.KubeletConf)[0])
		login.try(s, world.KubeletConf, server)
		s.call("set_kubelet", file, digest, changes.String(), url.PathEscape(o.Host.Name), strconv.Itoa(limit))
	}}, nil
}
