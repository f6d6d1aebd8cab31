package clusterapi

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/provider/controller"
)

// These have only the fields of cluster.x-k8s.io/v1beta2 that we use.

const (
	pausedAnnotation = "cluster.x-k8s.io/paused"
	minAnnotation    = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	maxAnnotation    = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
	// topologyLabel holds a MachineDeployment's name in its Cluster's topology.
	topologyLabel   = "topology.cluster.x-k8s.io/deployment-name"
	topologyManager = "capi-topology"
	onDelete        = "OnDelete"
)

type cluster struct {
	controller.Object
	Spec struct {
		Paused   bool
		Topology struct {
			// They are kept as they came, since a merge patch replaces the whole list.
			Workers struct{ MachineDeployments []json.RawMessage }
		}
	}
}

// topologyEntry is what a Cluster says of one MachineDeployment.
type topologyEntry struct {
	Name     string
	Replicas *int
	Metadata struct{ Annotations map[string]string }
}

type machineDeployment struct {
	controller.Object
	Spec struct {
		Replicas int
		Paused   bool
		Rollout  struct {
			After    metav1.Time
			Strategy struct {
				Type          string
				RollingUpdate struct{ MaxSurge, MaxUnavailable intstr.IntOrString }
			}
		}
		Template template
	}
	Status struct{ ObservedGeneration int64 }
}

type machineSet struct {
	controller.Object
	Spec struct {
		Replicas int
		Template template
	}
	Status struct{ ObservedGeneration int64 }
}

// template has the fields whose change makes Cluster API replace a Machine.
type template struct {
	Spec struct {
		Version, FailureDomain string
		InfrastructureRef      reference
		Bootstrap              struct {
			ConfigRef      reference
			DataSecretName string
		}
	}
}

type reference struct{ Kind, Name string }

func (t template) String() string {
	spec := t.Spec
	parts := []string{spec.InfrastructureRef.Name, cmp.Or(spec.Bootstrap.ConfigRef.Name, spec.Bootstrap.DataSecretName), spec.Version, spec.FailureDomain}
	return strings.Join(slices.Compact(slices.DeleteFunc(parts, func(part string) bool { return part == "" })), ", ")
}

type machine struct {
	controller.Object
	Spec   struct{ ProviderID, FailureDomain string }
	Status struct {
		Phase         string
		FailureDomain string
		NodeRef       struct{ Name string }
	}
}

// removal returns what our hook on the Machine says, if it has one that can be read.
func (m *machine) removal() (removal state.Removal, held bool) {
	removal, err := state.Decode[state.Removal]([]byte(m.Annotations[state.RemovalHook]))
	return removal, err == nil
}

func (m *machine) held() bool {
	_, held := m.removal()
	return held
}

func (m *machine) shrinks() bool {
	removal, _ := m.removal()
	return removal.Replicas != nil
}

func (m *machine) leaving() bool { return m.Deleting() || m.held() }
