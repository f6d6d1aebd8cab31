package git

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

var (
	hashPrefix = regexp.MustCompile(`^[0-9A-Fa-f]{4,40}$`)
	errEmpty   = errors.New("the repository is empty; push a commit to it")
)

// refs maps full names, and HEAD, to the objects that they point at.
type refs map[string]plumbing.Hash

// lookup returns the full name that ref stands for, or "" if ref can only be a commit.
func (r refs) lookup(ref string) (string, error) {
	if len(r) == 0 {
		return "", errEmpty
	}
	if plumbing.IsHash(ref) {
		return "", nil
	}
	if ref == "" || ref == "HEAD" {
		if _, ok := r["HEAD"]; !ok {
			return "", fmt.Errorf("the default branch does not exist; name another with --ref%s", r.branchHint())
		}
		return "HEAD", nil
	}
	// Git would let a tag win, and so let whoever may push tags stand in for a protected branch.
	names := r.existing(ref, branchPrefix+ref, tagPrefix+ref)
	if len(names) == 0 {
		names = r.existing("refs/remotes/" + ref)
	}
	switch {
	case len(names) == 1:
		return names[0], nil
	case len(names) > 1:
		return "", fmt.Errorf("%q is ambiguous; give --ref as %s", ref, strings.Join(names, " or "))
	case hashPrefix.MatchString(ref):
		return "", nil
	}
	return "", absent(ErrNoRef, "no branch or tag is named %q; restore it or correct --ref%s", ref, r.branchHint())
}

func (r refs) existing(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return r[name].IsZero() })
}

func (r refs) branchHint() string {
	const most = 5
	var branches []string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		if branch, ok := strings.CutPrefix(name, branchPrefix); ok {
			branches = append(branches, branch)
		}
	}
	if len(branches) == 0 {
		return ""
	}
	if len(branches) > most {
		branches = append(branches[:most], fmt.Sprintf("and %d more", len(branches)-most))
	}
	return " (branches: " + strings.Join(branches, ", ") + ")"
}

// peel returns the commit that hash names, through any annotated tags.
func peel(store *filesystem.Storage, hash plumbing.Hash) (*object.Commit, error) {
	for {
		encoded, err := store.EncodedObject(plumbing.AnyObject, hash)
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", hash, err)
		}
		switch encoded.Type() {
		case plumbing.CommitObject:
			return object.DecodeCommit(store, encoded)
		case plumbing.TagObject:
			tag, err := object.DecodeTag(store, encoded)
			if err != nil {
				return nil, fmt.Errorf("reading tag %s: %w", hash, err)
			}
			hash = tag.Target
		default:
			return nil, fmt.Errorf("%s is a %s; --ref must lead to a commit", hash, encoded.Type())
		}
	}
}

// findCommit returns the one commit whose hash starts with prefix.
func findCommit(store *filesystem.Storage, prefix string) (*object.Commit, error) {
	prefix = strings.ToLower(prefix)
	padded := plumbing.NewHash(prefix + strings.Repeat("0", 40-len(prefix)))
	hashes, err := hashesWithPrefix(store, padded[:len(prefix)/2])
	if err != nil {
		return nil, fmt.Errorf("looking for commit %s: %w", prefix, err)
	}
	var found *object.Commit
	for _, hash := range hashes {
		if !strings.HasPrefix(hash.String(), prefix) {
			continue
		}
		commit, err := object.GetCommit(store, hash)
		if errors.Is(err, plumbing.ErrObjectNotFound) {
			continue // It is an object of another type.
		}
		if err != nil {
			return nil, fmt.Errorf("reading commit %s: %w", hash, err)
		}
		if found != nil && found.Hash != hash {
			return nil, fmt.Errorf("%s starts both %s and %s; give --ref the whole hash", prefix, found.Hash, hash)
		}
		found = commit
	}
	if found == nil {
		return nil, absent(ErrNoRef, "no branch, tag or commit is named %q; push it or correct --ref", prefix)
	}
	return found, nil
}
