package git

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// node is an entry of a commit's tree, as an fs.DirEntry.
type node struct {
	tree  *tree
	entry object.TreeEntry
}

func (n node) Name() string      { return n.entry.Name }
func (n node) IsDir() bool       { return n.Mode().IsDir() }
func (n node) Type() fs.FileMode { return n.Mode().Type() }

func (n node) Mode() fs.FileMode {
	switch n.entry.Mode {
	case filemode.Dir, filemode.Submodule:
		return fs.ModeDir | 0o555
	case filemode.Symlink:
		return fs.ModeSymlink | 0o777
	case filemode.Executable:
		return 0o555
	}
	return 0o444
}

func (n node) Info() (fs.FileInfo, error) {
	if n.IsDir() {
		return fileInfo{node: n}, nil
	}
	size, err := n.tree.size(n.entry.Hash)
	if err != nil {
		return nil, &fs.PathError{Op: "stat", Path: n.Name(), Err: err}
	}
	return fileInfo{n, size}, nil
}

type fileInfo struct {
	node
	size int64
}

func (i fileInfo) Size() int64        { return i.size }
func (i fileInfo) ModTime() time.Time { return time.Time{} }
func (i fileInfo) Sys() any           { return nil }

// file loads its content on the first Read, so that opening it to Stat costs nothing.
type file struct {
	node    node
	path    string
	content *bytes.Reader
}

func (f *file) Stat() (fs.FileInfo, error) { return f.node.Info() }
func (f *file) Close() error               { return nil }

func (f *file) Read(p []byte) (int, error) {
	if f.content == nil {
		content, err := f.node.tree.content(f.node.entry.Hash)
		if err != nil {
			return 0, &fs.PathError{Op: "read", Path: f.path, Err: err}
		}
		f.content = bytes.NewReader(content)
	}
	return f.content.Read(p)
}

type folder struct {
	node   node
	path   string
	unread []object.TreeEntry
}

func (f *folder) Stat() (fs.FileInfo, error) { return f.node.Info() }
func (f *folder) Close() error               { return nil }

func (f *folder) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: f.path, Err: errors.New("is a folder")}
}

func (f *folder) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(f.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(f.unread) {
		count = len(f.unread)
	}
	entries := make([]fs.DirEntry, count)
	for i := range entries {
		entries[i] = node{f.node.tree, f.unread[i]}
	}
	f.unread = f.unread[count:]
	return entries, nil
}
