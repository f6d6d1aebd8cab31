package spec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

type file struct {
	name string
	data []byte
}

// A listed file has been found, and is yet to be read.
type listed struct {
	name string
	info fs.FileInfo
}

// A walker finds and reads the manifest files of a source, each path once.
type walker struct {
	fsys       fs.FS
	seen       map[string]bool
	files      []listed
	faults     Diagnostics
	entries    int
	bytes      int
	rules      int
	submodules map[string]bool
	// stopped is set once a limit is passed.
	stopped bool
}

// collect returns the files at root, a file or a folder, that it has not returned before.
func (w *walker) collect(root string) ([]listed, error) {
	info, err := fs.Stat(w.fsys, root)
	if err != nil {
		return nil, bare(err)
	}
	w.files = nil
	if info.IsDir() {
		w.walk(root, w.rulesAbove(root), 0, 0)
	} else {
		w.add(root, info)
	}
	return w.files, nil
}

func (w *walker) walk(folder string, rules ignoreRules, depth, links int) {
	switch {
	case links > maxFolderLinks:
		w.stop(folder, "the path passes more than %d links to folders, as in a loop; remove the link or list it in %s", maxFolderLinks, ignoreFile)
		return
	case depth > maxFolderDepth:
		w.stop(folder, "folders nest deeper than the limit of %d; move the manifests up or list this folder in %s", maxFolderDepth, ignoreFile)
		return
	}
	entries, err := fs.ReadDir(w.fsys, folder)
	if err != nil {
		w.fault(folder, "cannot list the folder: %v; make it readable or list it in %s", bare(err), ignoreFile)
		return
	}
	if len(entries) == 0 && w.isSubmodule(folder) {
		w.fault(folder, "this submodule is not checked out; run git submodule update --init, or list it in %s", ignoreFile)
	}
	w.entries += len(entries)
	if w.entries > maxEntries {
		w.stop(folder, "the source has more than the limit of %d files and folders; name a smaller folder or use %s", maxEntries, ignoreFile)
	}
	for _, entry := range entries {
		if entry.Name() == ignoreFile {
			rules = w.addRules(rules, folder)
		}
	}
	for _, entry := range entries {
		if !w.stopped {
			w.visit(path.Join(folder, entry.Name()), entry, rules, depth, links)
		}
	}
}

func (w *walker) visit(name string, entry fs.DirEntry, rules ignoreRules, depth, links int) {
	manifest := isManifestName(entry.Name())
	isLink := entry.Type()&fs.ModeSymlink != 0
	mayBeFolder := (entry.IsDir() || isLink) && !strings.HasPrefix(entry.Name(), ".")
	if (!manifest && !mayBeFolder) || rules.ignores(name, entry.IsDir()) {
		return
	}
	if isLink {
		links++
	}
	switch info, err := fs.Stat(w.fsys, name); {
	case isLink && (err != nil || info.IsDir()) && rules.ignores(name, true):
	case isLink && err != nil:
		w.fault(name, "cannot follow the link: %v; point it at something inside the source or list it in %s", bare(err), ignoreFile)
	case err != nil:
		w.unreadable(name, err)
	case info.IsDir() && mayBeFolder:
		w.walk(name, rules, depth+1, links)
	case !info.IsDir() && manifest:
		w.add(name, info)
	}
}

// isManifestName passes over Emacs's locks and macOS's metadata, which borrow the name of a real file.
func isManifestName(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".yaml", ".yml", ".json":
		return !strings.HasPrefix(name, ".#") && !strings.HasPrefix(name, "._")
	}
	return false
}

func (w *walker) add(name string, info fs.FileInfo) {
	if w.seen[name] {
		return
	}
	w.seen[name] = true
	if len(w.seen) > maxFiles {
		w.stop(name, "the source has more than the limit of %d manifest files; list other tools' files in %s", maxFiles, ignoreFile)
		return
	}
	w.files = append(w.files, listed{name, info})
}

func (w *walker) read(name string, info fs.FileInfo) ([]byte, bool) {
	if !info.Mode().IsRegular() {
		w.fault(name, "this is not a regular file; replace it with one or list it in %s", ignoreFile)
		return nil, false
	}
	data, err := readLimited(w.fsys, name, info.Size())
	w.bytes += len(data)
	switch {
	case errors.Is(err, errTooLarge):
		w.fault(name, "%v; split it or list it in %s", err, ignoreFile)
	case err != nil:
		w.unreadable(name, err)
	case w.bytes > maxSourceBytes:
		w.stop(name, "the source's files hold more than the limit of %d MiB; list other tools' files in %s", maxSourceBytes/mebibyte, ignoreFile)
	default:
		return data, true
	}
	return nil, false
}

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", maxFileBytes/mebibyte)

// readLimited does not trust size, for the file may have grown since.
func readLimited(fsys fs.FS, name string, size int64) ([]byte, error) {
	if size > maxFileBytes {
		return nil, errTooLarge
	}
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(f, maxFileBytes+1))
	if data.Len() > maxFileBytes {
		return nil, errTooLarge
	}
	return data.Bytes(), err
}

func (w *walker) fault(name, format string, args ...any) {
	w.faults = append(w.faults, fileFault(name, format, args...))
	w.stopped = w.stopped || len(w.faults) >= maxDiagnostics
}

func (w *walker) unreadable(name string, err error) {
	w.fault(name, "cannot read the file: %v; make it readable or list it in %s", bare(err), ignoreFile)
}

func (w *walker) stop(name, format string, args ...any) {
	w.fault(name, format, args...)
	w.stopped = true
}

// bare drops the path from an error, since a diagnostic begins with it.
func bare(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
