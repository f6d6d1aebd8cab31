package aws_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/test/awssim"
)

func TestOwnWritesShowWhileAWSLags(t *testing.T) {
	f := newFixture(t)
	id := f.addWorkers()[0]
	f.sim.SetFaults(awssim.Faults{Lag: 20 * time.Second})
	before := f.read(workers())

	f.do(resize(3, 4))
	assert.Equal(t, size(4), f.cloud.Facts().Groups[0].Size)
	f.fails(op.Outdated, resize(3, 4))
	f.wait(5 * time.Second)
	f.do(shrink(id, 4))
	f.fails(op.Outdated, op.Terminate{Group: "workers", Instance: id})
	for range 6 {
		facts := f.read(workers())
		assert.Equal(t, size(3), facts.Groups[0].Size)
		assert.Equal(t, world.Terminating, facts.Instances[id].Phase)
		f.wait(5 * time.Second)
	}
	assert.Equal(t, world.InService, before.Instances[id].Phase, "earlier facts never change")
}

func TestSomeoneElsesSizeWins(t *testing.T) {
	for name, tc := range map[string]struct {
		meanwhile func(*fixture)
		theirs    int32
	}{
		"at once, at a third value": {func(*fixture) {}, 6},
		"once ours has been seen":   {func(f *fixture) { f.read(workers()) }, 3},
		"after a minute":            {func(f *fixture) { f.wait(time.Minute) }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.addWorkers()
			f.do(resize(3, 4))
			tc.meanwhile(f)
			f.setDesired(tc.theirs)
			assert.Equal(t, size(int(tc.theirs)), f.read(workers()).Groups[0].Size)
		})
	}
}

func TestATerminationWithALostReplySettlesTheWritesBeforeIt(t *testing.T) {
	f := newFixture(t)
	id := f.addWorkers()[0]
	f.do(resize(3, 4))
	f.sim.Inject(awssim.Fault{Operation: "TerminateInstanceInAutoScalingGroup", Kind: awssim.LoseReply})
	f.fails(op.Unknown, shrink(id, 4))
	assert.Equal(t, size(3), f.read(workers()).Groups[0].Size)
}

func TestATerminatedInstanceStaysEndedWhileOnlyEC2Lags(t *testing.T) {
	f := newFixture(t)
	id := f.addWorkers()[0]
	f.sim.SetFaults(awssim.Faults{ServiceLag: map[awssim.Service]time.Duration{awssim.ServiceEC2: 50 * time.Second}})
	f.do(shrink(id, 3))
	f.wait(40 * time.Second)
	assert.Equal(t, world.Terminating, f.read(nodes(id)).Instances[id].Phase)
}

// With no other writer, no lag under a minute and no failed read can make the facts differ from the truth.
func TestFactsTrackTheTruthOfOurOwnWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clock := &clock{}
		sim := awssim.New(awssim.Config{Now: clock.now})
		_, err := sim.AddGroup(awssim.GroupSpec{Name: "workers", Min: 1, Max: 9, Desired: 3})
		require.NoError(t, err)
		cloud := aws.New(directClients(sim), region, clock.now)
		require.NoError(t, cloud.Refresh(t.Context(), workers()))
		sim.SetFaults(awssim.Faults{Lag: time.Duration(rapid.IntRange(0, 59).Draw(t, "lag")) * time.Second})
		group := func() *world.Group { return cloud.Facts().Groups[0] }

		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) {
				clock.elapsed.Add(int64(rapid.IntRange(1, 40).Draw(t, "seconds")) * int64(time.Second))
				sim.Step()
			},
			"refresh": func(t *rapid.T) { require.NoError(t, cloud.Refresh(t.Context(), workers())) },
			"fail to refresh": func(t *rapid.T) {
				sim.Inject(awssim.Fault{Operation: "DescribeInstances", Kind: awssim.Fail, Times: 1})
				failed := cloud.Refresh(t.Context(), workers("i-0dead"))
				require.Error(t, failed)
				require.NoError(t, cloud.Refresh(t.Context(), workers()))
			},
			"resize": func(t *rapid.T) {
				require.NoError(t, cloud.Do(t.Context(), resize(group().Size.Desired, rapid.IntRange(1, 5).Draw(t, "desired"))))
			},
			"suspend": func(t *rapid.T) {
				require.NoError(t, cloud.Do(t.Context(), op.SetProcess{Group: "workers", Process: awsworld.ProcessRebalance, Suspended: rapid.Bool().Draw(t, "on")}))
			},
			"terminate": func(t *rapid.T) {
				alive := slices.DeleteFunc(sim.Instances(), func(i awssim.Instance) bool { return i.End != "" || !slices.Contains(group().Members, i.ID) })
				if len(alive) == 0 {
					return
				}
				o := shrink(alive[rapid.IntRange(0, len(alive)-1).Draw(t, "member")].ID, group().Size.Desired)
				o.Shrink = o.Size.Desired > 1 && rapid.Bool().Draw(t, "shrink")
				require.NoError(t, cloud.Do(t.Context(), o))
			},
			"": func(t *rapid.T) {
				truth, _ := sim.Group("workers")
				require.Equal(t, size(truth.Desired), group().Size)
				require.Len(t, group().Suspended, len(truth.Suspended))
				for _, i := range sim.Instances() {
					if shown := cloud.Facts().Instances[i.ID]; shown != nil && i.End == awssim.EndTerminateInGroup {
						require.Contains(t, []world.Phase{world.Terminating, world.Terminated}, shown.Phase)
					}
				}
			},
		})
	})
}
