package git

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheMergeBaseIsWhereABranchParted(t *testing.T) {
	dir := t.TempDir()
	run := func(args ...string) string {
		out, err := exec.Command("git", append([]string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com"}, args...)...).CombinedOutput()
		require.NoError(t, err, string(out))
		return strings.TrimSpace(string(out))
	}
	commit := func(subject string) { run("commit", "--allow-empty", "--no-gpg-sign", "-m", subject) }
	run("init", "-b", "main")
	commit("shared")
	parted := run("rev-parse", "HEAD")
	commit("main moves on")
	run("checkout", "-b", "request", parted)
	commit("one")
	commit("two")
	assert.Equal(t, parted, MergeBase(t.Context(), dir, "", "main"))
	assert.Empty(t, MergeBase(t.Context(), dir, "", "missing"))
}
