package simulation

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
)

func controlPlane(g *awssim.GroupSpec) {
	g.Labels = map[string]string{"node-role.kubernetes.io/control-plane": ""}
}

var managesEtcd = []Group{{Name: "workers", Etcd: true}}

// The nodes are of five groups, so that no group's own pace keeps them apart, and a quorum would survive two.
func TestControlPlaneNodesGoOneAtATime(t *testing.T) {
	t.Parallel()
	s, source := New(t, Options{}), Source{Budget: "5", Lifecycle: expiry.Lifecycle}
	var old []string
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		old = append(old, addWorkers(s, 1, controlPlane, func(g *awssim.GroupSpec) { g.Name = name })...)
		source.Groups = append(source.Groups, Group{Name: name, Etcd: true})
	}
	s.Commit(source)
	s.Until("all to go", 2*time.Hour, func() bool {
		require.LessOrEqual(t, len(s.Cordoned()), 1)
		return len(s.Surviving(old)) == 0
	})
	s.Converge()
}

func TestAControlPlaneNodeStaysUnlessItsGroupManagesEtcd(t *testing.T) {
	for name, c := range map[string]struct {
		lifecycle string
		retire    bool
		blocked   bool
	}{
		"a policy for all nodes": {lifecycle: "expireAfter: 7d"},
		"a policy that names it": {lifecycle: "expireAfter: 7d, nodeGroups: [workers]", blocked: true},
		"a request":              {retire: true, blocked: true},
	} {
		t.Run(name, func(t *testing.T) {
			s, nodes := workers(t, 3, controlPlane)
			s.Commit(Source{Groups: []Group{{Name: "workers"}}, Lifecycle: c.lifecycle})
			if c.retire {
				s.Retire(nodes[0], false)
			}
			s.Wait(time.Hour)
			assert.Equal(t, c.blocked, s.Says(report.Blocked, "managesEtcdMembership"))
			assert.Equal(t, !c.blocked, strings.Contains(strings.Join(s.Plan().Notes, "\n"), "managesEtcdMembership"))
			assert.Len(t, s.AWS.Instances(), 3)
			assert.Empty(t, s.When(cordon))
		})
	}
}

func TestTheEndpointAndTheQuorumStay(t *testing.T) {
	for want, size := range map[string]int{"nodetide reaches the API": 3, "quorum": 2} {
		t.Run(want, func(t *testing.T) {
			s, nodes := workers(t, size, controlPlane, firstOld)
			if size == 3 {
				s.Kube.Server.Host = s.InstanceOf(nodes[0]).PrivateIP
			}
			s.Commit(Source{Groups: managesEtcd, Lifecycle: expiry.Lifecycle})
			s.Wait(time.Hour)
			assert.True(t, s.Says(report.Blocked, want))
			assert.Len(t, s.AWS.Instances(), size)
			assert.Empty(t, s.When(cordon))
		})
	}
}

func TestAControlPlaneNodeKeepsItsReplacementWhileAnotherGoes(t *testing.T) {
	t.Parallel()
	s, source := New(t, Options{}), Source{Budget: "5"}
	var nodes []string
	for _, name := range []string{"a", "b", "c"} {
		nodes = append(nodes, addWorkers(s, 1, controlPlane, func(g *awssim.GroupSpec) { g.Name = name })...)
		source.Groups = append(source.Groups, Group{Name: name, Etcd: true})
	}
	s.Commit(source)
	s.Retire(nodes[0], false)
	s.Wait(30 * time.Second)
	s.Retire(nodes[1], false)
	s.Converge()
	assert.Equal(t, nodes[2:], s.Surviving(nodes))
	assert.Len(t, s.AWS.Instances(), 5, "no machine is launched in vain")
}
