package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"

	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
)

// catchUpTime allows for a busy machine. A write waits for it, so it stays below the 30 s that nodetide gives a request.
const catchUpTime = 25 * time.Second

type object interface {
	comparable
	runtime.Object
	metav1.Object
}

func keyOf(o metav1.Object) string { return strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/") }

func (w *Watcher) followCluster(ctx context.Context) {
	core, policy := w.box.Client.CoreV1().RESTClient(), w.box.Client.PolicyV1().RESTClient()
	started := false
	synced := cache.WaitForCacheSync(ctx.Done(),
		follow(ctx, w, &started, core, "nodes", &corev1.Node{}, w.nodes, nodeEditor),
		follow(ctx, w, &started, core, "pods", &corev1.Pod{}, w.pods, w.podEditor),
		follow(ctx, w, &started, policy, "poddisruptionbudgets", &policyv1.PodDisruptionBudget{}, w.budgets, nil))
	w.mu.Lock()
	defer w.mu.Unlock()
	if !synced {
		w.report(Feed, "the cluster could not be read")
	}
	started = true
	w.observe(invariant.Others)
}

// follow keeps a map of objects, and has the checker observe each event once all are read.
func follow[T object](ctx context.Context, w *Watcher, started *bool, client cache.Getter, resource string, example T, into map[string]T, editor func(old, now T) invariant.Actor) cache.InformerSynced {
	change := func(edit func() invariant.Actor) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if by := edit(); *started {
			w.observe(by)
		}
	}
	put := func(o any) {
		if node, ok := o.(*corev1.Node); ok && node.Spec.Unschedulable {
			w.admitControlled()
		}
		change(func() invariant.Actor {
			now := o.(T)
			if node, ok := o.(*corev1.Node); ok {
				w.admit(node)
			}
			old, existed := into[keyOf(now)]
			into[keyOf(now)] = now
			if existed && editor != nil {
				return editor(old, now)
			}
			return invariant.Others
		})
	}
	drop := func(o any) {
		change(func() invariant.Actor {
			key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(o)
			delete(into, key)
			return invariant.Others
		})
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, metav1.NamespaceAll, fields.Everything()), ObjectType: example,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: put, UpdateFunc: func(_, o any) { put(o) }, DeleteFunc: drop},
	})
	go informer.RunWithContext(ctx)
	return informer.HasSynced
}

func nodeEditor(old, now *corev1.Node) invariant.Actor {
	if slices.Equal(signature(old), signature(now)) {
		return invariant.Others
	}
	return invariant.Nodetide
}

// signature lists the names on a Node that only nodetide writes.
func signature(node *corev1.Node) []string {
	n := nodeOf(node)
	names := slices.DeleteFunc(slices.Concat(n.Taints, n.Finalizers), func(name string) bool { return !strings.HasPrefix(name, "nodetide.dev/") })
	return append(names, n.Annotations["nodetide.dev/marks"])
}

func (w *Watcher) podEditor(old, now *corev1.Pod) invariant.Actor {
	evicted := slices.ContainsFunc(now.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Reason == "EvictionByEvictionAPI"
	})
	if !evicted || old.DeletionTimestamp != nil || now.DeletionTimestamp == nil {
		return invariant.Others
	}
	w.evictions[now.Namespace+"/"+now.Labels["app"]]++
	return invariant.Nodetide
}

// CatchUp waits until the watches show at least what the API server holds now.
func (w *Watcher) CatchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	var nodes *corev1.NodeList
	var pods *corev1.PodList
	return sandbox.WaitFor(ctx, "the watches to catch up", func(ctx context.Context) (err error) {
		if pods == nil {
			nodes, err = w.box.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
			if err != nil {
				return err
			}
			listed, err := w.box.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
			if err != nil {
				return err
			}
			pods = listed
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if key := behind(w.nodes, nodes, nodes.ResourceVersion) + behind(w.pods, pods, pods.ResourceVersion); key != "" {
			return fmt.Errorf("an older %s", key)
		}
		return nil
	})
}

// behind names an object of which the watch has an older version than the list.
func behind[T object](seen map[string]T, list runtime.Object, version string) string {
	wanted := map[string]string{}
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		wanted[keyOf(item.(T))] = item.(T).GetResourceVersion()
		return nil
	})
	for _, key := range slices.Sorted(maps.Keys(seen)) {
		want, listed := wanted[key]
		if !listed {
			want = version
		}
		if order, _ := resourceversion.CompareResourceVersion(seen[key].GetResourceVersion(), want); order < 0 {
			return key
		}
	}
	return ""
}
