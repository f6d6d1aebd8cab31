package bench

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
)

const (
	groups      = 10
	podsPerNode = 30
	replicas    = 100
)

func groupName(i int) string { return fmt.Sprint("group", i) }

// groupSpec gives a fiftieth of the machines an age of 20 days, and the rest one day.
func groupSpec(i, nodes int) awssim.GroupSpec {
	spec := awssim.GroupSpec{Name: groupName(i), Min: 1, Max: nodes, Desired: nodes / groups, Age: day}
	for range nodes / groups / 50 {
		spec.Ages = append(spec.Ages, 20*day)
	}
	return spec
}

func groupManifests() (text string) {
	for i := range groups {
		text += manifest("NodeGroup", groupName(i), "provider: autoScaling, existing: {name: "+groupName(i)+"}")
	}
	return text
}

func (l *lab) addGroups(nodes int) {
	for i := range groups {
		_, err := l.AWS.AddGroup(groupSpec(i, nodes))
		require.NoError(l.b, err)
	}
	l.await("the nodes", l.NodesReady("", nodes))
}

// populate leaves so many Nodes with their running pods, and nothing that would change them.
// The API server makes the first pod of each workload, and the others are copies of what it stored.
func (l *lab) populate(nodes int) {
	l.addGroups(nodes)
	require.NoError(l.b, l.EnsureNamespace(l.ctx, "shop"))
	l.Freeze()
	config := *l.Config
	config.QPS = -1
	hosts, pods := l.AWS.Instances(), kubernetes.NewForConfigOrDie(&config).CoreV1().Pods("shop")
	for first := 0; first < nodes*podsPerNode; first += replicas {
		made, err := pods.Create(l.ctx, pod(first, sandbox.NodeName(hosts[first%nodes])), metav1.CreateOptions{})
		require.NoError(l.b, err)
		made, err = pods.UpdateStatus(l.ctx, running(made, first, hosts[first%nodes].PrivateIP), metav1.UpdateOptions{FieldManager: "kubelet"})
		require.NoError(l.b, err)
		var siblings []*corev1.Pod
		for n := first + 1; n < first+replicas; n++ {
			sibling := made.DeepCopy()
			sibling.Name, sibling.UID, sibling.ResourceVersion, sibling.Spec.NodeName = podName(n), uuid.NewUUID(), "", sandbox.NodeName(hosts[n%nodes])
			sibling.Status.Conditions = nil
			siblings = append(siblings, running(sibling, n, hosts[n%nodes].PrivateIP))
		}
		require.NoError(l.b, l.StorePods(l.ctx, siblings))
	}
	// A read that is answered from the API server's cache waits until that has caught up.
	l.await("the last pod", func(ctx context.Context) error {
		_, err := pods.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + podName(nodes*podsPerNode-1)})
		return err
	})
}

// running gives a pod the status that a kubelet reports.
func running(pod *corev1.Pod, n int, hostIP string) *corev1.Pod {
	now, status, main := metav1.Now(), &pod.Status, pod.Spec.Containers[0]
	status.Phase, status.StartTime = corev1.PodRunning, &now
	status.HostIP, status.HostIPs = hostIP, []corev1.HostIP{{IP: hostIP}}
	status.PodIP = fmt.Sprintf("10.%d.%d.%d", 64+n>>16, n>>8&255, n&255)
	status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
	status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: main.Name, Image: main.Image, ImageID: fmt.Sprintf("%s@sha256:%064x", main.Image, n/replicas), ContainerID: fmt.Sprintf("containerd://%064x", n),
		Ready: true, Started: new(true), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		AllocatedResources: main.Resources.Requests, Resources: &main.Resources,
	}}
	return pod
}

func podName(n int) string { return fmt.Sprint("app", n/replicas, "-5d9c7b6f4-", n) }

// pod has 20 variables.
func pod(n int, node string) *corev1.Pod {
	app := fmt.Sprint("app", n/replicas)
	container := corev1.Container{Name: "main", Image: "example.invalid/" + app, Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
	}}
	for i := range 20 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: fmt.Sprint("a value of ", app)})
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: podName(n), Labels: map[string]string{"app": app, "pod-template-hash": "5d9c7b6f4"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-5d9c7b6f4", UID: "0", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{container}},
	}
}
