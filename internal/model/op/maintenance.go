package op

import (
	"time"

	"github.com/nodetide/nodetide/internal/model/state"
)

// RunScript starts a script of the source's, and does not wait for it. It does nothing if the last run of that Name has that ID and Try.
type RunScript struct {
	OnHost
	// Name is that of the Maintenance, a dot and the field.
	Name, ID, Try string
	Text          string
	Own           UpgradeStep
	Limit         time.Duration
}

func (o RunScript) String() string { return "run script " + o.Name + " on " + o.Host.Name }

// RebootRun is the name of a Reboot among a machine's runs. Its ID there is the boot ID.
const RebootRun = "reboot"

// Reboot has a machine reboot itself. It is stale unless that still has the boot ID, so no repeat reboots it twice.
type Reboot struct {
	OnHost
	BootID, Try string
}

func (o Reboot) String() string { return "reboot " + o.Host.Name }

// NoteRevision records on a machine that a Maintenance has been done there.
type NoteRevision struct {
	OnHost
	Maintenance, Digest string
}

func (o NoteRevision) String() string {
	return "note on " + o.Host.Name + " that Maintenance " + o.Maintenance + " is done"
}

// RebootInstance has the cloud reboot a machine. It has no precondition, and so must not be repeated.
type RebootInstance struct{ Instance string }

func (RebootInstance) OnCloud()         {}
func (o RebootInstance) Target() string { return "reboot/" + o.Instance }
func (o RebootInstance) String() string { return "reboot instance " + o.Instance }

// ShowOutput is the command that prints what KeepOutput has stored.
const ShowOutput = "`kubectl -n kube-system get secret nodetide-output -o go-template='{{.data.v1 | base64decode}}'`"

// KeepOutput puts a failed script's last lines where only those who may read Secrets see them.
type KeepOutput struct{ Of, Text string }

// ID is the same for two that keep the same.
func (o KeepOutput) ID() string { return state.Digest(o.Of + o.Text) }

func (KeepOutput) OnCluster()       {}
func (KeepOutput) Target() string   { return "output" }
func (o KeepOutput) String() string { return "keep the output of " + o.Of }
