package plan

import (
	"github.com/nodetide/nodetide/plan/internal/provider"
	"github.com/nodetide/nodetide/plan/internal/provider/aws"
	"github.com/nodetide/nodetide/plan/internal/provider/clusterapi"
	"github.com/nodetide/nodetide/plan/internal/provider/karpenter"
	"github.com/nodetide/nodetide/spec"
)

// providers is the one place where the planner names a cloud or a controller.
var providers provider.Cloud = provider.WithControllers{Cloud: aws.Cloud{}, Controllers: map[spec.Provider]provider.Controller{
	spec.ProviderClusterAPI: clusterapi.Planner{},
	spec.ProviderKarpenter:  karpenter.Planner{},
}}
