package bench

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/sandbox"
)

const (
	groups      = 10
	podsPerNode = 30
	rounds      = 5
	coldRounds  = 15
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

func BenchmarkCold(b *testing.B) {
	const nodes = 1000
	l := newLab(b, sandbox.Options{})
	l.populate(nodes)

	// A plan that moves pods also forecasts where they will fit.
	source := l.source(clusterManifest(l.uid, "10%"), groupManifests(), manifest("NodeLifecycle", "all", "expireAfter: 7d"))
	var informers, ours runs
	var ratios []float64
	for i := range coldRounds {
		informers.measure(b, l.Environ(), program(b, "informers"))
		ours.measure(b, l.Environ(), program(b, "nodetide"), "plan", source)
		ratios = append(ratios, ours.times[i].Seconds()/informers.times[i].Seconds())
	}
	require.Contains(b, informers.output, "1000 nodes, 30000 pods")
	require.Contains(b, ours.output, "20 nodes replaced; 600 pods moved")
	spread := fmt.Sprintf("; single pairs from %.2f to %.2f", slices.Min(ratios), slices.Max(ratios))
	row("cold plan", seconds(ours.time()), "informers: "+seconds(informers.time()), ratio(ours.time(), informers.time(), 0.7)+spread)
	row("cold plan: peak memory", megabytes(ours.peak()), megabytes(informers.peak()), ratio(ours.peak(), informers.peak(), 0.25))
}

// populate leaves so many Nodes with their running pods, and nothing that would change them.
func (l *lab) populate(nodes int) {
	const creators = 8
	l.addGroups(nodes)
	require.NoError(l.b, l.EnsureNamespace(l.ctx, "shop"))
	l.Freeze()
	// These writes would fill the audit log.
	config, err := clientcmd.BuildConfigFromFlags("", l.ComponentKubeconfig())
	require.NoError(l.b, err)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	instances, pods := l.AWS.Instances(), kubernetes.NewForConfigOrDie(config).CoreV1().Pods("shop")
	var done sync.WaitGroup
	for first := range creators {
		done.Go(func() {
			for n := first; n < len(instances)*podsPerNode; n += creators {
				host := instances[n%len(instances)]
				made, err := pods.Create(l.ctx, pod(n, sandbox.NodeName(host)), metav1.CreateOptions{})
				if err == nil {
					_, err = pods.UpdateStatus(l.ctx, running(made, n, host.PrivateIP), metav1.UpdateOptions{FieldManager: "kubelet"})
				}
				if !assert.NoError(l.b, err) {
					return
				}
			}
		})
	}
	done.Wait()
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
		Name: main.Name, Image: main.Image, ImageID: fmt.Sprintf("%s@sha256:%064x", main.Image, n/100), ContainerID: fmt.Sprintf("containerd://%064x", n),
		Ready: true, Started: new(true), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}},
		AllocatedResources: main.Resources.Requests, Resources: &main.Resources,
	}}
	return pod
}

// pod belongs to a workload of 100, and has 20 variables.
func pod(n int, node string) *corev1.Pod {
	app := fmt.Sprint("app", n/100)
	container := corev1.Container{Name: "main", Image: "example.invalid/" + app, Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("20m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
	}}
	for i := range 20 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: fmt.Sprint("a value of ", app)})
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint(app, "-5d9c7b6f4-", n), Labels: map[string]string{"app": app, "pod-template-hash": "5d9c7b6f4"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-5d9c7b6f4", UID: "0", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{container}},
	}
}
