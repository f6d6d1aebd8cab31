package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/jsonpath"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

var errNoSuchKind = errors.New("install its CustomResourceDefinition")

// resourceOf finds where objects of a kind live. One that needs a namespace and names none is in default.
func (c *Client) resourceOf(ref state.ObjectRef) (resource dynamic.ResourceInterface, namespace string, err error) {
	version, err := schema.ParseGroupVersion(ref.APIVersion)
	if err != nil {
		return nil, "", op.Reject(err)
	}
	served, err := c.api.Discovery().ServerResourcesForGroupVersion(ref.APIVersion)
	if ignoreGone(err) != nil {
		return nil, "", unwritten(fmt.Errorf("looking up kind %s: %w", ref.Kind, err))
	}
	if err == nil {
		for _, r := range served.APIResources {
			if r.Kind == ref.Kind && !strings.Contains(r.Name, "/") {
				if r.Namespaced {
					namespace = cmp.Or(ref.Namespace, metav1.NamespaceDefault)
				}
				return c.dynamic.Resource(version.WithResource(r.Name)).Namespace(namespace), namespace, nil
			}
		}
	}
	return nil, "", op.Reject(fmt.Errorf("the cluster serves no %s in %s; %w", ref.Kind, ref.APIVersion, errNoSuchKind))
}

func (c *Cluster) watchObject(ctx context.Context, w *watcher, asked world.ObjectQuery, into map[string]world.Object) error {
	path := jsonpath.New("statusPath").AllowMissingKeys(true)
	if err := path.Parse("{." + strings.TrimPrefix(strings.TrimPrefix(strings.Trim(asked.StatusPath, "{}"), "$"), ".") + "}"); err != nil {
		return fmt.Errorf("reading statusPath %s: %w", asked.StatusPath, err)
	}
	return watchKind(ctx, c, w, asked.Ref, into, func(object *unstructured.Unstructured) world.Object {
		var status strings.Builder
		// A path that does not fit the object yields no status, and the attempt runs into its timeout.
		_ = path.Execute(&status, object.Object)
		_, replicated, _ := unstructured.NestedInt64(object.Object, "spec", "replicas") // Of another type, it is not that field.
		return world.Object{Exists: true, Status: status.String(), Original: state.OriginalOf(object.GetAnnotations()), Replicated: replicated}
	})
}

func (c *Cluster) createObject(ctx context.Context, o op.CreateObject) error {
	resource, namespace, err := c.resourceOf(o.Ref)
	if err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(o.JSON); err != nil {
		return op.Reject(err)
	}
	object.SetName(o.Ref.Name)
	object.SetNamespace(namespace)
	object.SetLabels(op.MapEdit{managedByLabel: new(fieldManager)}.Apply(object.GetLabels()))
	_, err = resource.Create(ctx, object, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
	switch {
	case apierrors.IsAlreadyExists(err):
		return nil
	case gone(err):
		return op.Reject(err)
	}
	return classify(err)
}

func (c *Cluster) deleteObject(ctx context.Context, o op.DeleteObject) error {
	resource, _, err := c.resourceOf(o.Ref)
	if errors.Is(err, errNoSuchKind) {
		return nil
	}
	if err != nil {
		return err
	}
	return classify(ignoreGone(resource.Delete(ctx, o.Ref.Name, metav1.DeleteOptions{})))
}
