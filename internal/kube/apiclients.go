package kube

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	hostVariable, portVariable   = "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"
	ciliumHostKey, ciliumPortKey = "k8s-service-host", "k8s-service-port"
	restartAnnotation            = "kubectl.kubernetes.io/restartedAt"
)

var ciliumURLKeys = []string{"k8s-api-server", "k8s-api-server-urls"}

// rollout is how far a workload's pods have followed its template.
type rollout struct {
	updated     bool
	unavailable int32
}

func daemonSetPointer(d *appsv1.DaemonSet) pointer {
	p, status := workloadPointer("apps/v1", "DaemonSet", &d.ObjectMeta, &d.Spec.Template), &d.Status
	if d.Namespace == Namespace && d.Name == proxyName {
		p.Kind = world.KubeProxy
	}
	p.rollout = rollout{
		updated:     status.ObservedGeneration >= d.Generation && status.UpdatedNumberScheduled >= status.DesiredNumberScheduled,
		unavailable: status.DesiredNumberScheduled - status.NumberAvailable,
	}
	return p
}

func deploymentPointer(d *appsv1.Deployment) pointer {
	p, status := workloadPointer("apps/v1", "Deployment", &d.ObjectMeta, &d.Spec.Template), &d.Status
	p.rollout = rollout{
		updated:     status.ObservedGeneration >= d.Generation && status.UpdatedReplicas >= max(status.Replicas, *d.Spec.Replicas),
		unavailable: *d.Spec.Replicas - status.AvailableReplicas,
	}
	return p
}

func statefulSetPointer(s *appsv1.StatefulSet) pointer {
	p, status := workloadPointer("apps/v1", "StatefulSet", &s.ObjectMeta, &s.Spec.Template), &s.Status
	p.rollout = rollout{
		updated:     status.ObservedGeneration >= s.Generation && status.UpdatedReplicas >= max(status.Replicas, *s.Spec.Replicas),
		unavailable: *s.Spec.Replicas - status.AvailableReplicas,
	}
	return p
}

func cronJobPointer(j *batchv1.CronJob) pointer {
	p := workloadPointer("batch/v1", "CronJob", &j.ObjectMeta, &j.Spec.JobTemplate.Spec.Template)
	p.rollout.updated = true
	return p
}

func workloadPointer(version, kind string, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec) pointer {
	p := newPointer(version, kind, meta)
	if (kind == "DaemonSet" || kind == "Deployment") && isCilium(meta.Name, template.Labels) {
		p.Kind = world.Cilium
	}
	if at, err := time.Parse(time.RFC3339, template.Annotations[restartAnnotation]); err == nil {
		p.RestartedAt = at.UTC()
	}
	for _, container := range slices.Concat(template.Spec.Containers, template.Spec.InitContainers) {
		p.add(containerServer(container.Env), nil)
	}
	return p
}

func isCilium(name string, podLabels map[string]string) bool {
	return podLabels["io.cilium/app"] == "operator" || overlap([]string{name, podLabels["k8s-app"]}, "cilium", "cilium-envoy", "cilium-operator")
}

// containerServer is zero unless the environment has a literal host. Of two variables with one name, the last counts.
func containerServer(environment []corev1.EnvVar) world.Address {
	values := map[string]string{}
	for _, variable := range environment {
		values[variable.Name] = variable.Value
	}
	return hostAndPort(values[hostVariable], values[portVariable])
}

// hostAndPort defaults the port to that of the kubernetes Service, as the kubelet does.
func hostAndPort(host, port string) world.Address {
	number, err := strconv.Atoi(port)
	if err != nil {
		number = httpsPort
	}
	address, err := state.ParseAddress(host, number)
	if err != nil || strings.Contains(host, "$(") {
		return world.Address{}
	}
	return address
}

// clientOf joins a workload with the ConfigMap that it reads. What is no client has no servers.
func (f *facts) clientOf(p pointer, all map[string]pointer) world.APIClient {
	client := p.APIClient
	client.Rolled = p.Ref.Kind == "ConfigMap" || f.rolled(p)
	switch {
	case p.Kind == world.KubeProxy:
		settings := all[configMapRef(Namespace, proxyName).String()]
		if len(settings.Servers) == 0 {
			client.Kind = world.OtherClient
			break
		}
		client.Servers, client.ManagedBy, client.Helm = settings.Servers, cmp.Or(settings.ManagedBy, p.ManagedBy), settings.Helm || p.Helm
	case p.Ref.Kind != "ConfigMap", p.Ref.Name == calicoEndpointName:
	case p.Kind == world.Cilium:
		readers := ciliumWorkloads(all, p.Ref.Namespace)
		if len(readers) == 0 {
			return world.APIClient{}
		}
		client.RestartedAt = slices.MinFunc(readers, func(a, b pointer) int { return a.RestartedAt.Compare(b.RestartedAt) }).RestartedAt
		client.Rolled = !slices.ContainsFunc(readers, func(reader pointer) bool { return !f.rolled(reader) })
	default:
		return world.APIClient{}
	}
	return client
}

func ciliumWorkloads(all map[string]pointer, namespace string) (workloads []pointer) {
	for _, p := range all {
		if p.Kind == world.Cilium && p.Ref.Kind != "ConfigMap" && p.Ref.Namespace == namespace {
			workloads = append(workloads, p)
		}
	}
	return workloads
}

// rolled does not wait for a DaemonSet's pods on nodes that are down.
func (f *facts) rolled(p pointer) bool {
	missing := p.rollout.unavailable
	stranded := func(pod *world.Pod) bool {
		return !pod.Ready && pod.Namespace == p.Ref.Namespace && pod.Owner == world.Owner{Kind: p.Ref.Kind, Name: p.Ref.Name}
	}
	for name, node := range f.nodes {
		if !node.Ready && slices.ContainsFunc(f.pods[name], stranded) {
			missing--
		}
	}
	return p.rollout.updated && missing <= 0
}
