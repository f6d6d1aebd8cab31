package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/tools"
)

var fenced = regexp.MustCompile("(?ms)^```(?:yaml title=\"(.*?)\"|console)\n(.*?)^```$")

func newSeededRig(t *testing.T) *rig {
	r := newRig(t)
	require.NoError(t, r.Seed(r.ctx))
	return r
}

func TestTheGuidesDoWhatTheySay(t *testing.T) {
	t.Parallel()
	guides, err := filepath.Glob("../../docs/guides/[a-z]*.md")
	require.NoError(t, err)
	require.NotEmpty(t, guides)
	for _, guide := range guides {
		t.Run(filepath.Base(guide), func(t *testing.T) {
			text, err := os.ReadFile(guide)
			require.NoError(t, err)
			r := newSeededRig(t)
			reader := newReader(r)
			for _, block := range fenced.FindAllStringSubmatch(string(text), -1) {
				if name := block[1]; name != "" {
					require.NoError(t, os.WriteFile(filepath.Join(r.source, name), []byte(block[2]), 0o600))
					continue
				}
				for _, step := range strings.Split("\n"+block[2], "\n$ ")[1:] {
					command, output, _ := strings.Cut(step, "\n")
					reader.types(command, output)
				}
			}
		})
	}
}

// reader is someone at a shell, who has done what the guides' first page says.
type reader struct {
	*rig
	// variables holds the assignments that they have typed.
	variables []string
}

func newReader(r *rig) *reader {
	require.NoError(r.t, os.CopyFS(filepath.Join(r.source, "examples"), os.DirFS("../../examples")))
	person := &reader{rig: r}
	person.types("git init -b main repo", "")
	r.source = filepath.Join(r.source, "repo")
	r.grant("turndown=true")
	r.nodetide("run", ".", "--ref", "main", "--interval", "500ms", "--bind")
	return person
}

func (r *reader) run(command string) (string, error) {
	kubectl, err := tools.Path(r.ctx, tools.Kubectl)
	require.NoError(r.t, err)
	ctx, cancel := context.WithTimeout(r.ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.WaitDelay = r.source, time.Second
	cmd.Env = slices.Concat(r.Environ(), r.variables, []string{
		"PATH=" + strings.Join([]string{filepath.Dir(binary), filepath.Dir(kubectl), os.Getenv("PATH")}, ":"), "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=reader", "GIT_AUTHOR_EMAIL=reader@example.com", "GIT_COMMITTER_NAME=reader", "GIT_COMMITTER_EMAIL=reader@example.com",
	})
	output, err := cmd.CombinedOutput()
	return string(output), err
}

var onlyLooks = regexp.MustCompile(`^nodetide (nodes|groups|why|status|retire .* --dry-run)`)

// types runs a command, whose output must have those lines in that order. One that only looks is repeated until it does.
func (r *reader) types(command, lines string) {
	r.t.Helper()
	if name, inner, assigns := strings.Cut(command, "=$("); assigns {
		value, err := r.run(strings.TrimSuffix(inner, ")"))
		require.NoError(r.t, err, value)
		r.variables = append(r.variables, name+"="+value)
		return
	}
	pattern := "(?m)"
	for line := range strings.Lines(lines) {
		pattern += "^" + regexp.MustCompile(` *… *`).ReplaceAllLiteralString(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")), ".*") + "$(?s:.*)"
	}
	check := func(context.Context) error {
		output, err := r.run(command)
		if (err != nil && lines == "") || !regexp.MustCompile(pattern).MatchString(output) {
			return errors.Join(err, fmt.Errorf("%s printed\n%s\nand the guide has\n%s", command, output, lines))
		}
		return nil
	}
	if onlyLooks.MatchString(command) {
		r.await("the output", check)
	} else {
		require.NoError(r.t, check(r.ctx))
	}
}

func TestEveryExampleAppliesInTheSandbox(t *testing.T) {
	t.Parallel()
	for _, example := range []string{"eks", "kubeadm", "lifecycle", "rollout", "fleet/staging", "fleet/production"} {
		t.Run(example, func(t *testing.T) {
			r := newSeededRig(t)
			require.NoError(t, os.CopyFS(r.source, os.DirFS("../../examples")))
			require.NoError(t, os.Mkdir(filepath.Join(r.source, ".git"), 0o700))
			person := &reader{rig: r}
			person.types("nodetide apply --yes --bind "+example, "")
		})
	}
}
