package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// Do carries out one op. Its error is classified for op.Classify.
func (c *Cluster) Do(ctx context.Context, o op.ClusterOp) error {
	switch o := o.(type) {
	case op.PatchNode:
		return c.patchNode(ctx, o)
	case op.DeleteNode:
		return classify(ignoreGone(c.api.CoreV1().Nodes().Delete(ctx, o.Name, onlyUID(o.UID))))
	case op.Evict:
		return c.removePod(o.Node, o.Pod, o.UID, func() error { return c.evict(ctx, o) })
	case op.SignalEviction:
		return c.signalEviction(ctx, o)
	case op.SetReleased:
		return c.setReleased(ctx, o)
	case op.DeletePod:
		return c.removePod(o.Node, o.Pod, o.UID, func() error {
			return c.api.CoreV1().Pods(o.Pod.Namespace).Delete(ctx, o.Pod.Name, onlyUID(o.UID))
		})
	case op.SetPodTolerations:
		return c.setPodTolerations(ctx, o)
	case op.SetTolerationPolicy:
		return c.setTolerationPolicy(ctx, o.To)
	case op.DeleteTolerationPolicy:
		return c.deleteTolerationPolicy(ctx)
	case op.SetWorkerLatencyProfile:
		return c.setWorkerLatencyProfile(ctx, o)
	case op.CreateObject:
		return c.createObject(ctx, o)
	case op.StartJob:
		return c.startJob(ctx, o)
	case op.DeleteObject:
		return c.deleteObject(ctx, o)
	case op.KeepOutput:
		_, err := c.KeepOutput(ctx, []byte(o.Of+" ended with:\n"+o.Text))
		return classify(err)
	case op.Scale:
		return c.scale(ctx, o)
	case op.SetToleration:
		return c.setToleration(ctx, o)
	case op.SetLimits:
		return c.setLimits(ctx, o)
	case awsop.MapRole:
		return c.mapRole(ctx, o)
	case op.SetCertSANs:
		return c.setCertSANs(ctx, o)
	case op.SetEndpoint:
		return c.setEndpoint(ctx, o.Server)
	case op.SetExtraArgs:
		return c.setExtraArgs(ctx, o)
	case op.SetKubeletConfig:
		return c.setKubeletConfig(ctx, o.Tuning)
	case op.SetDiscovery:
		return c.setDiscovery(ctx, o.Server)
	case op.PointClient:
		return c.pointClient(ctx, o)
	case op.Restart:
		return c.restart(ctx, o)
	case op.Reconnect:
		return c.reconnect(ctx, o.Server)
	case op.ConfirmDrained:
		return c.confirmDrained(ctx, o)
	case op.ConfirmUnready:
		return c.confirmUnready(ctx, o)
	}
	return op.Reject(fmt.Errorf("the Kubernetes adapter cannot %s", o))
}

func onlyUID(uid string) metav1.DeleteOptions {
	return metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(uid)}
}

// nodePatch is a JSON merge patch. Its resourceVersion makes the server refuse it once the node has changed.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string     `json:"resourceVersion"`
		Labels          op.MapEdit `json:"labels,omitempty"`
		Annotations     op.MapEdit `json:"annotations,omitempty"`
		Finalizers      *[]string  `json:"finalizers,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable *bool           `json:"unschedulable,omitempty"`
		Taints        *[]corev1.Taint `json:"taints,omitempty"`
	} `json:"spec"`
}

func (c *Cluster) patchNode(ctx context.Context, o op.PatchNode) error {
	nodes := c.api.CoreV1().Nodes()
	var patch nodePatch
	patch.Metadata.ResourceVersion = o.Version
	patch.Metadata.Labels, patch.Metadata.Annotations = o.Labels, o.Annotations
	patch.Spec.Unschedulable = o.Cordoned

	// A merge patch replaces lists whole, so their other entries must be sent back exactly.
	if len(o.AddTaints)+len(o.RemoveTaints)+len(o.AddFinalizers)+len(o.RemoveFinalizers) > 0 {
		node, err := nodes.Get(ctx, o.Name, metav1.GetOptions{})
		if err != nil {
			return classify(err)
		}
		taints := slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(o.RemoveTaints, t.Key) })
		for _, taint := range o.AddTaints {
			taints = append(taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: corev1.TaintEffect(taint.Effect)})
		}
		finalizers := o.Finalizers(node.Finalizers)
		patch.Spec.Taints, patch.Metadata.Finalizers = &taints, &finalizers
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return op.Reject(err)
	}
	patched, err := nodes.Patch(ctx, o.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return classify(err)
	}
	c.facts.wroteNode(trimNode(patched))
	return nil
}

func (c *Cluster) removePod(node string, pod world.PodRef, uid string, remove func() error) error {
	done := c.facts.removal(node, pod, uid)
	if err := remove(); err != nil {
		return classify(ignoreGone(err))
	}
	// The watch brings the pod's true grace period in a moment; until then, assume a long one.
	done(time.Now().Add(time.Hour))
	return nil
}

func (c *Cluster) evict(ctx context.Context, o op.Evict) error {
	options := onlyUID(o.UID)
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: o.Pod.Namespace, Name: o.Pod.Name},
		DeleteOptions: &options,
	}
	// Left alone, the client would sleep through the server's Retry-After; the budget's watch knows better when to retry.
	err := c.api.CoreV1().RESTClient().Post().Namespace(o.Pod.Namespace).Resource("pods").Name(o.Pod.Name).
		SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
	if apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
		return op.Stale("%v", err)
	}
	return err
}

// signalEviction takes any answer of the server's for one, since an operator's webhook refuses in a way of its own.
func (c *Cluster) signalEviction(ctx context.Context, o op.SignalEviction) error {
	err := c.Do(ctx, o.Evict)
	var answer apierrors.APIStatus
	if op.Classify(err) == op.Outdated || errors.As(err, &answer) {
		return nil
	}
	return err
}

func (c *Cluster) confirmDrained(ctx context.Context, o op.ConfirmDrained) error {
	node, err := c.api.CoreV1().Nodes().Get(ctx, o.Node, metav1.GetOptions{})
	if ignoreGone(err) != nil {
		return unwritten(err)
	}
	if err == nil && !node.Spec.Unschedulable {
		return op.Stale("node %s is no longer cordoned", o.Node)
	}
	pods, err := c.api.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + o.Node})
	if err != nil {
		return unwritten(err)
	}
	for i := range pods.Items {
		if pod := trimPod(&pods.Items[i]); pod.Workload() && !pod.Terminating() && !slices.Contains(o.Except, pod.UID) {
			return op.Stale("pod %s is still on node %s", pod.PodRef, o.Node)
		}
	}
	return nil
}

func (c *Cluster) confirmUnready(ctx context.Context, o op.ConfirmUnready) error {
	node, err := c.api.CoreV1().Nodes().Get(ctx, o.Node, metav1.GetOptions{})
	if err != nil {
		return unwritten(ignoreGone(err))
	}
	if trimNode(node).Ready {
		return op.Stale("node %s is Ready", o.Node)
	}
	return nil
}

// unwritten classifies the failure of a read, which cannot have left anything in doubt.
func unwritten(err error) error {
	err = classify(err)
	if err != nil && op.Classify(err) == op.Unknown {
		return op.Defer(err)
	}
	return err
}
