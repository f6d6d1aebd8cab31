package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"

	"github.com/nodetide/nodetide/test/sandbox"
)

// podLog follows which of the shop's pods serve: those that are Ready, and have not been told to stop.
type podLog struct {
	mu        sync.Mutex
	pods      map[string]bool
	counts    map[string]int
	downSince map[string]time.Time
	total     outcome
}

func (l *lab) followPods() *podLog {
	log := &podLog{pods: map[string]bool{}, counts: map[string]int{}, downSince: map[string]time.Time{}}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(l.Client.CoreV1().RESTClient(), "pods", "shop", fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(pod any) { log.see(pod.(*corev1.Pod), false) },
			UpdateFunc: func(_, pod any) { log.see(pod.(*corev1.Pod), false) },
			DeleteFunc: func(pod any) { log.see(pod.(*corev1.Pod), true) },
		},
	})
	go informer.RunWithContext(l.ctx)
	return log
}

func (p *podLog) see(pod *corev1.Pod, gone bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	serves := !gone && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	app := pod.Labels["app"]
	switch served := p.pods[pod.Name]; {
	case serves && !served:
		if since, down := p.downSince[app]; down {
			p.total.down += time.Since(since)
			delete(p.downSince, app)
		}
		p.pods[pod.Name] = true
		p.counts[app]++
	case served && !serves:
		delete(p.pods, pod.Name)
		p.counts[app]--
		if p.counts[app] == 0 {
			p.downSince[app] = time.Now()
		}
	}
	if gone {
		p.total.moved++
	}
}

func (p *podLog) serving(want int) sandbox.Condition {
	return func(context.Context) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.pods) != want || len(p.downSince) > 0 {
			return fmt.Errorf("%d pods serve, and %d workloads are down", len(p.pods), len(p.downSince))
		}
		return nil
	}
}

func (p *podLog) outcome() outcome {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.total
}
