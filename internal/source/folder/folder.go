// Package folder reads manifests from a plain folder or a single file, and watches them for changes.
package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/nodetide/nodetide/internal/source"
)

// Folder is a source on the local disk.
type Folder struct {
	given    string // as the user wrote it
	absolute string // with its links in place, since they may be swapped
	workDir  string // free of links
}

// New returns the source at path, a folder or a single file, which must exist.
func New(path string) (*Folder, error) {
	f := &Folder{given: filepath.Clean(path), absolute: filepath.Clean(path)}
	if !filepath.IsAbs(path) {
		workDir, err := os.Getwd()
		if err == nil {
			f.workDir, err = filepath.EvalSymlinks(workDir)
		}
		if err != nil {
			return nil, fmt.Errorf("finding the current folder: %w", err)
		}
		f.absolute = filepath.Join(f.workDir, path)
	}
	if _, _, err := f.locate(); err != nil {
		return nil, err
	}
	return f, nil
}

// String returns the path as it was given.
func (f *Folder) String() string { return f.given }

// Fetch returns a fresh snapshot. A folder has no revision, so it never reports source.ErrUnchanged.
func (f *Folder) Fetch(ctx context.Context, _ string) (source.Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return source.Snapshot{}, err
	}
	dir, path, err := f.locate()
	if err != nil {
		return source.Snapshot{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return source.Snapshot{}, fmt.Errorf("reading %s: %w", f, err)
	}
	return source.Snapshot{
		FS:          rootFS{diskTree{root}},
		Path:        filepath.ToSlash(path),
		DisplayRoot: f.displayRoot(dir, path),
		Close:       root.Close,
	}, nil
}

// locate returns the root of the source and the path within it, both free of links.
func (f *Folder) locate() (root, path string, err error) {
	found, err := follow(f.absolute)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", "", fmt.Errorf("reading %s: %w; name a folder, a file or a Git URL", f, fs.ErrNotExist)
	}
	if err == nil {
		err = found.checkLinks()
	}
	if err != nil {
		return "", "", fmt.Errorf("reading %s: %w", f, err)
	}
	root = found.end
	if !found.isDir {
		root = filepath.Dir(root)
	}
	if tree, ok := workTree(root); ok {
		root = tree
	}
	path, err = filepath.Rel(root, found.end)
	return root, path, err
}

// displayRoot prefers the user's own spelling of the root, which outlives a swapped link.
func (f *Folder) displayRoot(root, path string) string {
	spelled := f.given
	if path != "." {
		spelled = filepath.Join(spelled, strings.Repeat("../", len(split(path))))
	}
	if sameFile(spelled, root) {
		return spelled
	}
	if relative, err := filepath.Rel(f.workDir, root); err == nil {
		return relative
	}
	return root
}

// workTree returns the nearest Git work tree that holds dir.
func workTree(dir string) (string, bool) {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
