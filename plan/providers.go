package plan

import (
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/provider/aws"
	"github.com/nodetide/nodetide/plan/internal/provider/clusterapi"
	"github.com/nodetide/nodetide/plan/internal/provider/gke"
	"github.com/nodetide/nodetide/plan/internal/provider/karpenter"
	"github.com/nodetide/nodetide/spec"
)

var controllers = map[spec.Provider]provider.Controller{
	spec.ProviderClusterAPI: clusterapi.Planner{},
	spec.ProviderKarpenter:  karpenter.Planner{},
}

// providersOf is the one place where the planner names a cloud or a controller.
func providersOf(source *spec.Source, record state.Record) provider.Cloud {
	if source.Cluster.Spec.Platform == spec.PlatformGKE {
		return provider.WithControllers{Cloud: gke.Cloud{Record: record}, Controllers: controllers}
	}
	return provider.WithControllers{Cloud: aws.Cloud{}, Controllers: controllers}
}
