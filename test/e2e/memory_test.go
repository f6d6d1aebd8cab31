package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnySourceIsLoadedOrRefusedWithin400MiB(t *testing.T) {
	tools := t.TempDir()
	// It builds its own nodetide, since the race detector multiplies memory.
	built, err := exec.Command("go", "build", "-o", tools, "../cmd/peak", "../../cmd/nodetide").CombinedOutput()
	require.NoError(t, err, "%s", built)
	keeping := func(entries int) string {
		return "---\n" + manifest("Turndown", "nights", "keep: {namespaces: ["+strings.Repeat("a,", entries)+"a]}") + "\n"
	}
	for name, file := range map[string]string{
		"one long list":             keeping(7 << 20),
		"many lists":                strings.Repeat(keeping(240_000), 30),
		"many lists of other tools": strings.Repeat("---\nlist: ["+strings.Repeat("a,", 240_000)+"a]\n", 12),
		"one long text":             manifest("NodeGroup", "workers", "template: {userData: "+strings.Repeat("a", 15<<20)+"}"),
	} {
		t.Run(name, func(t *testing.T) {
			source := t.TempDir()
			for i := range 4 {
				require.NoError(t, os.WriteFile(filepath.Join(source, fmt.Sprint(i, ".yaml")), []byte(file), 0o600))
			}
			out, _ := exec.Command(filepath.Join(tools, "peak"), filepath.Join(tools, "nodetide"), "validate", source).Output() // It is refused.
			var took, peak int
			_, err := fmt.Sscan(string(out), &took, &peak)
			require.NoError(t, err)
			t.Log(peak>>20, "MiB")
			assert.Less(t, peak>>20, 400)
		})
	}
}
