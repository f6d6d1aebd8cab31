package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"

	"github.com/nodetide/nodetide/internal/sshauth"
)

const (
	maxComplaint = 1024
	// A server's last words travel apart from its output, and may trail it.
	complaintWait = 250 * time.Millisecond
)

// sshSession runs git-upload-pack on a server.
type sshSession struct {
	stdin     io.Writer
	stdout    io.Reader
	complaint chan string // the start of standard error, once that has ended
}

func dialSSH(ctx context.Context, to address, options Options) (session, error) {
	if to.path == "" || strings.HasPrefix(to.path, "-") {
		return nil, errors.New("the URL names no repository; write it as user@host:repo.git")
	}
	hosts, err := sshauth.ReadKnownHosts(options.KnownHostsFile, "--ssh-known-hosts")
	if err != nil {
		return nil, err
	}
	keys, err := sshauth.Keys(ctx, options.SSHKeyFile, "--ssh-key")
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, "tcp", to.hostPort)
	if err != nil {
		return nil, err
	}
	client, err := hosts.Handshake(conn, to.hostPort, cmp.Or(options.Username, to.user, "git"), keys)
	if errors.Is(err, sshauth.ErrKeyRefused) {
		return nil, fmt.Errorf("%w; let that key read the repository, or name another with --ssh-key", err)
	}
	if err != nil {
		return nil, err
	}
	s, err := startUploadPack(client, to.path)
	if err != nil {
		return nil, fmt.Errorf("starting git-upload-pack: %w", err)
	}
	return s, nil
}

func startUploadPack(client *ssh.Client, path string) (*sshSession, error) {
	command, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	stdin, errIn := command.StdinPipe()
	stdout, errOut := command.StdoutPipe()
	stderr, errErr := command.StderrPipe()
	if err := errors.Join(errIn, errOut, errErr); err != nil {
		return nil, err
	}
	s := &sshSession{stdin: stdin, stdout: stdout, complaint: make(chan string, 1)}
	go func() {
		text, _ := io.ReadAll(io.LimitReader(stderr, maxComplaint))
		s.complaint <- firstLine(strings.Join(strings.Fields(string(text)), " "))
		_, _ = io.Copy(io.Discard, stderr) // Unread, it would stall standard output.
	}()
	return s, command.Start("git-upload-pack '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}

func (s *sshSession) advertisement(context.Context) (io.Reader, error) {
	return s.stdout, nil
}

func (s *sshSession) send(_ context.Context, request []byte) (io.Reader, error) {
	if _, err := s.stdin.Write(request); err != nil {
		return nil, fmt.Errorf("asking for the commit: %w", err)
	}
	return s.stdout, nil
}

func (s *sshSession) decline() {
	_, _ = s.stdin.Write(pktline.FlushPkt) // The answer is already known.
}

func (s *sshSession) explain(err error) error {
	select {
	case text := <-s.complaint:
		if text != "" {
			return fmt.Errorf("%w; the server said: %s", err, text)
		}
	case <-time.After(complaintWait):
	}
	return err
}
