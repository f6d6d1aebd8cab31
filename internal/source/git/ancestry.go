package git

import (
	"context"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// Resolve returns the commit that a ref names in a local repository.
func Resolve(ctx context.Context, root, ref string) (string, error) {
	found, err := openAt(ctx, root, ref)
	if err != nil {
		return "", err
	}
	return found.commit.Hash.String(), found.close()
}

// MergeBase returns the commit at which two refs of a local repository parted. It is empty if the repository
// cannot tell, as when it is shallow.
func MergeBase(ctx context.Context, root, one, other string) string {
	var commits []*object.Commit
	for _, ref := range []string{one, other} {
		found, err := openAt(ctx, root, ref)
		if err != nil {
			return ""
		}
		defer func() { _ = found.close() }() // It was only read.
		commits = append(commits, found.commit)
	}
	bases, err := commits[0].MergeBase(commits[1])
	if err != nil || len(bases) == 0 {
		return ""
	}
	return bases[0].Hash.String()
}

func openAt(ctx context.Context, root, ref string) (checkout, error) {
	r, err := New(Options{URL: root, Ref: ref})
	if err != nil {
		return checkout{}, err
	}
	return r.openLocal(ctx)
}
