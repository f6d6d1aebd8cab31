package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/nodetide/nodetide/spec"
)

// Platform tells what runs the control plane, by the traces that each leaves in the API.
func (c *Client) Platform(ctx context.Context) (spec.Platform, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	discovery := c.api.Discovery().RESTClient()
	var server version.Info
	body, err := discovery.Get().AbsPath("/version").SetHeader("Accept", "application/json").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &server)
	}
	if err != nil {
		return "", fmt.Errorf("reading the API server's version: %w", err)
	}
	if strings.Contains(server.GitVersion, "-eks-") {
		return spec.PlatformEKS, nil
	}
	if strings.Contains(server.GitVersion, "-gke.") {
		return spec.PlatformGKE, nil
	}
	if _, err := discovery.Get().AbsPath("/apis/config.openshift.io").DoRaw(ctx); err == nil {
		return spec.PlatformOpenShift, nil
	} else if !gone(err) {
		return "", fmt.Errorf("looking for OpenShift's API: %w", err)
	}
	if _, err := c.api.CoreV1().ConfigMaps(Namespace).Get(ctx, "kubeadm-config", metav1.GetOptions{}); err == nil {
		return spec.PlatformKubeadm, nil
	} else if !gone(err) {
		return "", fmt.Errorf("looking for kubeadm's ConfigMap: %w", err)
	}
	return spec.PlatformGeneric, nil
}

// KubeconfigName is what the kubeconfig calls the cluster. It is empty inside a pod.
func (c *Client) KubeconfigName() string { return c.entry.cluster }
