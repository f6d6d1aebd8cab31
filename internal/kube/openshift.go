package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

const (
	machineConfigAPI  = "machineconfiguration.openshift.io/v1"
	machineConfigKind = "MachineConfig"
)

var nodeConfig = state.ObjectRef{APIVersion: "config.openshift.io/v1", Kind: "Node", Name: "cluster"}

// operand is a component that an operator runs, in revisions that it keeps in a namespace.
type operand struct{ kind, namespace string }

var (
	controllerManagerOperand = operand{"KubeControllerManager", "openshift-kube-controller-manager"}
	apiServerOperand         = operand{"KubeAPIServer", "openshift-kube-apiserver"}
)

func (c *Cluster) watchOpenShift(ctx context.Context, w *watcher, into map[string]openShiftPart) error {
	if err := watchKind(ctx, c, w, nodeConfig, into, trimNodeConfig); err != nil {
		return err
	}
	err := errors.Join(
		watchKind(ctx, c, w, state.ObjectRef{APIVersion: machineConfigAPI, Kind: "MachineConfigPool"}, into, trimMachinePool),
		watchKind(ctx, c, w, state.ObjectRef{APIVersion: machineConfigAPI, Kind: machineConfigKind}, into, trimMachineConfig),
	)
	put, drop := keyed(c.facts, into)
	for _, o := range []operand{controllerManagerOperand, apiServerOperand} {
		err = errors.Join(err,
			watchKind(ctx, c, w, state.ObjectRef{APIVersion: "operator.openshift.io/v1", Kind: o.kind, Name: nodeConfig.Name}, into, trimOperator),
			start(ctx, w, feed[*corev1.ConfigMap, openShiftPart]{
				resource: "configmaps", client: c.api.CoreV1().RESTClient(), example: &corev1.ConfigMap{}, namespace: o.namespace,
				trim: trimRevision, drop: drop, put: func(key string, part openShiftPart) bool { return part.tuning != nil && put(key, part) },
			}))
	}
	if errors.Is(err, errNoSuchKind) {
		// Not wrapped: a cluster that has the Node configuration and lacks the rest is unreadable, not unconfigurable.
		return errors.New(err.Error())
	}
	return err
}

func joinOpenShift(watch *optional[openShiftPart]) world.OpenShift {
	parts := watch.facts
	config, exists := parts[kindKey(nodeConfig.Kind, nodeConfig.Name)]
	joined := world.OpenShift{
		Read: watch.read, Configurable: exists, Profile: config.profile,
		ControllerManager: controllerManagerOperand.join(parts), APIServer: apiServerOperand.join(parts),
	}
	for _, key := range slices.Sorted(maps.Keys(parts)) {
		part := parts[key]
		if part.err != nil {
			joined.Read = world.Failed(part.err)
		}
		if part.pool != nil {
			pool := *part.pool
			if rendered := parts[kindKey(machineConfigKind, part.reached)].tuning; rendered != nil {
				pool.Kubelet = &rendered.Kubelet
			}
			joined.Pools = append(joined.Pools, pool)
		}
	}
	return joined
}

func (o operand) join(parts map[string]openShiftPart) world.OpenShiftOperator {
	part := parts[kindKey(o.kind, nodeConfig.Name)]
	operator := part.operator
	operator.Values = slices.Clone(operator.Values)
	for _, number := range part.revisions {
		if tuning := parts[fmt.Sprintf("%s/%s%d", o.namespace, revisionPrefix, number)].tuning; tuning != nil {
			operator.Values = append(operator.Values, *tuning)
		} else {
			operator.Partial = true
		}
	}
	return operator
}

// profilePatch is a JSON merge patch, in which null removes the profile.
type profilePatch struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Profile *spec.Profile `json:"workerLatencyProfile"`
	} `json:"spec"`
}

func (c *Cluster) setWorkerLatencyProfile(ctx context.Context, o op.SetWorkerLatencyProfile) error {
	resource, _, err := c.resourceOf(nodeConfig)
	if err != nil {
		return err
	}
	object, err := resource.Get(ctx, nodeConfig.Name, metav1.GetOptions{})
	if err != nil {
		return unwritten(err)
	}
	if trimNodeConfig(object).profile != o.From {
		return op.Stale("the workerLatencyProfile of %s has changed", o.Target())
	}
	var patch profilePatch
	patch.Metadata.ResourceVersion = object.GetResourceVersion()
	if o.To != "" {
		patch.Spec.Profile = &o.To
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return op.Reject(err)
	}
	if _, err := resource.Patch(ctx, nodeConfig.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
		return classify(err)
	}
	c.awaitShown(ctx, func(x world.Extras) bool { return x.OpenShift.Profile == o.To })
	return nil
}
