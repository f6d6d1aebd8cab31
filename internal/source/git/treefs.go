package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/nodetide/nodetide/internal/source/links"
)

// treeFS is a commit as an fs.FS that is safe for concurrent use.
type treeFS struct{ tree *tree }

func newTreeFS(store *filesystem.Storage, root plumbing.Hash) treeFS {
	return treeFS{&tree{root: root, store: store, listings: map[plumbing.Hash][]object.TreeEntry{}}}
}

func (f treeFS) Open(name string) (fs.File, error) {
	found, err := f.locate(name, links.Resolve)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	if !found.IsDir() {
		return &file{node: found, path: name}, nil
	}
	entries, err := f.tree.list(found.entry.Hash)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &folder{node: found, path: name, unread: entries}, nil
}

func (f treeFS) Lstat(name string) (fs.FileInfo, error) {
	found, err := f.locate(name, links.ResolveParent)
	if err != nil {
		return nil, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	return found.Info()
}

func (f treeFS) ReadLink(name string) (target string, err error) {
	resolved, err := links.ResolveParent(f.tree, name)
	if err == nil {
		target, err = f.tree.Target(resolved)
	}
	if target == "" {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: cmp.Or(err, fs.ErrInvalid)}
	}
	return target, err
}

func (f treeFS) locate(name string, resolve func(links.Tree, string) (string, error)) (node, error) {
	resolved, err := resolve(f.tree, name)
	if err != nil {
		return node{}, err
	}
	entry, err := f.tree.find(resolved)
	if entry.Mode == filemode.Submodule {
		return node{}, submoduleError(resolved)
	}
	entry.Name = path.Base(name)
	return node{f.tree, entry}, err
}

// check refuses a path that would read as less than its author sees there.
func (f treeFS) check(ctx context.Context, name string) error {
	found, err := f.locate(name, links.Resolve)
	if errors.Is(err, fs.ErrNotExist) {
		return absent(ErrNoPath, "%s does not exist; give --path a folder or file, counted from the repository's root", name)
	}
	if err != nil || !found.IsDir() {
		return err
	}
	if entries, err := f.tree.list(found.entry.Hash); err != nil || len(entries) == 0 {
		return cmp.Or(err, absent(ErrNoPath, "there are no files; commit the manifests, or correct --ref"))
	}
	return f.refuseSubmodules(ctx, name, found.entry.Hash, map[plumbing.Hash]bool{})
}

func (f treeFS) refuseSubmodules(ctx context.Context, dir string, hash plumbing.Hash, seen map[plumbing.Hash]bool) error {
	seen[hash] = true
	entries, err := f.tree.list(hash)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Mode == filemode.Submodule {
			return submoduleError(path.Join(dir, entry.Name))
		}
		if entry.Mode == filemode.Dir && !seen[entry.Hash] {
			if err := f.refuseSubmodules(ctx, path.Join(dir, entry.Name), entry.Hash, seen); err != nil {
				return err
			}
		}
	}
	return nil
}
