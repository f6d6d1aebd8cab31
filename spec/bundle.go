package spec

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

const (
	// RolesFolder, in the root of the repository, goes with every playbook.
	RolesFolder = "roles"

	maxBundleBytes   = 32 << 20
	maxBundleEntries = 10_000
)

// A Bundle is what a playbook runs with: its own folder and RolesFolder, with each link replaced by its target.
type Bundle struct {
	Files  []File
	Digest string
	// Problem is why the files could not be read.
	Problem string
}

// A File is a regular file, by its path from the root of the repository.
type File struct {
	Path       string
	Content    []byte
	Executable bool
}

// LoadBundles reads the files of the source's playbooks. It is for the repository to keep links from leading outside it.
func (s *Source) LoadBundles(repository fs.FS) {
	s.Bundles = map[string]*Bundle{}
	byFolder, files := map[string]*Bundle{}, &bundleFiles{repository: repository, contents: map[string][]byte{}}
	for i := range s.LoadBalancers {
		for _, playbook := range s.LoadBalancers[i].Spec.Playbooks {
			folder := path.Dir(playbook.Path)
			if byFolder[folder] == nil {
				byFolder[folder] = readBundle(files, folder)
			}
			s.Bundles[playbook.Path] = byFolder[folder].holding(playbook.Path)
		}
	}
}

func (b *Bundle) holding(playbook string) *Bundle {
	for _, file := range b.Files {
		if file.Path == playbook {
			return b
		}
	}
	if b.Problem != "" {
		return b
	}
	return &Bundle{Problem: playbook + " is not a file; write its path from the root of the repository"}
}

func readBundle(files *bundleFiles, folder string) *Bundle {
	reader := bundleReader{bundleFiles: files, seen: map[string]bool{}}
	for _, root := range []string{folder, RolesFolder} {
		if _, err := fs.Stat(files.repository, root); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := reader.read(root); err != nil {
			return &Bundle{Problem: err.Error()}
		}
	}
	sum := sha256.New()
	for _, file := range reader.files {
		fmt.Fprintf(sum, "%q %t %x\n", file.Path, file.Executable, sha256.Sum256(file.Content))
	}
	return &Bundle{Files: reader.files, Digest: fmt.Sprintf("%x", sum.Sum(nil))}
}

// bundleFiles is shared by all bundles of a source, so that the limits hold for them together.
type bundleFiles struct {
	repository fs.FS
	contents   map[string][]byte
	size       int64
	entries    int
}

type bundleReader struct {
	*bundleFiles
	files []File
	seen  map[string]bool
}

func (r *bundleReader) read(name string) error {
	if r.seen[name] || strings.EqualFold(path.Base(name), ".git") {
		return nil
	}
	r.seen[name] = true
	info, err := fs.Stat(r.repository, name)
	if err != nil {
		return err
	}
	content, known := r.contents[name]
	r.entries++
	if !info.IsDir() && !known {
		r.size += info.Size()
	}
	if r.size > maxBundleBytes || len(r.seen) > maxBundleEntries || r.entries > maxEntries {
		return fmt.Errorf("%s goes over the limit of %d MiB and %d files; give playbooks a folder of their own", name, maxBundleBytes>>20, maxBundleEntries)
	}
	if !info.IsDir() {
		if !known {
			content, err = fs.ReadFile(r.repository, name)
			if err != nil {
				return err
			}
			r.contents[name] = content
		}
		r.files = append(r.files, File{Path: name, Content: content, Executable: info.Mode()&0o100 != 0})
		return nil
	}
	entries, err := fs.ReadDir(r.repository, name)
	for i := 0; err == nil && i < len(entries); i++ {
		err = r.read(path.Join(name, entries[i].Name()))
	}
	return err
}
