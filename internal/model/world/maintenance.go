package world

import "time"

// HostMaintenance is what tells whether a machine is due for work, and how that has gone.
type HostMaintenance struct {
	BootID string
	Uptime time.Duration
	// Files holds those that were asked for and exist.
	Files []string
	// Revisions holds, by the name of a Maintenance, a digest of the revision that was last done.
	Revisions map[string]string
	// Runs holds the last run under each name that op.RunScript was given, and op.RebootRun.
	Runs map[string]ScriptRun
}

// ScriptRun is a script that was started.
type ScriptRun struct {
	// ID and Try are the op's.
	ID, Try string
	// Ended is false while it runs, and for good if it was killed along with what watched it.
	Ended  bool
	Status int
	// Output is the last lines of one that failed. It may hold secrets, so it is never put in a plan.
	Output string
}

// TimedOut is the Status of a script that was stopped at its time limit.
const TimedOut = 124
