package neighbour

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/invariant/live"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

const karpenterVersion = "karpenter.sh/v1"

// Karpenter is its controller with the kwok provider, which makes Nodes that have no instance behind them.
type Karpenter struct {
	*guest
	machines machines
	// own holds the NodeClaims that it was seen to make by itself.
	own map[string]bool
}

// StartKarpenter runs it, with a node class named default.
func StartKarpenter(ctx context.Context, box *sandbox.Sandbox) (*Karpenter, error) {
	g, err := newGuest(ctx, box, tools.Karpenter)
	if err != nil {
		return nil, err
	}
	free, err := addresses(2)
	if err == nil {
		err = g.install(ctx, "*crds/*.yaml", storedVersionOnly)
	}
	if err == nil {
		err = box.Apply(ctx, "{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: default}}")
	}
	if err != nil {
		return nil, err
	}
	flags := []string{"--disable-leader-election", "--metrics-port=" + portOf(free[0]), "--health-probe-port=" + portOf(free[1]), "--feature-gates=StaticCapacity=true"}
	return &Karpenter{guest: g, own: map[string]bool{}}, box.Run(ctx, tools.Karpenter, flags, nil, healthy(free[1]))
}

// Pool is a NodePool of two-core machines.
type Pool struct {
	Name string
	// Image is the label sandbox.ImageLabel of its nodes, so that a new one drifts them.
	Image string
	// Replicas makes it static.
	Replicas int
	// HandsOver leaves drift and expiry to nodetide.
	HandsOver bool
	// Budget is how many nodes it may disrupt at once; 1 by default.
	Budget int
}

// Apply makes the pool, or changes it.
func (k *Karpenter) Apply(ctx context.Context, pool Pool) error {
	size, budgets, expiry := "limits: {cpu: 100}", fmt.Sprintf(`{nodes: "%d"}`, max(1, pool.Budget)), "720h"
	if pool.Replicas > 0 {
		size = fmt.Sprint("replicas: ", pool.Replicas)
	}
	if pool.HandsOver {
		budgets, expiry = budgets+`, {nodes: "0", reasons: [Drifted]}`, "Never"
	}
	return k.box.Apply(ctx, fmt.Sprintf(`apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %s}
spec:
  %s
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 0s, budgets: [%s]}
  template:
    metadata: {labels: {%s: %s}}
    spec:
      expireAfter: %s
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [s-2x-amd64-linux]}]
`, pool.Name, size, budgets, sandbox.ImageLabel, pool.Image, expiry))
}

// Truth is a live.Reading. Every NodeClaim that ends is put down to nodetide, and each that Karpenter makes to Karpenter.
func (k *Karpenter) Truth(ctx context.Context) (reading live.Groups, err error) {
	pools, err := k.list(ctx, karpenterVersion, "nodepools")
	claims, claimsErr := k.list(ctx, karpenterVersion, "nodeclaims")
	if err := errors.Join(err, claimsErr); err != nil {
		return reading, err
	}
	var present []invariant.Instance
	staying := map[string]int{}
	reading.By = invariant.Nodetide
	for _, claim := range claims {
		instance := invariant.Instance{ID: path.Base(text(&claim, "status", "providerID")), Group: claim.GetLabels()["karpenter.sh/nodepool"], Weight: 1}
		if claim.GetDeletionTimestamp() != nil {
			instance.End = invariant.Terminated
		} else {
			staying[instance.Group]++
		}
		if instance.ID != "." {
			present = append(present, instance)
		}
		ours := slices.ContainsFunc(claim.GetManagedFields(), func(fields metav1.ManagedFieldsEntry) bool { return fields.Manager == "nodetide" })
		static := slices.ContainsFunc(pools, func(pool unstructured.Unstructured) bool {
			_, static := number(&pool, "spec", "replicas")
			return static && pool.GetName() == instance.Group
		})
		if !ours && !static && !k.own[claim.GetName()] {
			k.own[claim.GetName()], reading.By = true, invariant.Others
		}
	}
	for _, pool := range pools {
		group := invariant.Group{Name: pool.GetName(), Max: invariant.Unlimited, Desired: staying[pool.GetName()], OnDemand: true}
		if replicas, static := number(&pool, "spec", "replicas"); static {
			group.Desired, group.OnDemand = replicas, false
		} else if text(&pool, "spec", "limits", "cpu") == "0" {
			group.Max = group.Desired
		}
		reading.Groups = append(reading.Groups, group)
	}
	reading.Instances = k.machines.update(present)
	return reading, nil
}
