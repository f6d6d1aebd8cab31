// Package links follows symbolic links without leaving a source, by the same rules in a commit and on disk.
package links

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// MaxHops is how many links one path may pass through, as on Linux.
const MaxHops = 40

// Reasons to refuse a link. None of them is fs.ErrNotExist, which a caller may take for an absent file.
var (
	ErrOutside   = errors.New("leads outside the source; copy its target into the source, or remove the link")
	ErrGitFolder = errors.New("leads into the .git folder; remove the link")
	ErrLoop      = errors.New("is part of a loop of links; mend or remove it")
)

// Tree is the files of a source.
type Tree interface {
	// Target returns where name points, or "" if it is no link. No parent of name is a link.
	Target(name string) (string, error)
	// Inside returns an absolute target as a path from the root, if it lies within the tree.
	Inside(target string) (string, bool)
}

// Resolve returns the path, free of links, that name leads to.
func Resolve(tree Tree, name string) (string, error) {
	if !fs.ValidPath(name) {
		return "", fs.ErrInvalid
	}
	var link, target string
	refuse := func(reason error) (string, error) {
		return "", fmt.Errorf("the link %s -> %s %w", link, target, reason)
	}
	resolved, pending, hops := ".", strings.Split(name, "/"), 0
	for len(pending) > 0 {
		next := path.Join(resolved, pending[0])
		pending = pending[1:]
		if next == ".." {
			return refuse(ErrOutside)
		}
		if hops > 0 && IsGitFolder(path.Base(next)) {
			return refuse(ErrGitFolder)
		}
		to, err := tree.Target(next)
		if err != nil {
			return "", err
		}
		if to == "" {
			resolved = next
			continue
		}
		link, target = next, to
		hops++
		if hops > MaxHops {
			return refuse(ErrLoop)
		}
		if path.IsAbs(to) {
			var inside bool
			to, inside = tree.Inside(to)
			if !inside {
				return refuse(ErrOutside)
			}
			resolved = "."
		}
		pending = append(strings.Split(to, "/"), pending...)
	}
	return resolved, nil
}

// ResolveParent is Resolve, except that it does not follow name's last element.
func ResolveParent(tree Tree, name string) (string, error) {
	if !fs.ValidPath(name) {
		return "", fs.ErrInvalid
	}
	parent, err := Resolve(tree, path.Dir(name))
	return path.Join(parent, path.Base(name)), err
}

// IsGitFolder reports whether a file name is .git, in any case since some disks ignore it.
func IsGitFolder(name string) bool {
	return strings.EqualFold(name, ".git")
}
