package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

const groupDocument = `---
apiVersion: nodetide.dev/v1alpha1
kind: NodeGroup
metadata:
  name: group-%d
spec:
  provider: autoScaling
  size: {min: 1, max: 20}
  subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
  template:
    image: ssm:/images/worker
    instanceTypes: [m7i.large, m6i.large]
    instanceProfile: nodes
    labels:
      team: team-%[1]d
    taints:
      - {key: team, value: team-%[1]d, effect: NoSchedule}
  rollout:
    maxSurge: 25%%
    soak: 5m
`

func BenchmarkValidate(b *testing.B) {
	const rounds = 5
	const files, documents = 100, 10_000
	folder := b.TempDir()
	var texts [files]strings.Builder
	texts[0].WriteString(clusterManifest("5f0c2d9e-0000-4000-8000-000000000000", "1"))
	for n := 1; n < documents; n++ {
		fmt.Fprintf(&texts[n%files], groupDocument, n)
	}
	for i := range texts {
		require.NoError(b, os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".yaml")), []byte(texts[i].String()), 0o600))
	}
	var ours, theirs runs
	for range rounds {
		ours.measure(b, sandbox.CleanEnviron(), program(b, "nodetide"), "validate", folder)
		theirs.measure(b, sandbox.CleanEnviron(), tool(b, tools.Kubeconform), "-strict", "-summary", "-schema-location", "../../schemas/{{.ResourceKind}}.json", folder)
	}
	require.Contains(b, theirs.output, "Valid: 10000")
	require.Regexp(b, "9,?999|10,?000", ours.output)
	row("validate", seconds(ours.time()), "kubeconform: "+seconds(theirs.time()), ratio(ours.time(), theirs.time(), 0.6))
}
