package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

func (c *Cluster) pointClient(ctx context.Context, o op.PointClient) error {
	switch {
	case o.Kind == world.KubeProxy:
		return c.editConfigMap(ctx, Namespace, proxyName, func(data map[string]string) (err error) {
			data[proxyKey], err = pointKubeconfig(data[proxyKey], o.Server)
			return err
		})
	case o.Kind != world.Cilium:
		return op.Reject(fmt.Errorf("%s is not ours to edit", o.Ref))
	case o.Ref.Kind == "ConfigMap":
		return c.editConfigMap(ctx, o.Ref.Namespace, o.Ref.Name, func(data map[string]string) error {
			pointCiliumConfig(data, o.Server)
			return nil
		})
	}
	version, pod, err := c.podTemplate(ctx, o.Ref)
	if err != nil {
		return unwritten(err)
	}
	edits := []patchStep{{Op: "replace", Path: "/metadata/resourceVersion", Value: version}}
	edits = append(edits, pointContainers("initContainers", pod.InitContainers, o.Server)...)
	edits = append(edits, pointContainers("containers", pod.Containers, o.Server)...)
	patch, err := json.Marshal(edits)
	if err != nil {
		return op.Reject(err)
	}
	return c.patchWorkload(ctx, o.Ref, types.JSONPatchType, patch)
}

func pointCiliumConfig(data map[string]string, to world.Address) {
	if data[ciliumHostKey] != "" {
		data[ciliumHostKey], data[ciliumPortKey] = to.Host, strconv.Itoa(to.Port)
	}
	for _, key := range ciliumURLKeys {
		if data[key] != "" {
			data[key] = serverURL(to)
		}
	}
}

// patchStep is one of a JSON patch, which keeps the order of variables where a strategic merge might not.
type patchStep struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func pointContainers(list string, containers []corev1.Container, to world.Address) (edits []patchStep) {
	port := corev1.EnvVar{Name: portVariable, Value: strconv.Itoa(to.Port)}
	for i, container := range containers {
		if containerServer(container.Env).IsZero() {
			continue
		}
		path, hasPort := fmt.Sprintf("/spec/template/spec/%s/%d/env/", list, i), false
		for at, variable := range container.Env {
			switch variable.Name {
			case hostVariable:
				edits = append(edits, patchStep{"replace", path + strconv.Itoa(at), corev1.EnvVar{Name: hostVariable, Value: to.Host}})
			case portVariable:
				edits, hasPort = append(edits, patchStep{"replace", path + strconv.Itoa(at), port}), true
			}
		}
		if !hasPort {
			edits = append(edits, patchStep{"add", path + "-", port})
		}
	}
	return edits
}

func (c *Cluster) podTemplate(ctx context.Context, ref state.ObjectRef) (version string, pod *corev1.PodSpec, err error) {
	if ref.Kind == "DaemonSet" {
		set, err := c.api.AppsV1().DaemonSets(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return "", nil, err
		}
		return set.ResourceVersion, &set.Spec.Template.Spec, nil
	}
	deployment, err := c.api.AppsV1().Deployments(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil {
		return "", nil, err
	}
	return deployment.ResourceVersion, &deployment.Spec.Template.Spec, nil
}

func (c *Cluster) patchWorkload(ctx context.Context, ref state.ObjectRef, kind types.PatchType, patch []byte) error {
	options := metav1.PatchOptions{FieldManager: fieldManager}
	switch ref.Kind {
	case "DaemonSet":
		set, err := c.api.AppsV1().DaemonSets(ref.Namespace).Patch(ctx, ref.Name, kind, patch, options)
		if err == nil {
			c.wrotePointer(daemonSetPointer(set))
		}
		return classify(err)
	case "Deployment":
		deployment, err := c.api.AppsV1().Deployments(ref.Namespace).Patch(ctx, ref.Name, kind, patch, options)
		if err == nil {
			c.wrotePointer(deploymentPointer(deployment))
			c.facts.wroteWorkload(trimDeployment(deployment))
		}
		return classify(err)
	}
	return op.Reject(fmt.Errorf("%s is neither a DaemonSet nor a Deployment", ref))
}

// restart takes cilium-config to stand for the workloads that read it.
func (c *Cluster) restart(ctx context.Context, o op.Restart) error {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, restartAnnotation, o.At.UTC().Format(time.RFC3339))
	if o.Ref.Kind != "ConfigMap" {
		return c.patchWorkload(ctx, o.Ref, types.MergePatchType, patch)
	}
	var readers []pointer
	c.facts.mu.Lock()
	if watch := c.facts.kubeadm; watch != nil {
		readers = ciliumWorkloads(watch.facts, o.Ref.Namespace)
	}
	c.facts.mu.Unlock()
	for _, reader := range readers {
		if err := c.patchWorkload(ctx, reader.Ref, types.MergePatchType, patch); err != nil {
			return err
		}
	}
	return nil
}
