package kube

import (
	"maps"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodetide/nodetide/internal/model/world"
)

// siblings lets the pods of one owner share their labels and needs, which would otherwise be most of what is kept of each.
type siblings struct {
	mu         sync.Mutex
	eldest     map[family]*world.Pod
	placements placements
}

type family struct {
	namespace string
	world.Owner
}

func (s *siblings) trimPod(whole *corev1.Pod) *world.Pod {
	// Starting afresh is simpler than following the end of each owner, and costs only some sharing.
	const most = 5000
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.eldest == nil || len(s.eldest) == most || len(s.placements) == most {
		s.eldest, s.placements = map[family]*world.Pod{}, placements{}
	}
	pod := trimPod(whole)
	pod.Needs = s.placements.needsOf(whole, !pod.Static && !pod.Daemon())
	key := family{pod.Namespace, pod.Owner}
	eldest := s.eldest[key]
	if eldest != nil && reflect.DeepEqual(eldest.Needs, pod.Needs) {
		pod.Needs = eldest.Needs
	}
	if eldest != nil && maps.Equal(eldest.Labels, pod.Labels) {
		pod.Namespace, pod.Owner, pod.Labels, pod.TemplateHash = eldest.Namespace, eldest.Owner, eldest.Labels, eldest.TemplateHash
	}
	s.eldest[key] = pod
	return pod
}
