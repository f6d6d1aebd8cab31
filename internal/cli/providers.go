package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/internal/provider/clusterapi"
	"github.com/nodetide/nodetide/internal/provider/gke"
	"github.com/nodetide/nodetide/internal/provider/karpenter"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

// clouds returns the wiring of the clouds. Without a GKE cluster a site is in AWS, where no region means the user's default.
func clouds(client *kube.Client) func(context.Context, world.Site) (reconcile.Provider, error) {
	return func(ctx context.Context, site world.Site) (reconcile.Provider, error) {
		if site.GKE == "" {
			return aws.Connect(ctx, site.Region)
		}
		api, err := gke.Dial(ctx, site, userAgent())
		if err != nil {
			return nil, err
		}
		return gke.New(api, client, site, time.Now), nil
	}
}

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
