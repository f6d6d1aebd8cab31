package aws_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

func TestAHookHoldsAnInstanceUntilItIsCompleted(t *testing.T) {
	f := newFixture(t)
	f.sim.AddQueue("notices")
	notifying := drainHook
	notifying.NotificationARN, notifying.RoleARN, notifying.Metadata = "arn:aws:sqs:us-east-1:123456789012:notices", "arn:aws:iam::123456789012:role/hooks", "text"
	f.addWeb(1, notifying)
	assert.Equal(t, []spec.LifecycleHook{notifying}, f.web().Hooks)
	id := f.cloud.Facts().Groups[0].Members[0]
	f.do(op.Terminate{Group: "web", Instance: id})
	f.wait(10 * time.Minute)
	assert.True(t, f.read(nodes(id)).Instances[id].Hooked)

	require.NoError(t, f.cloud.Listen(t.Context(), "notices"))
	notices := f.cloud.Facts().Notices
	last := notices[len(notices)-1]
	assert.Equal(t, world.Notice{ID: last.ID, Kind: world.TerminationHook, Instances: []string{id}, Hook: "drain", ReceivedAt: f.clock.now()}, last)

	quiet := awsop.SetHook{Group: "web", Owner: owner, Name: "drain", Hook: &drainHook}
	f.fails(op.Deferred, quiet)
	for range 2 {
		f.do(op.CompleteHook{Group: "web", Instance: id, Hook: "drain"})
		f.wait(5 * time.Minute)
	}
	instance := f.read(nodes(id)).Instances[id]
	assert.Equal(t, world.Terminated, instance.Phase)
	assert.False(t, instance.Hooked)
	f.do(quiet)
	assert.Equal(t, []spec.LifecycleHook{drainHook}, f.web().Hooks)
}

func TestARedeliveredNoticeIsHeldOnceAndReallyDeleted(t *testing.T) {
	f := newFixture(t)
	url := f.sim.AddQueue("notices")
	id := f.send(url, spotWarning)
	for range 2 {
		require.NoError(t, f.cloud.Listen(t.Context(), "notices"))
		f.wait(time.Minute)
	}
	want := []world.Notice{{ID: id, Kind: world.SpotInterruption, Instances: []string{"i-0a"}, ReceivedAt: epoch}}
	assert.Equal(t, want, f.read(workers()).Notices)
	assert.Equal(t, 1, f.sim.Counts()["GetQueueUrl"])

	f.sim.Deny("sqs:DeleteMessage")
	f.fails(op.Rejected, op.Acknowledge{Notice: id})
	assert.Equal(t, want, f.cloud.Facts().Notices)
	f.sim.ClearFaults()
	f.do(op.Acknowledge{Notice: id})

	f.wait(time.Minute)
	id = f.send(url, "rubbish")
	require.NoError(t, f.cloud.Listen(t.Context(), "notices"))
	assert.Equal(t, []world.Notice{{ID: id, Kind: world.Noise, ReceivedAt: f.clock.now()}}, f.cloud.Facts().Notices)
}

func TestAQueueURLIsNeverDialled(t *testing.T) {
	f := newFixture(t)
	decoy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the queue's URL was dialled") }))
	defer decoy.Close()
	require.ErrorContains(t, f.cloud.Listen(t.Context(), decoy.URL+"/123456789012/absent"), "sqs:ReceiveMessage")
	assert.Equal(t, 1, f.sim.Counts()["ReceiveMessage"])
}
