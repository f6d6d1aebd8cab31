package cli

import (
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/provider/clusterapi"
	"github.com/nodetide/nodetide/internal/provider/karpenter"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

// controllers returns the wiring of the providers whose groups are Kubernetes objects.
func (a *app) controllers(client *kube.Client) func(spec.Provider) (reconcile.Provider, error) {
	return func(name spec.Provider) (reconcile.Provider, error) {
		if name == spec.ProviderKarpenter {
			return karpenter.New(client.Paths(), time.Now), nil
		}
		if a.managementKubeconfig == "" {
			return clusterapi.New(client.Paths(), time.Now), nil
		}
		management, err := kube.PathsOf(a.managementKubeconfig, userAgent())
		if err != nil {
			return nil, fmt.Errorf("reading --management-kubeconfig: %w", err)
		}
		return clusterapi.New(management, time.Now), nil
	}
}

func userAgent() string { return "nodetide/" + describeBuild().Version }
