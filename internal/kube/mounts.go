package kube

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	safeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictVolumes = safeToEvict + "-local-volumes"
)

// scratchPaths hold sockets, devices, logs, temporary files, or what came with the node's image.
var scratchPaths = []string{
	"/dev", "/proc", "/sys", "/run", "/var/run", "/tmp", "/var/tmp", "/var/log", "/var/lib/docker/containers",
	"/var/lib/kubelet/device-plugins", "/var/lib/kubelet/plugins_registry", "/var/lib/kubelet/pod-resources",
	"/etc/localtime", "/etc/timezone", "/etc/machine-id", "/lib/modules", "/usr/share/zoneinfo",
}

func annotatedTrue(annotations map[string]string, key string) bool {
	return strings.EqualFold(strings.TrimSpace(annotations[key]), "true")
}

// discards reports whether a pod consents to its own loss, and to that of all its volumes.
func discards(pod *corev1.Pod) bool {
	return annotatedTrue(pod.Annotations, world.DiscardAnnotation) || annotatedTrue(pod.Annotations, safeToEvict)
}

func noteMounts(needs *world.Needs, pod *corev1.Pod) {
	mount := func(volume, source string) world.Mount {
		named := slices.ContainsFunc(strings.Split(pod.Annotations[safeToEvictVolumes], ","), func(name string) bool { return strings.TrimSpace(name) == volume })
		return world.Mount{Source: source, Discard: named || discards(pod)}
	}
	for i := range pod.Spec.Volumes {
		switch volume := &pod.Spec.Volumes[i]; {
		case volume.PersistentVolumeClaim != nil:
			needs.Claims = append(needs.Claims, mount(volume.Name, volume.PersistentVolumeClaim.ClaimName))
		case volume.Ephemeral != nil:
			needs.Claims = append(needs.Claims, world.Mount{Source: pod.Name + "-" + volume.Name, Discard: true, Ephemeral: true})
		case volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumDefault:
			needs.EmptyDirs = append(needs.EmptyDirs, volume.Name)
		case volume.HostPath != nil && mayHoldData(volume.HostPath) && writes(&pod.Spec, volume.Name):
			needs.HostPaths = append(needs.HostPaths, mount(volume.Name, volume.HostPath.Path))
		}
	}
}

func mayHoldData(source *corev1.HostPathVolumeSource) bool {
	others := []corev1.HostPathType{corev1.HostPathSocket, corev1.HostPathCharDev, corev1.HostPathBlockDev, corev1.HostPathFile}
	if source.Type != nil && slices.Contains(others, *source.Type) {
		return false
	}
	cleaned := path.Clean(source.Path)
	return path.Ext(cleaned) != ".sock" && !slices.ContainsFunc(scratchPaths, func(scratch string) bool { return strings.HasPrefix(cleaned+"/", scratch+"/") })
}

func writes(pod *corev1.PodSpec, volume string) bool {
	writer := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	}
	return slices.ContainsFunc(pod.Containers, writer) || slices.ContainsFunc(pod.InitContainers, writer)
}
