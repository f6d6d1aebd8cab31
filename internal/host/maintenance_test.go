package host

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

func bootedMachine(t *testing.T) *machine {
	m := newMachine(t)
	m.write("proc/sys/kernel/random/boot_id", "boot-1\n")
	m.write("proc/uptime", "3600.25 7000.10\n")
	return m
}

func (m *machine) maintenance(files ...string) world.HostMaintenance {
	m.awaitIdle()
	return m.read(world.HostWant{Maintenance: true, Files: files}).Maintenance
}

func (m *machine) runScript(try, text string, limit time.Duration) world.ScriptRun {
	require.NoError(m.t, m.Do(m.t.Context(), op.RunScript{OnHost: there, Name: "patch.run", ID: "id", Try: try, Text: text, Limit: limit}))
	return m.maintenance().Runs["patch.run"]
}

func TestWhatMakesAMachineDueIsRead(t *testing.T) {
	m := bootedMachine(t)
	m.write("run/it's due", "")
	require.NoError(t, m.Do(t.Context(), op.NoteRevision{OnHost: there, Maintenance: "patch", Digest: "abc"}))
	facts := m.maintenance("/run/it's due", "/run/$(absent)")
	assert.Equal(t, world.HostMaintenance{
		BootID: "boot-1", Uptime: time.Hour, Files: []string{"/run/it's due"}, Revisions: map[string]string{"patch": "abc"}, Runs: map[string]world.ScriptRun{},
	}, facts)
}

func TestHowAScriptEnds(t *testing.T) {
	for name, c := range map[string]struct {
		text, output string
		limit        time.Duration
		status       int
	}{
		"the output of a success stays on the machine": {text: "echo fine", limit: time.Minute},
		"the first command that fails ends it":         {text: "echo \"on $NODETIDE_NODE\" >&2\n(exit 3)\necho never", limit: time.Minute, status: 3, output: "on node-1\n"},
		"a first line chooses the interpreter":         {text: "#!/bin/sh\nfalse\necho on\nexit 4", limit: time.Minute, status: 4, output: "on\n"},
		"the time limit ends it":                       {text: "echo waiting; exec sleep 600", limit: time.Second, status: 124, output: "waiting\n"},
		"what it leaves running holds no lock":         {text: "while [ -d \"${0%/*}\" ]; do sleep 1; done &", limit: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, world.ScriptRun{ID: "id", Try: "1", Ended: true, Status: c.status, Output: c.output}, bootedMachine(t).runScript("1", c.text, c.limit))
		})
	}
}

func TestAScriptRunsOnceForEachTry(t *testing.T) {
	m := bootedMachine(t)
	for _, try := range []string{"1", "1", "2"} {
		m.runScript(try, "echo "+try+" >>"+quote(m.path("ran")), time.Minute)
	}
	assert.Equal(t, "1\n2\n", m.content("ran"))
}

func TestAMachineIsRebootedOnceAndOnlyFromTheBootThatWasSeen(t *testing.T) {
	m := bootedMachine(t)
	m.program("systemctl", `echo "$@" >>"$root/asked"`)
	for range 2 {
		require.NoError(t, m.Do(t.Context(), op.Reboot{OnHost: there, BootID: "boot-1", Try: "1"}))
		m.awaitIdle()
	}
	m.write("proc/sys/kernel/random/boot_id", "boot-2\n")
	requireClass(t, op.Outdated, "rebooted already", m.Do(t.Context(), op.Reboot{OnHost: there, BootID: "boot-1", Try: "2"}))
	assert.Equal(t, "reboot\n", m.content("asked"))
}

func TestARecordOfANewerReleaseIsNotGuessedAt(t *testing.T) {
	m := bootedMachine(t)
	require.NoError(t, m.Do(t.Context(), op.NoteRevision{OnHost: there, Maintenance: "patch", Digest: "abc"}))
	record := m.path("var/lib/nodetide/maintenance/patch.revision")
	require.FileExists(t, record)
	require.NoError(t, os.WriteFile(record, []byte("2 abc\n"), 0o600))
	_, err := m.Read(t.Context(), somewhere, world.HostWant{Maintenance: true})
	require.ErrorContains(t, err, "newer release")
}
