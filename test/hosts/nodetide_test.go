//go:build hosts

package hosts_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/hosts"
)

var binary = flag.String("nodetide", "../../bin/nodetide", "the built program")

// The exit statuses of apply.
const (
	settled      = 0
	awaitsAClock = 2
	blocked      = 3
)

// process is one run of nodetide. It ends with the test at the latest.
type process struct {
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	ended          chan struct{}
}

func (r *rig) start(args ...string) *process {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	p := &process{cmd: exec.CommandContext(ctx, r.binary, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = r.source, &p.stdout, &p.stderr
	p.cmd.Env = slices.Concat(os.Environ(),
		[]string{"HOME=" + r.t.TempDir(), "KUBECONFIG=" + r.kubeconfig, "NODETIDE_CLOUD_POLL=500ms", "NODETIDE_LEASE_DURATION=10s", "NODETIDE_PAGE_ADDRESS=off"}, r.env)
	require.NoError(r.t, p.cmd.Start())
	go func() {
		defer close(p.ended)
		defer cancel()
		_ = p.cmd.Wait()
	}()
	r.t.Cleanup(func() {
		p.wait()
		if r.t.Failed() {
			r.t.Logf("nodetide %v\n%s%s", args, &p.stdout, &p.stderr)
		}
	})
	return p
}

func (p *process) wait() (status int) {
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

func sshAccess() []string {
	return []string{"NODETIDE_HOST_SSH_KEY=" + hosts.SSHKey, "NODETIDE_HOST_KNOWN_HOSTS=" + hosts.KnownHosts}
}

// finish waits for a run that prints a plan, and must end with one of the statuses.
func (r *rig) finish(p *process, statuses ...int) (plan report.Report) {
	r.t.Helper()
	status := p.wait()
	err := json.Unmarshal(p.stdout.Bytes(), &plan)
	var left strings.Builder
	for _, change := range plan.Changes {
		fmt.Fprintf(&left, "%s is %s: %s\n", change.Object, change.Outcome.State, change.Outcome.Detail)
	}
	// The whole output follows much later in the log.
	require.Contains(r.t, statuses, status, "the exit status of %s\n%s%s", p.cmd.Args[1], &left, lastLine(p.stderr.String()))
	require.NoError(r.t, err)
	return plan
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndex(text, "\n")+1:]
}

func (r *rig) plan() report.Report {
	r.t.Helper()
	return r.finish(r.start("plan", "--allow-scripts", "-o", "json"), settled)
}

func (r *rig) startApply() *process {
	return r.start("apply", "--yes", "--detailed-exitcode", "--allow-mass-delete", "--allow-scripts", "-o", "json")
}

// settle applies, and again after a soak, and requires an empty plan.
func (r *rig) settle() {
	r.t.Helper()
	for range 3 {
		left := r.finish(r.startApply(), settled, awaitsAClock)
		timer := slices.IndexFunc(left.Changes, func(c report.Change) bool { return c.Outcome.Awaits == report.Timer })
		if timer < 0 {
			break
		}
		time.Sleep(min(time.Until(left.Changes[timer].Outcome.Until), soak))
	}
	require.Empty(r.t, r.plan().Changes)
}

// killWhen starts an apply, and kills it as soon as something is seen.
func (r *rig) killWhen(what string, seen func() bool) {
	r.t.Helper()
	p := r.startApply()
	for !seen() {
		select {
		case <-p.ended:
			require.Fail(r.t, "apply ended before "+what)
		case <-time.After(20 * time.Millisecond):
		}
	}
	require.NoError(r.t, p.cmd.Process.Kill())
	p.wait()
}

// change returns the plan's first change to an object of that kind.
func (r *rig) change(plan report.Report, kind string) report.Change {
	r.t.Helper()
	at := slices.IndexFunc(plan.Changes, func(c report.Change) bool { return c.Object.Kind == kind })
	require.GreaterOrEqual(r.t, at, 0, "no change to %s among %+v", kind, plan.Changes)
	return plan.Changes[at]
}
