package rollout_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/plantest"
)

func outdated(s *plantest.Site) {
	s.Outdate("n0", "n1", "n2")
	s.Deploy("web", "n0", "n1", "n2")
	s.GroupSpec = "rollout: {maxSurge: 3}"
}

func canary(s *plantest.Site) *world.Node {
	s.Play()
	return s.Launch("new", 0)
}

func custom(s *plantest.Site, check func([]byte) error) {
	s.GroupSpec = "rollout: {strategy: customResource, customResource: {template: '{apiVersion: example.io/v1, kind: Roll}', statusPath: .status, successValue: a, failureValue: b}}"
	s.Cluster.Extras.Schemas = map[state.ObjectRef]world.Schema{{APIVersion: "example.io/v1", Kind: "Roll"}: {Read: world.Observed(), Check: check}}
}

func TestARollout(t *testing.T) {
	plantest.Check(t, outdated, map[string]plantest.Rule{
		"begins with one canary": {
			Given: func(*plantest.Site) {},
			Then:  plantest.Texts("(desired 3 -> 4)"), Never: plantest.Texts("-> 5", "-> 6", "cordon"),
		},
		"keeps the node that it drained onto it": {
			Given: func(s *plantest.Site) {
				canary(s)
				s.Wait(time.Minute)
			},
			Then: plantest.Texts("(cordon)", "evict pod"), Never: plantest.Texts("terminate"),
		},
		"halts if the canary never joins": {
			Given: func(s *plantest.Site) {
				canary(s).Ready = false
				s.Wait(20 * time.Minute)
			},
			Then: plantest.Texts("did not become Ready"), Never: plantest.Texts("n0 (cordon)", "-> 5"),
		},
		"creates only the kinds that are allowed": {
			Given: func(s *plantest.Site) { custom(s, func([]byte) error { return nil }) },
			Then:  plantest.Texts("refused: Git may create only"), Never: plantest.Texts("resize"),
		},
		"and no object that its schema refuses": {
			Given: func(s *plantest.Site) { custom(s, func([]byte) error { return errors.New("no spec") }) },
			Then:  plantest.Texts("blocked: rollout.customResource.template: no spec"),
		},
	})
}
