package kube

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// watchKind follows the object that ref names or, without a name, all of its kind. Its facts are keyed by kindKey.
func watchKind[T any](ctx context.Context, c *Cluster, w *watcher, ref state.ObjectRef, into map[string]T, trim func(*unstructured.Unstructured) T) error {
	resource, _, err := c.resourceOf(ref)
	if err != nil {
		return err
	}
	named := func(options metav1.ListOptions) metav1.ListOptions {
		if ref.Name != "" {
			options.FieldSelector = "metadata.name=" + ref.Name
		}
		return options
	}
	put, drop := keyed(c.facts, into)
	return start(ctx, w, feed[*unstructured.Unstructured, T]{
		resource: ref.String(), example: &unstructured.Unstructured{}, trim: trim,
		put:  func(key string, fact T) bool { return put(kindKey(ref.Kind, key), fact) },
		drop: func(key string, fact T) bool { return drop(kindKey(ref.Kind, key), fact) },
		source: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return resource.List(ctx, named(options))
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				return resource.Watch(ctx, named(options))
			},
		},
	})
}

func kindKey(kind, key string) string { return kind + ":" + key }

// typed reads the fields that T has.
func typed[T any](object *unstructured.Unstructured) (value T, err error) {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &value); err != nil {
		return value, fmt.Errorf("reading %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return value, nil
}

// awaitShown gives the watches a moment to bring a write of ours, so that the next pass does not plan it again.
func (c *Cluster) awaitShown(ctx context.Context, shown func(world.Extras) bool) {
	// The write is done whether or not it shows, and a repeat would change nothing.
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 5*time.Second, true, func(context.Context) (bool, error) {
		return shown(c.facts.snapshot().Extras), nil
	})
}
