package git

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// maxFileSize bounds what one read holds in memory.
const maxFileSize = 32 << 20

// tree reads a commit's objects on demand. It is the commit's links.Tree.
type tree struct {
	root plumbing.Hash

	mu       sync.Mutex // go-git's store is not safe for concurrent use
	store    *filesystem.Storage
	listings map[plumbing.Hash][]object.TreeEntry
}

func submoduleError(name string) error {
	return fmt.Errorf("%s is a submodule, whose files are in another repository; "+
		"use that repository as the source, or choose a --path that holds no submodule", name)
}

// find returns the entry at name, following no link.
func (t *tree) find(name string) (object.TreeEntry, error) {
	if name == "." {
		return object.TreeEntry{Name: ".", Mode: filemode.Dir, Hash: t.root}, nil
	}
	parent, err := t.find(path.Dir(name))
	switch {
	case err != nil:
		return object.TreeEntry{}, err
	case parent.Mode == filemode.Submodule:
		return object.TreeEntry{}, submoduleError(path.Dir(name))
	case parent.Mode != filemode.Dir:
		return object.TreeEntry{}, fs.ErrNotExist
	}
	entries, err := t.list(parent.Hash)
	if err != nil {
		return object.TreeEntry{}, err
	}
	i, ok := slices.BinarySearchFunc(entries, object.TreeEntry{Name: path.Base(name)}, byName)
	if !ok {
		return object.TreeEntry{}, fs.ErrNotExist
	}
	return entries[i], nil
}

func byName(a, b object.TreeEntry) int { return strings.Compare(a.Name, b.Name) }

// list returns a folder's entries by name. Callers share the result.
func (t *tree) list(hash plumbing.Hash) ([]object.TreeEntry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if entries, ok := t.listings[hash]; ok {
		return entries, nil
	}
	folder, err := object.GetTree(t.store, hash)
	if err != nil {
		return nil, unreadable(hash, err)
	}
	for _, entry := range folder.Entries {
		if entry.Name == "" || entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") {
			return nil, fmt.Errorf("tree %s holds the invalid name %q; run git fsck on the repository", hash, entry.Name)
		}
	}
	t.listings[hash] = slices.SortedFunc(slices.Values(folder.Entries), byName)
	return t.listings[hash], nil
}

func (t *tree) size(hash plumbing.Hash) (int64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	size, err := t.store.EncodedObjectSize(hash)
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		// Only a full lookup searches the repositories that this one borrows objects from.
		var blob plumbing.EncodedObject
		blob, err = t.store.EncodedObject(plumbing.BlobObject, hash)
		if err == nil {
			size = blob.Size()
		}
	}
	return size, unreadable(hash, err)
}

func (t *tree) content(hash plumbing.Hash) ([]byte, error) {
	size, err := t.size(hash)
	if err != nil {
		return nil, err
	}
	if size > maxFileSize {
		return nil, fmt.Errorf("the file has %d bytes, over the limit of %d MiB; split it, or list it in .nodetideignore",
			size, maxFileSize>>20)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	blob, err := t.store.EncodedObject(plumbing.BlobObject, hash)
	if err != nil {
		return nil, unreadable(hash, err)
	}
	reader, err := blob.Reader()
	if err != nil {
		return nil, unreadable(hash, err)
	}
	defer reader.Close()
	content := make([]byte, size)
	_, err = io.ReadFull(reader, content)
	return content, unreadable(hash, err)
}

// unreadable drops the cause's identity, so that a lost pack is never taken for a file that the commit lacks.
func unreadable(hash plumbing.Hash, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reading object %s: %s", hash, err.Error())
}

func (t *tree) Target(name string) (string, error) {
	entry, err := t.find(name)
	if err != nil || entry.Mode != filemode.Symlink {
		return "", err
	}
	target, err := t.content(entry.Hash)
	if err == nil && len(target) == 0 {
		err = fmt.Errorf("the link %s has no target; remove it", name)
	}
	return string(target), err
}

// Inside is never so: a commit has no place on a disk.
func (t *tree) Inside(string) (string, bool) { return "", false }
