package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/nodetide/nodetide/internal/source/links"
)

var errIrregular = errors.New("is a pipe, socket or device; only files and folders can be read")

// rootFS resolves links itself, to allow absolute ones, refuse .git and explain a refusal.
// Every access still goes through os.Root, which holds even if a link changes meanwhile.
type rootFS struct{ tree diskTree }

func (r rootFS) Open(name string) (fs.File, error) {
	return at(r, "open", name, links.Resolve, func(files fs.FS, resolved string) (fs.File, error) {
		// Opening a pipe would block until someone writes to it.
		if info, err := fs.Stat(files, resolved); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
			return nil, errIrregular
		}
		file, err := r.tree.root.Open(resolved)
		if err != nil {
			return nil, err
		}
		return namedFile{file, path.Base(name)}, nil
	})
}

func (r rootFS) Stat(name string) (fs.FileInfo, error) {
	info, err := at(r, "stat", name, links.Resolve, fs.Stat)
	if err != nil {
		return nil, err
	}
	return namedInfo{info, path.Base(name)}, nil
}

func (r rootFS) Lstat(name string) (fs.FileInfo, error) {
	return at(r, "lstat", name, links.ResolveParent, fs.Lstat)
}

func (r rootFS) ReadLink(name string) (string, error) {
	return at(r, "readlink", name, links.ResolveParent, fs.ReadLink)
}

// at applies do to what name resolves to, and reports a failure under the caller's name for it.
func at[T any](
	r rootFS, op, name string, resolve func(links.Tree, string) (string, error), do func(fs.FS, string) (T, error),
) (result T, err error) {
	resolved, err := resolve(r.tree, name)
	if err == nil {
		result, err = do(r.tree.root.FS(), resolved)
	}
	if err == nil {
		return result, nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return result, &fs.PathError{Op: op, Path: name, Err: err}
}

// namedFile and namedInfo carry a link's name rather than its target's.
type namedFile struct {
	fs.ReadDirFile
	name string
}

func (f namedFile) Stat() (fs.FileInfo, error) {
	info, err := f.ReadDirFile.Stat()
	if err != nil {
		return nil, err
	}
	return namedInfo{info, f.name}, nil
}

type namedInfo struct {
	fs.FileInfo
	name string
}

func (i namedInfo) Name() string { return i.name }

// diskTree is the links.Tree of a folder.
type diskTree struct{ root *os.Root }

func (d diskTree) Target(name string) (string, error) {
	info, err := d.root.Lstat(name)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return "", err
	}
	target, err := d.root.Readlink(name)
	return filepath.ToSlash(target), err
}

// Inside compares folders, not names, because the target may spell the root through another link.
func (d diskTree) Inside(target string) (string, bool) {
	parts := strings.Split(target, "/")
	for i := range parts {
		if sameFile(strings.Join(parts[:i+1], "/")+"/", d.root.Name()) {
			return strings.Join(parts[i+1:], "/"), true
		}
	}
	return "", false
}
