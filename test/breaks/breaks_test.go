package breaks

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	simulation = "../simulation"
	invariants = 15
)

var seeds = flag.Int("seeds", 0, "build the simulation with each break, and play up to this many seeds; with 0, only check that each break still applies")

func TestEveryInvariantHasABreak(t *testing.T) {
	broken := map[int]bool{}
	for _, d := range defects {
		broken[d.invariant] = true
	}
	for n := 1; n <= invariants; n++ {
		assert.True(t, broken[n], "invariant %d", n)
	}
}

func TestBreaks(t *testing.T) {
	for _, d := range defects {
		t.Run(fmt.Sprint(d.invariant, " ", d.name), func(t *testing.T) {
			file, err := filepath.Abs(filepath.Join("../..", d.file))
			require.NoError(t, err)
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(text), d.old), "how often %s has %q; restate the break, and run `make breaks`", d.file, d.old)
			if *seeds > 0 {
				d.requireCaught(t, build(t, file, strings.Replace(string(text), d.old, d.new, 1)))
			}
		})
	}
}

// build returns the simulation's test binary, with other text in one file.
func build(t *testing.T, file, text string) string {
	dir := t.TempDir()
	broken, overlay, binary := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "simulation.test")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {file: broken}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(broken, []byte(text), 0o600))
	require.NoError(t, os.WriteFile(overlay, replacements, 0o600))
	out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlay, "-o", binary, simulation).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return binary
}

// requireCaught plays seeds until the break's own check fails one. A seed that fails in another way does not count.
func (d defect) requireCaught(t *testing.T, binary string) {
	violation := regexp.MustCompile(`violated: .*` + regexp.QuoteMeta(string(d.rule)) + `: .*` + regexp.QuoteMeta(d.detail) + `.*`)
	var otherwise []int
	for seed := 1; seed <= *seeds; seed++ {
		play := exec.CommandContext(t.Context(), binary, "-test.run", "^"+cmp.Or(d.life, "TestRandomLife")+"$", fmt.Sprint("-seed=", seed))
		play.Dir = simulation
		out, err := play.CombinedOutput()
		if err == nil {
			require.NotContains(t, string(out), "no tests to run")
			continue
		}
		if found := violation.Find(out); found != nil {
			t.Logf("seed %d %.200s\nseeds that failed in other ways: %v", seed, found, otherwise)
			return
		}
		otherwise = append(otherwise, seed)
	}
	t.Fatalf("no seed of %d broke the rule %q; seeds that failed in other ways: %v", *seeds, d.rule, otherwise)
}
