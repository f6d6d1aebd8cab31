//go:build alltools

package ansible

import (
	"encoding/json"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
	"github.com/nodetide/nodetide/test/gitserver"
	"github.com/nodetide/nodetide/test/tools"
)

func useAnsible(t *testing.T) {
	path, err := tools.Path(t.Context(), tools.AnsiblePlaybook)
	require.NoError(t, err)
	t.Setenv("PATH", filepath.Dir(path)+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("ANSIBLE_HOME", t.TempDir())
	t.Setenv("LC_ALL", "C.UTF-8")
}

func TestAnsibleAcceptsAwkwardNames(t *testing.T) {
	useAnsible(t)
	machines := func(name string, hosts ...world.HostRef) world.HostGroup {
		return world.HostGroup{Name: name, Hosts: hosts}
	}
	inventory := NewInventory(world.Inventory{
		Cluster: "{{ 6 * 7 }}", Access: spec.Hosts{User: "no", Port: 2222, Sudo: true, JumpHost: "bastion.example:22"},
		Groups: []world.HostGroup{
			machines("2nd"), machines("all"), machines("a-b"), machines("a.b"),
			machines("edge", world.HostRef{Name: "edge", Address: "192.0.2.1"}, world.HostRef{Name: "{{ x }}[1:3]", Address: "2001:db8::1"}, world.HostRef{Name: "10", Address: "192.0.2.3"}),
		},
		Balancers: []world.InventoryBalancer{{HostGroup: machines("edge", world.HostRef{Name: "lb.example", Address: "lb.example"})}},
	})
	var asYAML strings.Builder
	require.NoError(t, inventory.WriteYAML(&asYAML))
	asJSON, err := json.Marshal(inventory)
	require.NoError(t, err)

	for name, content := range map[string]string{"hosts.yaml": asYAML.String(), "hosts.json": string(asJSON)} {
		file := filepath.Join(t.TempDir(), name)
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		var warnings strings.Builder
		cmd := exec.Command("ansible-inventory", "--list", "--inventory", file)
		cmd.Stderr = &warnings
		out, err := cmd.Output()
		require.NoError(t, err)
		require.Empty(t, warnings.String(), name)
		var listed map[string]struct {
			Hosts, Children []string
			Hostvars        map[string]map[string]json.RawMessage
		}
		require.NoError(t, json.Unmarshal(out, &listed))
		assert.ElementsMatch(t, []string{"group_2nd", "group_all", "a_b", "group_a_b", "edge"}, listed["node_groups"].Children)
		assert.Equal(t, []string{"lb.example"}, listed["balancer_edge"].Hosts)
		hosts := listed["_meta"].Hostvars
		assert.Equal(t, []string{"10", "192.0.2.1", "2001:db8::1", "lb.example"}, slices.Sorted(maps.Keys(hosts)))
		for variable, value := range map[string]string{
			"ansible_host": `"192.0.2.3"`, "ansible_user": `"no"`, "ansible_port": "2222", "ansible_become": "true",
			"ansible_ssh_common_args": `"-o ProxyJump=no@bastion.example:22"`, "nodetide_cluster": `{"__ansible_unsafe": "{{ 6 * 7 }}"}`,
		} {
			assert.JSONEq(t, value, string(hosts["10"][variable]), name)
		}
	}
}

func TestRunEndsAtItsTimeout(t *testing.T) {
	useAnsible(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	began := time.Now()
	_, err := failing(t, Runner{}, playbook("- {hosts: localhost, gather_facts: false, tasks: [{raw: sleep 600}]}", 2*time.Second))
	assert.ErrorContains(t, err, "stopped at its timeout of 2s")
	assert.Less(t, time.Since(began), time.Minute)
	left, _ := filepath.Glob(filepath.Join(temporary, "nodetide-*"))
	assert.Empty(t, left)
}

func TestOutputIsKeptOutOfTheError(t *testing.T) {
	useAnsible(t)
	kept, err := failing(t, Runner{}, playbook("- {hosts: localhost, gather_facts: false, tasks: [{fail: {msg: hunter2}}]}", time.Minute))
	assert.Contains(t, kept, "hunter2")
	assert.EqualError(t, err, "ansible-playbook ended with exit status 2; see the Secret")
}

// The server runs no command for Ansible, so only the way in which the run fails tells how far it came.
func TestHostKeysAreVerified(t *testing.T) {
	useAnsible(t)
	t.Setenv("ANSIBLE_HOST_KEY_CHECKING", "0")
	t.Setenv("SSH_AUTH_SOCK", "")
	repo, err := gitserver.New(t.TempDir())
	require.NoError(t, err)
	server, err := repo.StartSSH()
	require.NoError(t, err)
	defer server.Close()
	address := netip.MustParseAddrPort(server.Address)
	run := playbook("- {hosts: all, gather_facts: false, tasks: [{raw: 'true'}]}", 2*time.Minute)
	run.Inventory = world.Inventory{
		Access: spec.Hosts{User: "git", Port: int(address.Port())},
		Groups: []world.HostGroup{{Name: "edge", Hosts: []world.HostRef{{Name: "one", Address: address.Addr().String()}}}},
	}
	output := func(r Runner) string {
		kept, _ := failing(t, r, run)
		return kept
	}
	strangers := Runner{KeyFile: server.KeyFile, KnownHostsFile: filepath.Join(t.TempDir(), "100% none")}
	assert.Contains(t, output(strangers), "Host key verification failed")
	assert.Contains(t, output(Runner{KeyFile: server.KeyFile, KnownHostsFile: server.KnownHostsFile}), "PTY allocation request failed", "that is asked for after the login")

	run.Inventory.Access.User, run.Inventory.Access.JumpHost = "other", "git@"+server.Address
	assert.Contains(t, output(strangers), "Host key verification failed")
}
