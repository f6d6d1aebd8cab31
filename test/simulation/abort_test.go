package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
)

// halfRolled returns once two of a group's four nodes run the new image.
func halfRolled(t *testing.T) (*Sim, Owned) {
	s, g := New(t, Options{}), pool(4)
	old := create(s, g)
	web(s, 4)
	g.Image, g.Rollout = imageB, "onFailure: halt"
	s.Commit(only(g))
	for len(s.Surviving(old)) > 2 {
		s.Wait(5 * time.Second)
	}
	return s, g
}

func TestAnAbortGoesBackWhereverTheDaemonIsKilled(t *testing.T) {
	t.Parallel()
	atEachWrite(t, func(t *testing.T, write int) int {
		s, g := halfRolled(t)
		before := len(s.Writes)
		s.CrashAfter(write)
		require.True(t, s.Abort(g.Name))
		s.Settle()
		s.Wait(time.Hour)
		assert.True(t, s.Says(report.Blocked, "errors rose"))
		assertRuns(s, pool(4))
		return len(s.Writes) - before
	})
}

func TestAnAbortHoldsUntilARetryOrAnotherTemplate(t *testing.T) {
	for name, goOn := range map[string]func(*Sim, Owned){
		"a retry": func(s *Sim, g Owned) { s.Roll(g.Name, true) },
		"a revert, and the same image again": func(s *Sim, g Owned) {
			s.Commit(only(pool(4)))
			s.Converge()
			s.Commit(only(g))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, g := halfRolled(t)
			s.Roll(g.Name, false)
			s.Wait(time.Second)
			require.True(t, s.Abort(g.Name))
			s.Settle()
			assertRuns(s, pool(4))
			goOn(s, g)
			s.Converge()
			assertRuns(s, g)
		})
	}
}

func TestAnotherToolsTemplateIsAnnouncedAndCanBeAborted(t *testing.T) {
	s, old := workers(t, 3)
	in := subscribe(s, "chat")
	web(s, 3)
	s.Commit(declared)
	s.Converge()
	require.NoError(t, s.AWS.SetGroupImage("workers", imageB))
	for len(s.When(cordon)) == 0 {
		s.Wait(5 * time.Second)
	}
	s.Commit(Source{Groups: declared.Groups, Lifecycle: "expireAfter: 900d"})
	s.Wait(time.Second)
	require.True(t, s.Abort("workers"))
	s.Settle()
	assert.Equal(t, old, s.Ready())

	s.Roll("workers", true)
	s.Converge()
	s.Wait(time.Minute)
	assert.Empty(t, s.Surviving(old))
	assert.Equal(t, []string{"RolloutStarted", "RolloutFailed", "RolloutStarted", "RolloutFinished"}, in.events)
	for _, entry := range historyOf(s) {
		if entry.Ended && slices.Contains(old, entry.Object.Name) {
			assert.Equal(t, "drift", entry.Under())
		}
	}
}

func TestARollTakesTheNodesThatAreBehindFirst(t *testing.T) {
	s, old := workers(t, 3)
	s.Commit(Source{})
	s.Converge()
	require.NoError(t, s.AWS.SetGroupImage("workers", imageB))
	require.NoError(t, s.AWS.Kill(s.InstanceOf(old[0]).ID))
	s.Wait(time.Hour)
	_, err := s.AWS.AutoScaling().UpdateAutoScalingGroup(t.Context(), &autoscaling.UpdateAutoScalingGroupInput{
		AutoScalingGroupName: new("workers"), LaunchTemplate: &asgtypes.LaunchTemplateSpecification{LaunchTemplateName: new("workers"), Version: new("1")},
	})
	require.NoError(t, err)
	s.Wait(2 * time.Minute)
	s.Roll("workers", false)
	s.Commit(declared)
	s.Wait(5 * time.Second)
	first := slices.IndexFunc(s.Plan().Changes, func(c report.Change) bool { return c.Impact.Nodes > 0 })
	assert.Contains(t, s.Plan().Changes[first].Why, "version 2")
}

func TestACanaryOutlastsItsWindowByItsSoakAtMost(t *testing.T) {
	g := pool(2)
	s, old := owning(t, g)
	g.Image, g.Rollout = imageB, "soak: 10m"
	s.Commit(only(g))
	s.Wait(30 * time.Second)
	s.Commit(Source{Owned: []Owned{g}, Disruption: "allow: [{start: 2090-01-01, end: 2090-01-02}]"})
	s.Wait(5 * time.Minute)
	assert.Len(t, s.Ready(), 3)
	s.Wait(10 * time.Minute)
	assert.Equal(t, old, s.Ready())
}
