package kube

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

const revisionPrefix = "config-"

// openShiftPart is what is kept of one object. Each kind has its own few fields.
type openShiftPart struct {
	err     error
	profile spec.Profile

	operator  world.OpenShiftOperator
	revisions []int32

	pool *world.MachineConfigPool
	// reached names the pool's MachineConfig, unless it is on its way to another.
	reached string

	// tuning is that of a revision or a MachineConfig, and is nil if it cannot be read.
	tuning *state.Tuning
}

type openShiftCondition struct {
	Type    string                 `json:"type"`
	Status  metav1.ConditionStatus `json:"status"`
	Reason  string                 `json:"reason"`
	Message string                 `json:"message"`
}

func (c openShiftCondition) is(kind string) bool {
	return c.Type == kind && c.Status == metav1.ConditionTrue
}

func (c openShiftCondition) String() string {
	return strings.TrimSuffix(cmp.Or(c.Reason, c.Type)+": "+c.Message, ": ")
}

func trimNodeConfig(object *unstructured.Unstructured) openShiftPart {
	profile, _, err := unstructured.NestedString(object.Object, "spec", "workerLatencyProfile")
	return openShiftPart{profile: spec.Profile(profile), err: err}
}

// operandConfig is the configuration of either component.
type operandConfig struct {
	ControllerManager map[string][]string `json:"extendedArguments"`
	APIServer         map[string][]string `json:"apiServerArguments"`
}

func (c operandConfig) tuning() state.Tuning {
	return state.Tuning{
		Grace: cmp.Or(c.ControllerManager[op.GraceFlag]...), NotReadySeconds: cmp.Or(c.APIServer[op.NotReadyFlag]...),
		UnreachableSeconds: cmp.Or(c.APIServer[op.UnreachableFlag]...),
	}
}

type operatorResource struct {
	Spec struct {
		Observed operandConfig `json:"observedConfig"`
	} `json:"spec"`
	Status struct {
		Conditions []openShiftCondition `json:"conditions"`
		Latest     int32                `json:"latestAvailableRevision"`
		Nodes      []struct {
			Current int32 `json:"currentRevision"`
			Target  int32 `json:"targetRevision"`
		} `json:"nodeStatuses"`
	} `json:"status"`
}

func trimOperator(object *unstructured.Unstructured) openShiftPart {
	resource, err := typed[operatorResource](object)
	part := openShiftPart{err: err, revisions: []int32{resource.Status.Latest}}
	operator := &part.operator
	operator.Values = []state.Tuning{resource.Spec.Observed.tuning()}
	for _, node := range resource.Status.Nodes {
		part.revisions = append(part.revisions, node.Current, cmp.Or(node.Target, node.Current))
	}
	for _, condition := range resource.Status.Conditions {
		switch {
		case condition.Reason == "ProfileUpdateProhibited":
			operator.Problem, operator.Prohibited = condition.String(), true
		case condition.is("WorkerLatencyProfileDegraded"):
			operator.Problem = cmp.Or(operator.Problem, condition.String())
		case condition.is("WorkerLatencyProfileComplete"):
			operator.Complete = true
		}
	}
	return part
}

func trimRevision(m *corev1.ConfigMap) openShiftPart {
	var config operandConfig
	text, exists := m.Data["config.yaml"]
	if !exists || !strings.HasPrefix(m.Name, revisionPrefix) || yaml.Unmarshal([]byte(text), &config) != nil {
		return openShiftPart{}
	}
	return openShiftPart{tuning: new(config.tuning())}
}

type machinePoolResource struct {
	Spec struct {
		Paused        bool                   `json:"paused"`
		Configuration corev1.ObjectReference `json:"configuration"`
	} `json:"spec"`
	Status struct {
		Configuration corev1.ObjectReference `json:"configuration"`
		Machines      int                    `json:"machineCount"`
		Updated       int                    `json:"updatedMachineCount"`
		Conditions    []openShiftCondition   `json:"conditions"`
	} `json:"status"`
}

func trimMachinePool(object *unstructured.Unstructured) openShiftPart {
	resource, err := typed[machinePoolResource](object)
	status := resource.Status
	part := openShiftPart{err: err, pool: &world.MachineConfigPool{Name: object.GetName(), Machines: status.Machines, Updated: status.Updated, Paused: resource.Spec.Paused}}
	if status.Configuration.Name == resource.Spec.Configuration.Name {
		part.reached = status.Configuration.Name
	}
	for _, condition := range status.Conditions {
		// The condition that sums the others up often has no message.
		if condition.is("NodeDegraded") || condition.is("RenderDegraded") || (condition.is("Degraded") && part.pool.Problem == "") {
			part.pool.Problem = condition.String()
		}
	}
	return part
}

// ignitionContents is a file as a data URL.
type ignitionContents struct {
	Source      string `json:"source"`
	Compression string `json:"compression"`
}

type machineConfigResource struct {
	Spec struct {
		Config struct {
			Storage struct {
				Files []struct {
					Path     string           `json:"path"`
					Contents ignitionContents `json:"contents"`
				} `json:"files"`
			} `json:"storage"`
		} `json:"config"`
	} `json:"spec"`
}

// trimMachineConfig reports no error, since most MachineConfigs are of no concern. One that is leaves its pool unconfirmed.
func trimMachineConfig(object *unstructured.Unstructured) (part openShiftPart) {
	resource, _ := typed[machineConfigResource](object)
	for _, file := range resource.Spec.Config.Storage.Files {
		if file.Path != "/etc/kubernetes/kubelet.conf" {
			continue
		}
		var kubelet struct {
			UpdateFrequency string `json:"nodeStatusUpdateFrequency"`
		}
		if text, err := file.Contents.decode(); err == nil && yaml.Unmarshal(text, &kubelet) == nil {
			part.tuning = &state.Tuning{Kubelet: state.KubeletTuning{UpdateFrequency: kubelet.UpdateFrequency}}
		}
	}
	return part
}

func (c ignitionContents) decode() ([]byte, error) {
	header, escaped, _ := strings.Cut(c.Source, ",")
	text, err := url.PathUnescape(escaped)
	data := []byte(text)
	if err == nil && strings.HasSuffix(header, ";base64") {
		data, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil || c.Compression != "gzip" {
		return data, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unzipped)
}
