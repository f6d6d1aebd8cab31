package simulation

import (
	"maps"
	"slices"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/clusterapi"
	"github.com/nodetide/nodetide/internal/provider/karpenter"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/simulation/controllermodel"
)

// Controlled is a NodeGroup of provider clusterAPI or karpenter.
type Controlled struct {
	Group
	Provider string
}

// AddControllers installs Cluster API and Karpenter.
func (s *Sim) AddControllers() {
	s.Controllers = controllermodel.New(s.Kube, s.Now)
	s.Controllers.OnWrite = func(what string) {
		s.readCloud()
		s.wrote(what)
	}
	s.Controllers.OnDisrupt = s.checkTogether
}

// checkTogether blames nodetide if Karpenter is free to take a node beside one of ours.
func (s *Sim) checkTogether(node string) {
	s.Note("Karpenter disrupts %s", node)
	draining := s.Nodes(func(n *world.Node) bool {
		claimed := slices.ContainsFunc(slices.Collect(maps.Values(s.Record().Retirements)), func(claim *state.Retirement) bool {
			return claim.Node == n.Name && claim.Halt == nil && claim.Ending == nil && claim.Reason != report.TopicSleep && !claim.Free
		})
		return claimed && n.Cordoned && n.Ready
	})
	if allowed := s.judge.limits.MaxUnavailable; len(draining) > 0 && s.Alive() && len(draining) >= allowed(len(s.Kube.Facts().Nodes)) {
		s.violate(invariant.Budget, "Karpenter was free to disrupt %s beside %v", node, draining)
	}
}

func (s *Sim) reachController(name spec.Provider) (reconcile.Provider, error) {
	if name == spec.ProviderKarpenter {
		return karpenter.New(s.Controllers, s.Now), nil
	}
	return clusterapi.New(s.Controllers, s.Now), nil
}
