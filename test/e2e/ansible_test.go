//go:build alltools

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/tools"
)

// Every play has a local connection: the machines' addresses are made up.
const (
	firstPlaybook = `
- hosts: all
  connection: local
  gather_facts: false
  roles: [note]
`
	noteRole = `
- copy:
    dest: "{{ out }}/note"
    content: "{{ inventory_hostname }}|{{ motto }}|{{ nodetide_balancers[nodetide_balancer].address }}|{{ ansible_forks }}|{{ lookup('env', 'NODETIDE_GIT_TOKEN', 'AWS_SECRET_ACCESS_KEY') }}"
`
	secondPlaybook = `
- hosts: localhost
  gather_facts: false
  tasks:
  - raw: cd {{ out }} && echo run >> runs && if test -p hang; then sleep 600 > hang; fi && cat note permit
`
)

func TestInventoryAndPlaybooks(t *testing.T) {
	r := newRig(t)
	ansibleInventory, err := tools.Path(r.ctx, tools.AnsibleInventory)
	require.NoError(t, err)
	environ := []string{"PATH=" + filepath.Dir(ansibleInventory) + ":" + os.Getenv("PATH"), "ANSIBLE_HOME=" + t.TempDir(), "LC_ALL=C.UTF-8"}
	nodetide := func(args ...string) *process {
		cmd := r.command(append(args, "--path", "cluster.yaml")...)
		cmd.Env = append(append(cmd.Env, environ...), "NODETIDE_ALLOW_PLAYBOOKS=true", "NODETIDE_LEASE_DURATION=6s")
		return launch(t, cmd)
	}
	apply := func() *process { return nodetide("apply", "--yes", "--allow-playbooks") }
	put := func(path, content string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	out := t.TempDir()
	written := func(name string) []string {
		text, _ := os.ReadFile(filepath.Join(out, name))
		return strings.FieldsFunc(string(text), func(r rune) bool { return r == '|' || r == '\n' })
	}
	put(filepath.Join(r.source, "plays/first.yaml"), firstPlaybook)
	put(filepath.Join(r.source, "plays/second.yaml"), secondPlaybook)
	put(filepath.Join(r.source, "roles/note/tasks/main.yaml"), noteRole)
	r.addGroup(awssim.GroupSpec{Name: "workers", Min: 2, Max: 2, Desired: 2, Zones: r.AWS.Zones()[:1]})
	chosen := r.nodes()[1].Name
	r.write(
		r.cluster("hosts: {user: admin, port: 2222}"),
		manifest("NodeGroup", "web-workers", "provider: autoScaling", "existing: {name: workers}"),
		manifest("LoadBalancer", "edge", "provider: nlb", "nlb: {subnets: ["+awssim.Subnet(r.AWS.Zones()[0])+"]}", "roles: [{name: web, port: 80, nodeGroups: [web-workers]}]", "playbooks:",
			fmt.Sprintf("- {path: plays/first.yaml, limit: %s, forks: 3, extraVars: {out: %s, motto: '{{ 6 * 7 }}'}}", chosen, out),
			fmt.Sprintf("- {path: plays/second.yaml, retries: 1, extraVars: {out: %s}}", out)),
	)

	nodetide("plan", "--allow-playbooks").exits(0)
	assert.Contains(t, nodetide("apply", "--yes").exits(3).stdout.String(), "pass --allow-playbooks")
	require.Empty(t, written("note"))

	file := filepath.Join(t.TempDir(), "hosts.yaml")
	put(file, nodetide("inventory").exits(0).stdout.String())
	list := exec.Command(ansibleInventory, "--inventory", file, "--list")
	list.Env = environ
	listing := launch(t, list).exits(0)
	assert.Empty(t, listing.stderr.String())
	var listed struct {
		Workers struct{ Hosts []string } `json:"web_workers"`
	}
	require.NoError(t, json.Unmarshal([]byte(listing.stdout.String()), &listed))
	assert.ElementsMatch(t, []string{r.nodes()[0].Name, chosen}, listed.Workers.Hosts)
	assert.Contains(t, nodetide("inventory", "-o", "json").exits(0).stdout.String(), `"ansible_port": 2222`)

	// A run dies with its writer, and the next writer repeats it without counting a failure.
	require.NoError(t, syscall.Mkfifo(filepath.Join(out, "hang"), 0o600))
	var started, over atomic.Bool
	go func() {
		if pipe, err := os.Open(filepath.Join(out, "hang")); err == nil {
			defer pipe.Close()
			started.Store(true)
			_, _ = io.Copy(io.Discard, pipe)
			over.Store(true)
		}
	}()
	killed := apply()
	r.until("the second playbook to start", started.Load)
	killed.stop(syscall.SIGKILL)
	r.until("its command to end", over.Load)
	require.NoError(t, os.Remove(filepath.Join(out, "hang")))
	note := written("note")
	require.Len(t, note, 5)
	assert.Equal(t, []string{chosen, "{{ 6 * 7 }}"}, note[:2])
	assert.Contains(t, note[2], ".amazonaws.com")
	assert.Equal(t, []string{"3", ","}, note[3:], "the forks, and two variables that Ansible must not get")

	put(filepath.Join(out, "note"), "untouched")
	failed := apply().exits(3).stdout.String()
	assert.NotContains(t, failed, "No such file", "output may hold secrets")
	output, err := r.Client.CoreV1().Secrets("kube-system").Get(r.ctx, "nodetide-output", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprintf("%s", output.Data), "No such file")
	assert.Len(t, written("runs"), 3)
	put(filepath.Join(out, "permit"), "")
	apply().exits(3)
	r.nodetide("resume").exits(0)
	apply().exits(0)
	assert.Len(t, written("runs"), 4)
	assert.Equal(t, []string{"untouched"}, written("note"))

	plan := func() report.Report {
		return decoded[report.Report](nodetide("plan", "--allow-playbooks", "-o", "json").exits(0))
	}
	assert.Empty(t, plan().Changes)
	put(filepath.Join(r.source, "roles/note/tasks/main.yaml"), noteRole+"# edited\n")
	assert.True(t, says(report.Ready, "ansible-playbook")(plan()))
	require.NoError(t, os.Symlink(filepath.Join(out, "note"), filepath.Join(r.source, "plays/outside")))
	assert.True(t, says(report.Blocked, "leads outside the source")(plan()))
	assert.Equal(t, []string{"untouched"}, written("note"))
}
