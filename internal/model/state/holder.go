package state

import (
	"errors"
	"strings"
	"time"
)

// ErrDeposed ends the work of a writer that could not renew the Lease.
var ErrDeposed = errors.New("lost the Lease")

// Role is the kind of process that holds the Lease. It starts the holder's identity.
type Role string

// The roles.
const (
	Daemon  Role = "daemon"
	OneShot Role = "one-shot"
)

// Holder is who holds the Lease.
type Holder struct {
	Identity string    `json:"identity"`
	Renewed  time.Time `json:"renewed"`
	Expires  time.Time `json:"expires"`
}

// Identity is the name under which a process of that role takes the Lease.
func (r Role) Identity(host, nonce string) string { return string(r) + "/" + host + "/" + nonce }

// Alive reports whether the holder has renewed the Lease in time.
func (h Holder) Alive(now time.Time) bool { return h.Identity != "" && now.Before(h.Expires) }

// Is reports whether the holder has that role.
func (h Holder) Is(role Role) bool { return strings.HasPrefix(h.Identity, string(role)+"/") }
