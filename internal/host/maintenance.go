package host

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

// maintenanceCall returns the function of scripts/maintenance.sh that carries out an op, and its arguments.
func (h *Hosts) maintenanceCall(o op.HostOp) (call []string) {
	switch o := o.(type) {
	case op.RunScript:
		if o.Own.Action != "" {
			o.Text = h.upgradeScript(o.Own)
		}
		return []string{"start_run", o.Name, o.ID, o.Try, strconv.Itoa(int(o.Limit / time.Second)), o.Text, o.Host.Name}
	case op.Reboot:
		return []string{"start_reboot", op.RebootRun, o.BootID, o.Try}
	case op.NoteRevision:
		return []string{"note_revision", o.Maintenance, o.Digest}
	}
	return nil
}

var errNewerRecord = errors.New("its record of maintenance was written by a newer release of nodetide; upgrade this one")

func parseMaintenance(found answer) (world.HostMaintenance, error) {
	facts := world.HostMaintenance{Files: found["exists"], Revisions: map[string]string{}, Runs: map[string]world.ScriptRun{}}
	var seconds int
	if _, err := fmt.Sscan(found.one("boot"), &facts.BootID, &seconds); err != nil {
		return facts, fmt.Errorf("reading its boot ID and uptime: %w", err)
	}
	facts.Uptime = time.Duration(seconds) * time.Second
	// A record that is cut short counts as none, so the work is done again.
	for _, line := range found["revision"] {
		if words := strings.Fields(line); len(words) > 1 && words[1] != "1" {
			return facts, errNewerRecord
		} else if len(words) == 3 {
			facts.Revisions[words[0]] = words[2]
		}
	}
	for _, line := range found["run"] {
		if words := strings.Fields(line); len(words) > 1 && words[1] != "1" {
			return facts, errNewerRecord
		} else if len(words) == 5 {
			status, unended := strconv.Atoi(words[4])
			output, _ := base64.StdEncoding.DecodeString(strings.Join(found.about("output", words[0]), "")) // As much as can be read will do.
			facts.Runs[words[0]] = world.ScriptRun{ID: words[2], Try: words[3], Ended: unended == nil, Status: status, Output: string(output)}
		}
	}
	return facts, nil
}
