package aws_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/test/awssim"
)

func TestACommandRunsOnTheInstanceWithThatIDOrAddress(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.sim.AddInstance("10.0.9.1")
	wanted := f.sim.AddInstance("10.0.9.2")
	f.sim.SetAgent(func(on awssim.Instance, script string) (string, string, int) { return on.ID, script, 3 })
	for _, host := range []world.HostRef{{Instance: wanted.ID, Address: "10.0.9.1"}, {Address: wanted.PrivateIP}, {Address: wanted.PrivateDNSName}} {
		stdout, stderr, status, err := f.cloud.Run(t.Context(), host, "one\ntwo")
		require.NoError(t, err)
		assert.Equal(t, []any{wanted.ID, "one\ntwo", 3}, []any{stdout, stderr, status})
	}
}

func TestACommandsErrorSaysWhetherItMayHaveRun(t *testing.T) {
	t.Parallel()
	answer := func(stdout string, status int) func(*fixture, context.CancelFunc) {
		return func(f *fixture, _ context.CancelFunc) {
			f.sim.SetAgent(func(awssim.Instance, string) (string, string, int) { return stdout, "", status })
		}
	}
	inject := func(kind awssim.FaultKind) func(*fixture, context.CancelFunc) {
		return func(f *fixture, _ context.CancelFunc) {
			f.sim.Inject(awssim.Fault{Operation: "SendCommand", Kind: kind, Times: 1})
		}
	}
	for says, c := range map[string]struct {
		class   op.Failure
		prepare func(*fixture, context.CancelFunc)
	}{
		"AmazonSSMManagedInstanceCore":    {op.Rejected, func(f *fixture, _ context.CancelFunc) { f.sim.SetAgent(nil) }},
		"all have the private address":    {op.Rejected, func(f *fixture, _ context.CancelFunc) { f.sim.AddInstance("10.0.9.1") }},
		"no running instance":             {op.Rejected, func(f *fixture, _ context.CancelFunc) { require.NoError(f, f.sim.Kill(f.sim.Instances()[0].ID)) }},
		"denied ssm:SendCommand":          {op.Rejected, func(f *fixture, _ context.CancelFunc) { f.sim.Deny("ssm:SendCommand") }},
		"denied ssm:GetCommandInvocation": {op.Unknown, func(f *fixture, _ context.CancelFunc) { f.sim.Deny("ssm:GetCommandInvocation") }},
		"Rate exceeded":                   {op.Deferred, inject(awssim.Throttle)},
		"calling ssm:SendCommand":         {op.Unknown, inject(awssim.LoseReply)},
		"could not deliver":               {op.Deferred, answer("", -1)},
		"cut the output":                  {op.Unknown, answer(strings.Repeat("é", 24001), 0)},
		"context canceled": {op.Unknown, func(f *fixture, cancel context.CancelFunc) {
			f.sim.SetAgent(func(awssim.Instance, string) (string, string, int) { cancel(); return "", "", 0 })
		}},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			f.sim.AddInstance("10.0.9.1")
			answer("facts", 0)(f, cancel)
			c.prepare(f, cancel)
			stdout, _, _, err := f.cloud.Run(ctx, world.HostRef{Address: "10.0.9.1"}, "true")
			require.ErrorContains(t, err, says)
			assert.Equal(t, c.class, op.Classify(err))
			assert.Empty(t, stdout)
		})
	}
}
