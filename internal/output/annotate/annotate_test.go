package annotate_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/output/annotate"
	"github.com/nodetide/nodetide/spec"
)

var awkward = []annotate.Finding{{Diagnostic: spec.Diagnostic{File: "a:b,c#\n.yaml", Line: 2, Column: 3, Message: "5%\r\n::error::[x](y) {0}"}}}

func TestAFindingIsOneWorkflowCommand(t *testing.T) {
	var out strings.Builder
	require.NoError(t, annotate.GitHub(&out, awkward))
	assert.Equal(t, "::error file=a%3Ab%2Cc#%0A.yaml,line=2,col=3,title=nodetide::5%25%0D%0A::error::[x](y) {0}\n", out.String())
}

func TestSARIFKeepsPathsRelativeAndMessagesPlain(t *testing.T) {
	var out strings.Builder
	require.NoError(t, annotate.SARIF(&out, "v1", awkward))
	assert.Contains(t, out.String(), `"uri": "./a:b,c%23%0A.yaml"`)
	assert.Contains(t, out.String(), `\\[x\\](y) {{0}}"`)
}
