package karpenter

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/provider/controller"
)

// These have only the fields of karpenter.sh/v1 that we use.

const (
	nodePoolsPath  = "/apis/karpenter.sh/v1/nodepools"
	nodeClaimsPath = "/apis/karpenter.sh/v1/nodeclaims"

	poolLabel             = "karpenter.sh/nodepool"
	capacityTypeLabel     = "karpenter.sh/capacity-type"
	hashAnnotation        = "karpenter.sh/nodepool-hash"
	hashVersionAnnotation = "karpenter.sh/nodepool-hash-version"
)

type nodePool struct {
	controller.Object
	Spec struct {
		// Replicas is set in a static pool.
		Replicas   *int
		Limits     map[string]resource.Quantity
		Disruption struct{ Budgets []budget }
		Template   struct {
			Metadata struct{ Labels, Annotations map[string]string }
			// Spec is kept as it came, since a NodeClaim must have all of it.
			Spec json.RawMessage
		}
	}
	Status struct {
		Resources  map[string]resource.Quantity
		Conditions []metav1.Condition
	}
}

type budget struct {
	Nodes, Schedule string
	Reasons         []string
}

type claimSpec struct {
	NodeClassRef classRef
	Requirements []requirement
	ExpireAfter  string
	Resources    struct{ Requests corev1.ResourceList }
}

type classRef struct{ Group, Kind, Name string }

type nodeClaim struct {
	controller.Object
	Spec   claimSpec
	Status struct {
		ProviderID, ImageID, NodeName string
		Conditions                    []metav1.Condition
	}
}

// nodeClass is the part of any cloud's that decides what is launched.
type nodeClass struct {
	Spec   json.RawMessage
	Status struct{ AMIs, Images []struct{ ID string } }
}

type requirement struct {
	Key       string   `json:"key"`
	Operator  string   `json:"operator"`
	Values    []string `json:"values,omitempty"`
	MinValues int      `json:"minValues,omitempty"`
}

func exactly(key, value string) requirement {
	return requirement{Key: key, Operator: "In", Values: []string{value}}
}

// admits reports whether a node with those labels meets the requirement.
func (r requirement) admits(labels map[string]string) bool {
	value, present := labels[r.Key]
	switch r.Operator {
	case "In":
		return present && slices.Contains(r.Values, value)
	case "NotIn":
		return !slices.Contains(r.Values, value)
	case "Exists":
		return present
	case "DoesNotExist":
		return !present
	}
	number, numberErr := strconv.Atoi(value)
	bound, boundErr := strconv.Atoi(strings.Join(r.Values, ""))
	if numberErr != nil || boundErr != nil {
		return false
	}
	return map[string]bool{"Gt": number > bound, "Gte": number >= bound, "Lt": number < bound, "Lte": number <= bound}[r.Operator]
}
