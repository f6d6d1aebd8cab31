package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

const objectCacheSize = 8 * cache.MiByte

// IsBare reports whether path is a repository without a work tree.
func IsBare(path string) bool {
	head, err := os.Stat(filepath.Join(path, "HEAD"))
	return err == nil && !head.IsDir() && isDir(filepath.Join(path, "objects")) && isDir(filepath.Join(path, "refs"))
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// openLocal reads the repository in place: objects never change, so a copy would gain nothing.
func (r *Repository) openLocal(ctx context.Context) (checkout, error) {
	if err := ctx.Err(); err != nil {
		return checkout{}, err
	}
	store, err := openStore(r.address.path)
	if err != nil {
		return checkout{}, err
	}
	tips, err := localRefs(store)
	if err != nil {
		return checkout{}, fmt.Errorf("listing refs: %w", err)
	}
	found := checkout{store: store, close: store.Close}
	name, err := tips.lookup(r.options.Ref)
	switch {
	case err != nil:
	case name == "":
		found.commit, err = findCommit(store, r.options.Ref)
	default:
		found.commit, err = peel(store, tips[name])
	}
	return found, err
}

// openStore stands in for go-git's PlainOpen, which refuses sparse checkouts.
func openStore(path string) (*filesystem.Storage, error) {
	own := path
	if !IsBare(path) {
		own = filepath.Join(path, ".git")
	}
	own = redirected(own, own, "gitdir:")
	common := redirected(own, filepath.Join(own, "commondir"), "")
	if !IsBare(common) {
		return nil, errors.New("no Git repository is there; name a repository's root, and a folder in it with --path")
	}
	store := newStore(dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(common)))
	config, err := store.Config()
	if err != nil {
		return nil, fmt.Errorf("reading the repository's configuration: %w", err)
	}
	extensions := config.Raw.Section("extensions")
	if extensions.Option("objectformat") == "sha256" || extensions.Option("refstorage") == "reftable" {
		return nil, errors.New("SHA-256 and reftable repositories are not supported; give its files as a plain folder")
	}
	return store, nil
}

// redirected returns the folder that a file of a linked work tree points at, or dir if there is no such file.
func redirected(dir, pointer, prefix string) string {
	content, err := os.ReadFile(pointer)
	if err != nil {
		return dir
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(content), prefix))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(pointer), target)
}

func newStore(gitDir billy.Filesystem) *filesystem.Storage {
	options := filesystem.Options{AlternatesFS: osfs.New("/")}
	return filesystem.NewStorageWithOptions(gitDir, cache.NewObjectLRU(objectCacheSize), options)
}

// hashesWithPrefix also searches the repositories that store borrows objects from, which go-git's does not.
func hashesWithPrefix(store *filesystem.Storage, prefix []byte) ([]plumbing.Hash, error) {
	hashes, err := store.HashesWithPrefix(prefix)
	if err != nil {
		return nil, err
	}
	lenders, err := dotgit.NewWithOptions(store.Filesystem(), dotgit.Options{AlternatesFS: osfs.New("/")}).Alternates()
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, lender := range lenders {
		borrowed, err := newStore(lender.Fs()).HashesWithPrefix(prefix)
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, borrowed...)
	}
	return hashes, nil
}

func localRefs(store *filesystem.Storage) (refs, error) {
	all, err := store.IterReferences()
	if err != nil {
		return nil, err
	}
	tips := refs{}
	return tips, all.ForEach(func(ref *plumbing.Reference) (err error) {
		name := ref.Name()
		if ref.Type() == plumbing.SymbolicReference {
			ref, err = storer.ResolveReference(store, name)
		}
		if err == nil {
			tips[name.String()] = ref.Hash()
		} else if !errors.Is(err, plumbing.ErrReferenceNotFound) {
			return err
		}
		return nil
	})
}
