package folder

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/internal/source/links"
)

// trail is the way from the path that the user gave to what it names now.
type trail struct {
	links []string // each link on the way
	end   string   // the source or, after an error, where the way broke off
	isDir bool
}

// follow resolves an absolute path as filepath.EvalSymlinks does, but keeps the way it took.
func follow(path string) (trail, error) {
	t := trail{end: diskRoot(path), isDir: true}
	for pending := split(path); len(pending) > 0; {
		t.end, pending = filepath.Join(t.end, pending[0]), pending[1:]
		info, err := os.Lstat(t.end)
		if err != nil {
			return t, err
		}
		t.isDir = info.IsDir()
		if info.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		t.links = append(t.links, t.end)
		if len(t.links) > links.MaxHops {
			return t, fmt.Errorf("the link %s %w", t.end, links.ErrLoop)
		}
		target, err := os.Readlink(t.end)
		if err != nil {
			return t, err
		}
		t.end, pending = filepath.Dir(t.end), append(split(target), pending...)
		if filepath.IsAbs(target) {
			t.end = diskRoot(target)
		}
	}
	return t, nil
}

// checkLinks holds a link within a work tree to that tree, since a commit may have put it there.
// Any other link on the way is the user's own.
func (t trail) checkLinks() error {
	for _, link := range t.links {
		tree, ok := workTree(filepath.Dir(link))
		if !ok {
			continue
		}
		path, err := filepath.Rel(tree, t.end)
		if err != nil || !filepath.IsLocal(path) {
			return fmt.Errorf("the link %s, in the work tree %s, %w", link, tree, links.ErrOutside)
		}
		if slices.ContainsFunc(split(path), links.IsGitFolder) {
			return fmt.Errorf("the link %s %w", link, links.ErrGitFolder)
		}
	}
	return nil
}

// stops returns the names whose replacement changes where the trail leads.
func (t trail) stops() []string {
	return append(slices.Clone(t.links), t.end)
}

func diskRoot(path string) string {
	return filepath.VolumeName(path) + string(filepath.Separator)
}

func split(path string) []string {
	return strings.Split(filepath.ToSlash(path[len(filepath.VolumeName(path)):]), "/")
}
