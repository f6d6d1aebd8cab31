package host

import (
	"context"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/nodetide/nodetide/internal/model/op"
)

// idleLimit outlasts the time between reads of a machine for which nothing waits.
const idleLimit = 10 * time.Minute

// login is where, and as whom, a connection is made.
type login struct {
	user, hostPort string
	isJump         bool
}

// link is a shared connection. Its client or its error is set when dialed closes.
type link struct {
	dialed chan struct{}
	client *ssh.Client
	err    error

	users    int
	lastUsed time.Time
}

// acquire returns a connection, to be released. Callers that come during a dial share its outcome.
func (s *SSH) acquire(ctx context.Context, to login) (l *link, reused bool, err error) {
	s.mu.Lock()
	l, reused = s.links[to]
	if !reused {
		l = &link{dialed: make(chan struct{})}
		s.links[to] = l
		go s.keep(context.WithoutCancel(ctx), to, l)
	}
	l.users++
	s.mu.Unlock()
	select {
	case <-l.dialed:
		err = l.err
	case <-ctx.Done():
		err = op.Defer(context.Cause(ctx))
	}
	if err != nil {
		s.release(l)
		return nil, false, err
	}
	return l, reused, nil
}

func (s *SSH) release(l *link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.users, l.lastUsed = l.users-1, time.Now()
}

func (s *SSH) drop(to login, l *link) {
	s.mu.Lock()
	if s.links[to] == l {
		delete(s.links, to)
	}
	s.mu.Unlock()
	if l.client != nil {
		l.client.Close()
	}
}

// keep is the life of a link: it ends when the server closes it or falls silent, or nobody needs it.
func (s *SSH) keep(ctx context.Context, to login, l *link) {
	var via *link
	if s.access.JumpHost != "" && !to.isJump {
		via, _, l.err = s.acquire(ctx, jumpLogin(s.access))
		if l.err == nil {
			defer s.release(via)
		}
	}
	if l.err == nil {
		l.client, l.err = s.dial(ctx, to, via)
	}
	if l.err != nil {
		s.drop(to, l)
		close(l.dialed)
		return
	}
	close(l.dialed)
	defer s.drop(to, l)

	closed := make(chan error, 1)
	go func() { closed <- l.client.Wait() }()
	for !s.idle(l) {
		select {
		case <-closed:
			return
		case <-time.After(3 * s.patience):
		}
		silence := time.AfterFunc(3*s.patience, func() { l.client.Close() })
		_, _, _ = l.client.SendRequest("keepalive@openssh.com", true, nil) // Any answer will do, and a failure shows in closed.
		silence.Stop()
	}
}

func (s *SSH) idle(l *link) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.users == 0 && time.Since(l.lastUsed) > idleLimit
}
