package clusterapi

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/provider/controller"
)

func (g *group) Do(ctx context.Context, o op.GroupOp) error {
	switch o := o.(type) {
	case op.Resize:
		return g.resize(ctx, o)
	case op.Terminate:
		return g.terminate(ctx, o)
	case op.FinishRemoval:
		if _, step := g.nextStep(); step != nil {
			return step(ctx)
		}
		return nil
	case op.MarkGroup:
		if key := g.receiptInCluster(); o.Key == state.ReceiptAnnotation && g.cluster.Annotations[key] != "" {
			return g.patchCluster(ctx, op.MapEdit{key: nil}, nil)
		}
		return g.patchDeployment(ctx, controller.Mark(o), nil)
	case op.SetProcess:
		pause := op.MapEdit{pausedAnnotation: nil}
		if o.Suspended {
			pause[pausedAnnotation] = new("")
		}
		return g.patchDeployment(ctx, pause, nil)
	}
	return controller.Unsupported(o)
}

type replicasPatch struct {
	Replicas *int `json:"replicas,omitempty"`
}

func (g *group) patchDeployment(ctx context.Context, annotations op.MapEdit, replicas *int) error {
	d := g.deployment
	return controller.Patch(ctx, g.api, path(d.Namespace, "machinedeployments", d.Name), &d.Object, annotations, replicasPatch{replicas})
}

func (g *group) resize(ctx context.Context, o op.Resize) error {
	limits := op.MapEdit{}
	if o.To.Min != o.From.Min {
		limits[minAnnotation] = new(strconv.Itoa(o.To.Min))
	}
	if o.To.Max != o.From.Max {
		limits[maxAnnotation] = new(strconv.Itoa(o.To.Max))
	}
	inUse := slices.DeleteFunc(slices.Clone(g.sets), func(set *machineSet) bool { return set.Spec.Replicas == 0 })
	switch {
	case o.To.Desired == o.From.Desired:
		return g.setSize(ctx, limits, nil, "")
	case len(g.where((*machine).held)) > 0:
		return op.Stale("MachineDeployment %s is still shrinking", g.deployment.Name)
	case o.To.Desired < o.From.Desired && (o.To.Desired < g.staying() || len(inUse) > 1):
		return op.Reject(errors.New("a lower size would have Cluster API pick a Machine to delete"))
	}
	return g.setSize(ctx, limits, &o.To.Desired, o.Token)
}

// setSize writes each value where it stays: what the Cluster's topology sets, Cluster API puts back in the MachineDeployment.
// A token's receipt goes with the replicas.
func (g *group) setSize(ctx context.Context, limits op.MapEdit, replicas *int, token string) error {
	var inTopology struct {
		replicasPatch
		Metadata struct {
			Annotations op.MapEdit `json:"annotations"`
		} `json:"metadata,omitzero"`
	}
	if len(limits) > 0 && g.topologySetsLimits() {
		inTopology.Metadata.Annotations, limits = limits, nil
	}
	var receipt op.MapEdit
	if g.entry.Replicas != nil {
		inTopology.Replicas, replicas = replicas, nil
		receipt = controller.Receipt(g.receiptInCluster(), token)
	}
	if inTopology.Replicas != nil || inTopology.Metadata.Annotations != nil {
		patch, _ := json.Marshal(inTopology) // Strings and numbers always marshal.
		if err := g.patchEntry(ctx, receipt, patch); err != nil {
			return err
		}
	}
	annotations := op.MapEdit{}
	if replicas != nil {
		annotations = controller.Receipt(state.ReceiptAnnotation, token)
	} else if len(limits) == 0 {
		return nil
	}
	maps.Copy(annotations, limits)
	return g.patchDeployment(ctx, annotations, replicas)
}

// topologySetsLimits is also true of limits that come from the ClusterClass, which the topology can override.
func (g *group) topologySetsLimits() bool {
	return g.entryAt >= 0 && (g.entry.Metadata.Annotations[maxAnnotation] != "" || slices.ContainsFunc(g.deployment.ManagedFields, func(fields metav1.ManagedFieldsEntry) bool {
		return fields.Manager == topologyManager && fields.FieldsV1 != nil && strings.Contains(fields.FieldsV1.String(), maxAnnotation)
	}))
}

func (g *group) patchEntry(ctx context.Context, annotations op.MapEdit, patch []byte) (err error) {
	entries := slices.Clone(g.cluster.Spec.Topology.Workers.MachineDeployments)
	entries[g.entryAt], err = jsonpatch.MergePatch(entries[g.entryAt], patch)
	if err != nil {
		return op.Reject(err)
	}
	list, _ := json.Marshal(entries) // Each is JSON already.
	spec := json.RawMessage(`{"topology":{"workers":{"machineDeployments":` + string(list) + `}}}`)
	return g.patchCluster(ctx, annotations, spec)
}

func (g *group) patchCluster(ctx context.Context, annotations op.MapEdit, spec any) error {
	return controller.Patch(ctx, g.api, path(g.cluster.Namespace, "clusters", g.cluster.Name), &g.cluster.Object, annotations, spec)
}
