package kube

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// specEdit changes the spec of a copy of an object, or says why it must not.
type specEdit func(*unstructured.Unstructured) error

// editForNight changes an object's spec, and leaves it with that Original or with none. The mark is there from
// the first write to the last, and no field stays ours, or the owner's next server-side apply would conflict.
func editForNight(ctx context.Context, resource dynamic.ResourceInterface, name string, original *state.Original, edit specEdit) (*unstructured.Unstructured, error) {
	if _, err := update(ctx, resource, name, func(object *unstructured.Unstructured) error {
		if original != nil {
			object.SetAnnotations(op.MapEdit{state.OriginalAnnotation: new(string(state.Encode(*original)))}.Apply(object.GetAnnotations()))
		}
		return edit(object)
	}); err != nil {
		return nil, err
	}
	object, err := update(ctx, resource, name, func(object *unstructured.Unstructured) error {
		if original == nil {
			unstructured.RemoveNestedField(object.Object, "metadata", "annotations", state.OriginalAnnotation)
		}
		others := slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
		object.SetManagedFields(others)
		return nil
	})
	if err != nil {
		// The class of the cause would say that nothing was written.
		return nil, fmt.Errorf("giving its fields back: %s", err.Error())
	}
	return object, nil
}

// update sends only the difference, and starts again if the object, even its status, has changed meanwhile.
func update(ctx context.Context, resource dynamic.ResourceInterface, name string, edit specEdit) (object *unstructured.Unstructured, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err = resource.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return unwritten(err)
		}
		edited := object.DeepCopy()
		if err := edit(edited); err != nil || reflect.DeepEqual(edited, object) {
			return err
		}
		// Without a version before, the difference has one, which makes it a precondition.
		object.SetResourceVersion("")
		before, beforeErr := object.MarshalJSON()
		after, afterErr := edited.MarshalJSON()
		patch, patchErr := jsonpatch.CreateMergePatch(before, after)
		if err := errors.Join(beforeErr, afterErr, patchErr); err != nil {
			return op.Reject(err)
		}
		object, err = resource.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		return classify(err)
	})
	return object, err
}

func (c *Cluster) editWorkload(ctx context.Context, ref state.ObjectRef, original *state.Original, edit specEdit) error {
	resource := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupVersion().WithResource(strings.ToLower(ref.Kind) + "s")
	object, err := editForNight(ctx, c.dynamic.Resource(resource).Namespace(ref.Namespace), ref.Name, original, edit)
	switch {
	case err != nil:
		return err
	case ref.Kind == "Deployment":
		return note[appsv1.Deployment](c, object, trimDeployment)
	case ref.Kind == "StatefulSet":
		return note[appsv1.StatefulSet](c, object, trimStatefulSet)
	}
	return note[batchv1.CronJob](c, object, trimCronJob)
}

// note puts the reply to a write into the facts.
func note[T any](c *Cluster, reply *unstructured.Unstructured, trim func(*T) *versionedWorkload) error {
	written, err := typed[T](reply)
	if err == nil {
		c.facts.wroteWorkload(trim(&written))
	}
	return err
}

func (c *Cluster) scale(ctx context.Context, o op.Scale) error {
	return c.editWorkload(ctx, o.Ref, o.Original, func(object *unstructured.Unstructured) error {
		switch {
		case string(object.GetUID()) != o.UID || object.GetGeneration() != o.Generation:
			return op.Stale("%s has changed", o.Ref)
		case o.Ref.Kind == "CronJob":
			return unstructured.SetNestedField(object.Object, o.Replicas == 0, "spec", "suspend")
		}
		return unstructured.SetNestedField(object.Object, int64(o.Replicas), "spec", "replicas")
	})
}

func (c *Cluster) setToleration(ctx context.Context, o op.SetToleration) error {
	path := []string{"spec", "template", "spec", "tolerations"}
	ours := map[string]any{"key": o.Taint.Key, "operator": string(corev1.TolerationOpExists), "effect": o.Taint.Effect}
	return c.editWorkload(ctx, o.Ref, o.Original, func(object *unstructured.Unstructured) error {
		tolerations, _, err := unstructured.NestedSlice(object.Object, path...)
		switch at := slices.IndexFunc(tolerations, func(each any) bool { return reflect.DeepEqual(each, ours) }); {
		case err != nil || o.Present == (at >= 0):
			return err
		case o.Present:
			return unstructured.SetNestedSlice(object.Object, append(tolerations, ours), path...)
		default:
			return unstructured.SetNestedSlice(object.Object, slices.Delete(tolerations, at, at+1), path...)
		}
	})
}

func (c *Cluster) setLimits(ctx context.Context, o op.SetLimits) error {
	resource, _, err := c.resourceOf(o.Ref)
	if err != nil {
		return err
	}
	_, err = editForNight(ctx, resource, o.Ref.Name, o.Original, func(object *unstructured.Unstructured) error {
		if o.JSON == "" {
			unstructured.RemoveNestedField(object.Object, "spec", "limits")
			return nil
		}
		var limits map[string]any
		if err := utiljson.Unmarshal([]byte(o.JSON), &limits); err != nil {
			return op.Reject(err)
		}
		return unstructured.SetNestedMap(object.Object, limits, "spec", "limits")
	})
	if err == nil {
		c.awaitShown(ctx, func(extras world.Extras) bool { return reflect.DeepEqual(extras.Objects[o.Ref].Original, o.Original) })
	}
	return err
}
