package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/spec"
)

// Credentials name the files for SSH. Without them, the agent and ~/.ssh are used.
type Credentials struct {
	KeyFile, KnownHostsFile string
}

// SSH is the Transport that keeps one connection to each machine, and closes it once it is idle.
type SSH struct {
	access      spec.Hosts
	credentials Credentials
	// patience is how long a server has for each step that takes no work.
	patience time.Duration

	mu    sync.Mutex
	links map[login]*link
}

// NewSSH reads no file and dials nothing yet.
func NewSSH(access spec.Hosts, credentials Credentials) *SSH {
	return &SSH{access: access, credentials: credentials, patience: 5 * time.Second, links: map[login]*link{}}
}

// Run sends the script as input, so that neither the login shell nor the list of processes sees it.
func (s *SSH) Run(ctx context.Context, host world.HostRef, script string) (stdout, stderr string, status int, err error) {
	if host.Address == "" {
		return "", "", 0, op.Reject(errors.New("it has no address"))
	}
	session, l, err := s.session(ctx, login{user: s.access.User, hostPort: net.JoinHostPort(host.Address, strconv.Itoa(s.access.Port))})
	if err != nil {
		return "", "", 0, err
	}
	defer s.release(l)

	command := "sh -s"
	if s.access.Sudo {
		command = "sudo -n " + command
	}
	var out, complaints capped
	// The shell runs none of a group until it has read all of it.
	session.Stdin, session.Stdout, session.Stderr = strings.NewReader("{\n"+script+"\n} </dev/null\n"), &out, &complaints
	ended := make(chan error, 1)
	go func() { ended <- session.Run(command) }()
	select {
	case err = <-ended:
		session.Close()
	case <-ctx.Done():
		go session.Close() // A dead peer can block the write.
		return "", "", 0, context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return out.text.String(), complaints.text.String(), exit.ExitStatus(), nil
	}
	if err != nil {
		return "", "", 0, fmt.Errorf("the connection was lost: %w", err)
	}
	return out.text.String(), complaints.text.String(), 0, nil
}

func (s *SSH) session(ctx context.Context, to login) (*ssh.Session, *link, error) {
	for again := true; ; again = false {
		l, reused, err := s.acquire(ctx, to)
		if err != nil {
			return nil, nil, err
		}
		silence := time.AfterFunc(2*s.patience, func() { l.client.Close() })
		session, err := l.client.NewSession()
		silence.Stop()
		if err == nil {
			return session, l, nil
		}
		s.release(l)
		// A server that says no, as it does past MaxSessions, still serves the other sessions.
		if _, refused := errors.AsType[*ssh.OpenChannelError](err); !refused {
			s.drop(to, l)
			if reused && again {
				continue
			}
		}
		return nil, nil, op.Defer(fmt.Errorf("opening a session: %w", err))
	}
}

// capped keeps the start of a stream, so that no machine can fill our memory.
type capped struct{ text strings.Builder }

func (c *capped) Write(p []byte) (int, error) {
	const most = 1 << 20
	c.text.Write(p[:min(len(p), most-c.text.Len())])
	return len(p), nil
}
