// Package git reads manifests from a commit of a remote or local repository, without the git binary.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/nodetide/nodetide/internal/cleartext"
	"github.com/nodetide/nodetide/internal/source"
)

// DefaultTimeout bounds a fetch when Options.Timeout is zero.
const DefaultTimeout = 30 * time.Second

// Options say where the manifests are and how to get at them. Files are read anew on every fetch.
type Options struct {
	// URL is a Git URL, or the path of a local repository, bare or not.
	URL string
	// Ref is a branch, a tag, a full refs/ name or a commit, whole or abbreviated. Empty means HEAD.
	Ref string
	// Path is the folder or file within the repository. Empty means its root.
	Path string
	// Username goes with the token, or logs in over SSH. It defaults to the URL's, then to "git".
	Username string
	// TokenFile holds the token for HTTPS. It wins over Token, which wins over a password in the URL.
	TokenFile string
	Token     string
	// App, if set, supplies the token instead.
	App AppOptions
	// SSHKeyFile is a private key with no passphrase. Empty means the SSH agent.
	SSHKeyFile string
	// KnownHostsFile defaults to ~/.ssh/known_hosts.
	KnownHostsFile string
	// CAFile holds PEM certificates to trust besides the system's.
	CAFile string
	// TrustedKeyFiles, if there are any, hold the keys of which one must have signed the commit.
	TrustedKeyFiles []string
	// RewindTo is a signed commit that may be put in force although it does not descend from the last.
	RewindTo string
	// PlainHTTP allows a URL that is neither encrypted nor on loopback.
	PlainHTTP bool
	// Timeout bounds one whole fetch.
	Timeout time.Duration
}

// Repository is a source in Git. It keeps no clone between fetches and is safe for concurrent use.
type Repository struct {
	options Options
	address address
	app     *App
	// judged is the last commit whose signature was checked.
	judged atomic.Pointer[seal]
	// rewound is the last step that was found to go back or aside.
	rewound atomic.Pointer[step]
}

// checkout is a commit and the store that holds its files.
type checkout struct {
	store  *filesystem.Storage
	commit *object.Commit
	close  func() error
}

// New checks the options. It reads no file and reaches no server.
func New(options Options) (*Repository, error) {
	address, err := parseAddress(options.URL)
	if err != nil {
		return nil, err
	}
	inside := path.Clean(strings.TrimLeft(filepath.ToSlash(options.Path), "/"))
	if !fs.ValidPath(inside) {
		return nil, fmt.Errorf("--path %s leads outside the repository; give a path from its root", options.Path)
	}
	if options.Timeout < 0 {
		return nil, fmt.Errorf("--git-timeout is %s; give a positive duration, such as %s", options.Timeout, DefaultTimeout)
	}
	hasToken := options.TokenFile != "" || options.Token != "" || address.user != "" || address.password != ""
	switch {
	case address.scheme != "http" || !cleartext.Exposed(address.url):
	case hasToken:
		return nil, fmt.Errorf("%s would get the token unencrypted; use an https:// URL", address.display)
	case len(options.TrustedKeyFiles) == 0 && !options.PlainHTTP:
		return nil, fmt.Errorf("anyone on the way to %s could change the manifests; use an https:// URL or --git-trusted-keys, or pass --allow-plain-http", address.display)
	}
	options.Path = inside
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	r := &Repository{options: options, address: address}
	if options.App != (AppOptions{}) {
		r.app, err = newApp(options, address)
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

// App returns the GitHub App that reads the repository, or nil.
func (r *Repository) App() *App { return r.app }

// String returns the URL without credentials.
func (r *Repository) String() string { return r.address.display }

// Fetch returns the commit that the ref names now, or source.ErrUnchanged if that is the commit known.
// A commit that lacks a trusted signature is a *source.Untrusted, known or not.
func (r *Repository) Fetch(ctx context.Context, known string) (snapshot source.Snapshot, err error) {
	late := fmt.Errorf("not done after %s: %w; check that the server answers, or raise --git-timeout",
		r.options.Timeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(ctx, r.options.Timeout, late)
	defer cancel()

	if len(r.options.TrustedKeyFiles) > 0 {
		snapshot, err = r.fetchSigned(ctx, known)
	} else {
		snapshot, err = r.fetch(ctx, known, func(*object.Commit) error { return nil })
	}
	if err == nil || errors.Is(err, source.ErrUnchanged) {
		return snapshot, err
	}
	// Once the context has closed the connection, the error that follows says nothing useful.
	return source.Snapshot{}, fmt.Errorf("fetching %s: %w", r, cmp.Or(context.Cause(ctx), err))
}

func (r *Repository) open(ctx context.Context, known string, depth int) (checkout, error) {
	if r.address.scheme == "file" {
		return r.openLocal(ctx)
	}
	return r.clone(ctx, known, depth)
}

// fetch shows a new commit to admit before it looks at any file.
func (r *Repository) fetch(ctx context.Context, known string, admit func(*object.Commit) error) (source.Snapshot, error) {
	found, err := r.open(ctx, known, 1)
	if err != nil {
		return source.Snapshot{}, err
	}
	revision := found.commit.Hash.String()
	files := newTreeFS(found.store, found.commit.TreeHash)
	if revision == known {
		err = source.ErrUnchanged
	} else if err = admit(found.commit); err == nil {
		err = files.check(ctx, r.options.Path)
		if err != nil {
			err = fmt.Errorf("commit %.12s: %w", revision, err)
		}
	}
	if err != nil {
		return source.Snapshot{}, cmp.Or(found.close(), err)
	}
	return source.Snapshot{
		FS:       files,
		Path:     r.options.Path,
		Revision: revision,
		Subject:  firstLine(found.commit.Message),
		Close:    found.close,
	}, nil
}

// firstLine makes someone else's text fit to print on a terminal.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, line))
}
