package ansible

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const writerVariable = "NODETIDE_TEST_WRITER"

// Like Ansible, this dies of a second SIGTERM before it has dealt with the first. It starts quicker, so the race can be run often.
const touchyProgram = `#!/bin/sh
exec >"$ANSIBLE_HOME/said"
trap 'trap - TERM; sleep 0.05; echo stopped; kill $!; exit' TERM
sleep 20 >/dev/null &
echo started
wait
`

func TestAKilledWriterSignalsItsRunOnce(t *testing.T) {
	if os.Getenv(writerVariable) != "" {
		// Each thread that dies is a chance for another signal.
		for range 100 {
			go func() {
				runtime.LockOSThread()
				<-t.Context().Done()
			}()
		}
		require.NoError(t, Runner{}.Run(t.Context(), playbook("", time.Minute)))
		return
	}
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, program), []byte(touchyProgram), 0o700))
	require.NoError(t, syscall.Mkfifo(filepath.Join(folder, "said"), 0o600))
	for round := range 40 {
		writer := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		writer.Env = append(os.Environ(), writerVariable+"=1", "ANSIBLE_HOME="+folder, "TMPDIR="+folder, "PATH="+folder+":"+os.Getenv("PATH"))
		require.NoError(t, writer.Start())
		pipe, err := os.Open(filepath.Join(folder, "said"))
		require.NoError(t, err)
		said := bufio.NewReader(pipe)
		first, err := said.ReadString('\n')
		require.NoError(t, err)
		require.NoError(t, writer.Process.Kill())
		require.ErrorContains(t, writer.Wait(), "killed")
		rest, err := io.ReadAll(said)
		require.NoError(t, err)
		require.NoError(t, pipe.Close())
		assert.Equal(t, "started\nstopped\n", first+string(rest), "round %d", round)
	}
}
