package ansible

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/spec"
)

func playbook(content string, timeout time.Duration) op.RunPlaybook {
	return op.RunPlaybook{
		Playbook: spec.Playbook{Path: "play.yaml", Forks: 1, Timeout: spec.Duration(timeout)},
		Files:    []spec.File{{Path: "play.yaml", Content: []byte(content)}},
	}
}

func TestMissingAnsibleIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	assert.ErrorContains(t, Runner{}.Run(t.Context(), playbook("", time.Minute)), "install ansible-core")
}

// failing runs a playbook that must fail, and returns the output that was kept.
func failing(t *testing.T, r Runner, o op.RunPlaybook) (kept string, err error) {
	r.Keep = func(_ context.Context, output []byte) (string, error) {
		kept = string(output)
		return "see the Secret", nil
	}
	err = r.Run(t.Context(), o)
	require.Error(t, err)
	return kept, err
}

func TestOnlyTheTailIsKept(t *testing.T) {
	output := &tail{}
	_, _ = output.Write([]byte(strings.Repeat("early\n", tailBytes) + "late"))
	assert.Len(t, output.kept, tailBytes)
	assert.True(t, strings.HasSuffix(string(output.kept), "late"))
}
