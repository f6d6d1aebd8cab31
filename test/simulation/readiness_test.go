package simulation

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/simulation/kubemodel"
)

const (
	startupTaint = "nodetide.dev/not-ready"
	readiness    = "readiness: {daemonSets: [default/cni]}"
)

func startTainted(g *awssim.GroupSpec) {
	g.Taints = []awssim.Taint{{Key: startupTaint, Effect: "NoSchedule"}}
}

func stillTainted(s *Sim) []string {
	return s.Nodes(func(n *world.Node) bool { return n.HasTaint(startupTaint) })
}

func TestTheTaintIsLiftedOnceTheAgentsAreReady(t *testing.T) {
	s, _ := workers(t, 2, startTainted, func(g *awssim.GroupSpec) { g.Age = 3 * time.Minute })
	s.Kube.Run(kubemodel.Workload{Name: "cni", Kind: kubemodel.DaemonSet, StartTime: time.Minute})
	s.Commit(Source{Lifecycle: readiness})
	s.Wait(59 * time.Second)
	assert.True(t, s.Says(report.Waiting, "DaemonSet default/cni"))
	assert.Len(t, stillTainted(s), 2)
	s.Wait(10 * time.Second)
	assert.Empty(t, stillTainted(s))
	s.Converge()
}

func TestAnAgentThatCanNeverStartIsNamed(t *testing.T) {
	s, _ := workers(t, 1, startTainted)
	s.Commit(Source{Lifecycle: readiness})
	s.Expect(report.Blocked, "does not exist", time.Minute)
	s.Run(kubemodel.Workload{Name: "cni", Kind: kubemodel.DaemonSet, Intolerant: true})
	s.Expect(report.Blocked, "does not tolerate", time.Minute)
	assert.Len(t, stillTainted(s), 1)
}

func TestAReplacementCountsOnlyOnceItsTaintIsLifted(t *testing.T) {
	s, old := workers(t, 1, startTainted)
	s.Run(kubemodel.Workload{Name: "cni", Kind: kubemodel.DaemonSet, StartTime: 5 * time.Minute})
	s.Commit(Source{Lifecycle: readiness + ", " + expiry.Lifecycle})
	s.Converge()
	assert.True(t, first(s, cordon).After(s.When("lift the start-up taint")[1]))
	assert.Empty(t, s.Surviving(old))
}

func TestAMissingAgentIsNotedBeforeAnyNodeAwaitsIt(t *testing.T) {
	s, _ := workers(t, 1)
	s.Commit(Source{Lifecycle: readiness})
	s.Settle()
	assert.Contains(t, strings.Join(s.Plan().Notes, "\n"), "DaemonSet default/cni, which does not exist")
}
