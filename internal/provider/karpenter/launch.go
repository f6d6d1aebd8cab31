package karpenter

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/controller"
)

// nameSuffix is how much of its token's digest ends the name of a NodeClaim that we make, which is that launch's receipt.
const nameSuffix = 7

// launch creates a NodeClaim from the pool's template, as Karpenter does for a replacement. It then picks the machine.
func (g *group) launch(ctx context.Context, like *nodeClaim, zone string, requests corev1.ResourceList, token string) error {
	if like == nil {
		return op.Stale("the machine that was to be replaced is gone")
	}
	if over := g.overLimit(requests); over != "" {
		return op.Reject(errors.New(over))
	}
	claim, err := g.newClaim(like, zone, requests, token)
	if err != nil {
		return op.Reject(err)
	}
	return g.api.Create(ctx, nodeClaimsPath, claim)
}

func (g *group) newClaim(like *nodeClaim, zone string, requests corev1.ResourceList, token string) ([]byte, error) {
	const longestStem = 55
	pool, labels := g.pool, g.labelsFor(like)
	var spec struct {
		Requirements []requirement `json:"requirements"`
		Resources    struct {
			Requests corev1.ResourceList `json:"requests,omitempty"`
		} `json:"resources"`
	}
	spec.Requirements, spec.Resources.Requests = slices.Concat(g.narrowing(like, zone), g.template.Requirements), requests
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		spec.Requirements = append(spec.Requirements, exactly(key, labels[key]))
	}
	patch, _ := json.Marshal(spec) // Strings and quantities always marshal.
	merged, err := jsonpatch.MergePatch(pool.Spec.Template.Spec, patch)
	if err != nil {
		return nil, err
	}
	hashes := op.MapEdit{hashAnnotation: new(pool.Annotations[hashAnnotation]), hashVersionAnnotation: new(pool.Annotations[hashVersionAnnotation])}
	return json.Marshal(struct {
		metav1.TypeMeta
		controller.Object
		Spec json.RawMessage `json:"spec"`
	}{
		metav1.TypeMeta{APIVersion: "karpenter.sh/v1", Kind: "NodeClaim"},
		controller.Object{ObjectMeta: metav1.ObjectMeta{
			Name:   strings.TrimRight(pool.Name[:min(longestStem, len(pool.Name))], ".-") + "-" + state.Digest(token)[:nameSuffix],
			Labels: labels, Annotations: hashes.Apply(pool.Spec.Template.Metadata.Annotations),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "karpenter.sh/v1", Kind: "NodePool", Name: pool.Name, UID: pool.UID}},
		}},
		merged,
	})
}

// ofMachine matches the labels that say what a machine is, which only its launch can tell. Any other is the pool's to give.
var ofMachine = regexp.MustCompile(`^((node\.|topology\.|beta\.|failure-domain\.beta\.)?kubernetes\.io|karpenter\.[^/]+|topology\.k8s\.aws|eks\.amazonaws\.com|kubernetes\.azure\.com)/`)

// labelsFor settles each of the pool's own requirements on one value: the old machine's if that will do.
func (g *group) labelsFor(like *nodeClaim) map[string]string {
	class := g.template.NodeClassRef
	labels := op.MapEdit{poolLabel: &g.pool.Name, class.Group + "/" + strings.ToLower(class.Kind): &class.Name}.Apply(g.pool.Spec.Template.Metadata.Labels)
	for _, r := range g.template.Requirements {
		switch value, had := like.Labels[r.Key]; {
		case ofMachine.MatchString(r.Key) || labels[r.Key] != "":
		case had && g.allows(r.Key, value):
			labels[r.Key] = value
		case r.Operator == "In":
			labels[r.Key] = r.Values[0]
		case r.Operator == "Exists":
			labels[r.Key] = "true"
		}
	}
	return labels
}

// allows reports whether the pool may be held to one value of a label.
func (g *group) allows(key, value string) bool {
	fixed, labelled := g.pool.Spec.Template.Metadata.Labels[key]
	return value != "" && (!labelled || fixed == value) && !slices.ContainsFunc(g.template.Requirements, func(r requirement) bool {
		return r.Key == key && (r.MinValues > 1 || !r.admits(map[string]string{key: value}))
	})
}

// narrowing keeps a new machine to what the old one's pods are known to run on, as far as the pool still allows that.
func (g *group) narrowing(like *nodeClaim, zone string) (narrower []requirement) {
	outgrown := slices.ContainsFunc(g.template.Requirements, func(r requirement) bool {
		return ofMachine.MatchString(r.Key) && r.Key != corev1.LabelTopologyZone && r.Key != capacityTypeLabel && !r.admits(like.Labels)
	})
	// These are the types that Karpenter found fit when it launched the old one.
	types := slices.IndexFunc(like.Spec.Requirements, func(r requirement) bool { return r.Key == corev1.LabelInstanceTypeStable && r.Operator == "In" })
	if types >= 0 && !outgrown {
		narrower = append(narrower, like.Spec.Requirements[types])
	}
	for _, label := range [][2]string{{corev1.LabelArchStable, like.Labels[corev1.LabelArchStable]}, {corev1.LabelOSStable, like.Labels[corev1.LabelOSStable]}, {corev1.LabelTopologyZone, zone}} {
		if g.allows(label[0], label[1]) && (!outgrown || label[0] == corev1.LabelTopologyZone) {
			narrower = append(narrower, exactly(label[0], label[1]))
		}
	}
	return narrower
}

func quantities(r world.Resources) corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(r.MilliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(r.Memory, resource.BinarySI),
		corev1.ResourcePods:   *resource.NewQuantity(r.Pods, resource.DecimalSI),
	}
	for name, amount := range r.Other {
		list[corev1.ResourceName(name)] = *resource.NewQuantity(amount, resource.DecimalSI)
	}
	return list
}
