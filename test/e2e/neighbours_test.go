//go:build neighbours

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/nodetide/nodetide/test/invariant/live"
	"github.com/nodetide/nodetide/test/sandbox"
)

const (
	oldImage, newImage, failingImage = "image-1", "image-2", "image-bad"
	quickRollout                     = "rollout: {soak: 2s, joinTimeout: 25s}"
)

// lab returns a Cluster manifest with no cloud.
func (r *rig) lab(spec ...string) string {
	return manifest("Cluster", "lab", append([]string{"platform: generic", "id: " + r.uid}, spec...)...)
}

func controlledGroup(name, provider, existing string) string {
	return manifest("NodeGroup", name, "provider: "+provider, "existing: {name: "+existing+"}", quickRollout)
}

// nightNow is a Turndown that is asleep until it leaves the source.
func nightNow(spec ...string) string {
	return manifest("Turndown", "nights", append(spec, "sleep: [{start: 2020-01-01, end: 2099-01-01}]")...)
}

func (r *rig) nodeNames(selector string) (names []string) {
	list, err := r.Client.CoreV1().Nodes().List(r.ctx, metav1.ListOptions{LabelSelector: selector})
	require.NoError(r.t, err)
	for _, node := range list.Items {
		names = append(names, node.Name)
	}
	return names
}

// awaitNodes waits until there are exactly so many, all Ready and of that image.
func (r *rig) awaitNodes(count int, image string) []string {
	r.t.Helper()
	r.await("nodes of "+image, func(ctx context.Context) error {
		return errors.Join(r.NodesReady("", count)(ctx), r.NodesReady(sandbox.ImageLabel+"="+image, count)(ctx))
	})
	return r.nodeNames("")
}

// alone gives each pod of a Deployment a node of its own, among those of two cores.
func alone(d *appsv1.Deployment) {
	d.Spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1200m")}
}

func (r *rig) failingOn(image string) func(*appsv1.Deployment) {
	return func(d *appsv1.Deployment) { r.FailOn(r.ctx, d, image) }
}

// watchGaps returns a function that ends the watch, and counts the times at which shop/name had no pod that serves.
func (r *rig) watchGaps(name string) (gaps func() int) {
	pods, err := r.Client.CoreV1().Pods("shop").Watch(r.ctx, metav1.ListOptions{LabelSelector: "app=" + name})
	require.NoError(r.t, err)
	count := make(chan int, 1)
	go func() {
		serving, gaps := map[string]bool{}, 0
		for event := range pods.ResultChan() {
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				continue
			}
			ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
			if ready && pod.DeletionTimestamp == nil && event.Type != watch.Deleted {
				serving[pod.Name] = true
			} else if serving[pod.Name] {
				delete(serving, pod.Name)
				gaps += max(0, 1-len(serving))
			}
		}
		count <- gaps
	}()
	return func() int {
		pods.Stop()
		return <-count
	}
}

// settle waits for the daemon to finish, with nothing of its own left on any node or group.
func (r *rig) settle(watcher *live.Watcher) {
	r.t.Helper()
	r.nodetide("wait", "--timeout", patience.String()).exits(0)
	r.await("nothing to be left", func(context.Context) error {
		if left := watcher.Leftovers(); len(left) > 0 {
			return fmt.Errorf("%v", left)
		}
		return nil
	})
}

func (r *rig) replicas(name string) string {
	return r.kubectl("get", "deployment", name, "--namespace=shop", "-o", "jsonpath={.spec.replicas}")
}

func (r *rig) nodeOf(name string) string {
	return r.kubectl("get", "pods", "--namespace=shop", "-l", "app="+name, "-o", "jsonpath={.items[0].spec.nodeName}")
}
