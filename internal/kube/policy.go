package kube

import (
	"context"
	"encoding/json"
	"errors"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	policyKind  = "MutatingAdmissionPolicy"
	bindingKind = "MutatingAdmissionPolicyBinding"
	// givesAnnotation holds the values from which the policy's expressions were written.
	givesAnnotation = "nodetide.dev/tolerations"
)

// policyPart is the policy or its binding.
type policyPart struct {
	ours, intact bool
	gives        state.Tolerations
}

func labelledOurs(object metav1.Object) bool {
	return object.GetLabels()[managedByLabel] == fieldManager
}

// policyResource finds either kind in the newest version that the cluster serves.
func (c *Client) policyResource(kind string) (resource dynamic.ResourceInterface, ref state.ObjectRef, err error) {
	for _, version := range []string{"v1", "v1beta1"} {
		ref = state.ObjectRef{APIVersion: admissionv1.GroupName + "/" + version, Kind: kind, Name: world.TolerationPolicyName}
		resource, _, err = c.resourceOf(ref)
		if !errors.Is(err, errNoSuchKind) {
			break
		}
	}
	return resource, ref, err
}

func (c *Cluster) watchPolicy(ctx context.Context, w *watcher, into map[string]policyPart) error {
	_, policy, err := c.policyResource(policyKind)
	if err != nil {
		return err
	}
	binding := policy
	binding.Kind = bindingKind
	return errors.Join(watchKind(ctx, c, w, policy, into, trimPolicy), watchKind(ctx, c, w, binding, into, trimBinding))
}

func trimPolicy(object *unstructured.Unstructured) policyPart {
	part := policyPart{ours: labelledOurs(object)}
	policy, err := typed[admissionv1.MutatingAdmissionPolicy](object)
	part.intact = err == nil && json.Unmarshal([]byte(policy.Annotations[givesAnnotation]), &part.gives) == nil &&
		equality.Semantic.DeepEqual(policy.Spec, policySpec(part.gives))
	return part
}

func trimBinding(object *unstructured.Unstructured) policyPart {
	binding, err := typed[admissionv1.MutatingAdmissionPolicyBinding](object)
	return policyPart{ours: labelledOurs(object), intact: err == nil && binding.Spec == bindingSpec()}
}

func joinPolicy(watch *optional[policyPart]) world.TolerationPolicy {
	joined := world.TolerationPolicy{Read: watch.read, Served: watch.failedAt.IsZero()}
	for _, part := range watch.facts {
		joined.Ours, joined.Foreign = joined.Ours || part.ours, joined.Foreign || !part.ours
	}
	policy, binding := watch.facts[kindKey(policyKind, world.TolerationPolicyName)], watch.facts[kindKey(bindingKind, world.TolerationPolicyName)]
	if policy.intact && binding.intact && !joined.Foreign {
		joined.Gives = &policy.gives
	}
	return joined
}

func (c *Cluster) setTolerationPolicy(ctx context.Context, to state.Tolerations) error {
	gives, err := json.Marshal(to)
	if err != nil {
		return op.Reject(err)
	}
	if err := writePolicyPart(ctx, c, policyKind, policySpec(to), op.MapEdit{givesAnnotation: new(string(gives))}); err != nil {
		return err
	}
	if err := writePolicyPart(ctx, c, bindingKind, bindingSpec(), nil); err != nil {
		return err
	}
	c.awaitShown(ctx, func(x world.Extras) bool { return x.TolerationPolicy.Gives != nil && *x.TolerationPolicy.Gives == to })
	return nil
}

func writePolicyPart[S any](ctx context.Context, c *Cluster, kind string, spec S, annotations op.MapEdit) error {
	resource, ref, err := c.policyResource(kind)
	if err != nil {
		return err
	}
	object, err := resource.Get(ctx, ref.Name, metav1.GetOptions{})
	absent := gone(err)
	switch {
	case absent:
		object = &unstructured.Unstructured{}
		object.SetAPIVersion(ref.APIVersion)
		object.SetKind(kind)
		object.SetName(ref.Name)
		object.SetLabels(map[string]string{managedByLabel: fieldManager})
	case err != nil:
		return unwritten(err)
	case !labelledOurs(object):
		return op.Stale("%s is not nodetide's", ref)
	}
	object.SetAnnotations(annotations.Apply(object.GetAnnotations()))
	object.Object["spec"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return op.Reject(err)
	}
	if absent {
		_, err = resource.Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager})
	} else {
		_, err = resource.Update(ctx, object, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	return classify(err)
}

func (c *Cluster) deleteTolerationPolicy(ctx context.Context) error {
	for _, kind := range []string{bindingKind, policyKind} {
		resource, ref, err := c.policyResource(kind)
		if err != nil {
			return err
		}
		object, err := resource.Get(ctx, ref.Name, metav1.GetOptions{})
		if err == nil && labelledOurs(object) {
			err = resource.Delete(ctx, ref.Name, onlyUID(string(object.GetUID())))
		}
		if ignoreGone(err) != nil {
			return classify(err)
		}
	}
	c.awaitShown(ctx, func(x world.Extras) bool { return !x.TolerationPolicy.Ours })
	return nil
}
