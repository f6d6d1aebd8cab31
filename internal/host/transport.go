// Package host reads and edits machines, by running shell scripts on them.
package host

import (
	"context"

	"github.com/nodetide/nodetide/internal/model/world"
)

// Transport runs POSIX shell scripts as root. A script is self-contained, reads no input, holds no
// secret, prints little and may be run twice, since SSM logs it, cuts its output and can repeat it.
type Transport interface {
	// Run makes one attempt, and gives up when the context ends. A script that fails is a status, not an error.
	// An error is marked with op.Defer if the script did not start and another attempt may pass, and with
	// op.Reject if it did not start and none will. After any other error, the script may have run.
	Run(ctx context.Context, host world.HostRef, script string) (stdout, stderr string, status int, err error)
}
