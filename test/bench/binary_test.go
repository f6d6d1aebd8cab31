package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/sandbox"
)

func BenchmarkBinary(b *testing.B) {
	stripped := filepath.Join(b.TempDir(), "nodetide")
	output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", stripped, "../../cmd/nodetide").CombinedOutput()
	require.NoError(b, err, "%s", output)
	ours, err := os.Stat(stripped)
	require.NoError(b, err)
	row("the binary, stripped", megabytes(ours.Size()), "", "")

	var version runs
	for range 21 {
		version.measure(b, sandbox.CleanEnviron(), stripped, "version")
	}
	row("`nodetide version`", millis(version.time()), "", "")
}
