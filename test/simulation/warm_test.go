package simulation

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
)

func TestWarmInstancesJoinOnlyOnceTheyAreInService(t *testing.T) {
	for _, settings := range []string{"state: stopped", "state: running", "state: hibernated"} {
		for _, family := range []string{"al2023", "bottlerocket"} {
			t.Run(settings+", "+family, func(t *testing.T) {
				g := pool(2)
				g.Template = "bootstrap: " + family
				s, nodes := owning(t, g)
				g.More = "warmPool: {" + settings + "}"
				s.Commit(only(g))
				s.Converge()
				assert.Len(t, s.AWS.Instances(), 4)
				assert.Equal(t, nodes, s.Nodes(func(*world.Node) bool { return true }))
				s.Retire(nodes[0], false)
				s.Converge()
				assert.Equal(t, nodes[1:], s.Surviving(nodes))
				assert.Len(t, s.Ready(), 2)
			})
		}
	}
}

func TestTheNodesOfSomeoneElsesWarmPoolHoldNothingUp(t *testing.T) {
	s, old := workers(t, 3, oneZone)
	accepted(s.AWS.AutoScaling().PutWarmPool(t.Context(), &autoscaling.PutWarmPoolInput{AutoScalingGroupName: new("workers")}))
	s.Wait(3 * time.Hour)
	require.Len(t, s.Kube.Facts().Nodes, 6)
	require.Equal(t, old, s.Ready())
	web(s, 3)
	s.Commit(Source{Lifecycle: "expireAfter: 7d, repair: {notReadyFor: 5m}"})
	s.Settle()
	assert.Empty(t, s.Surviving(old))
	assert.Len(t, s.When(terminate), 3)
	assert.Zero(t, s.Plan().Summary.Pending())
}
