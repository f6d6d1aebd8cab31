package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// step is a move from one commit in force to the next.
type step struct{ from, to string }

// SignedRef names the line of signed commits that the repository follows. It is empty if it
// checks no signature, or if the operator has named one commit.
func (r *Repository) SignedRef() string {
	last := r.judged.Load()
	if last == nil || (hashPrefix.MatchString(r.options.Ref) && strings.HasPrefix(last.revision, strings.ToLower(r.options.Ref))) {
		return ""
	}
	return strings.TrimPrefix(cmp.Or(r.options.Ref, "HEAD"), branchPrefix)
}

// CheckDescent fails unless tip descends from the earlier commit. A signature does not say when or where its
// commit was meant to be in force, so whoever can push could otherwise bring back any that was ever signed.
func (r *Repository) CheckDescent(ctx context.Context, tip, earlier string) error {
	const shortestHash, recent = 7, 64
	consented := len(r.options.RewindTo) >= shortestHash && strings.HasPrefix(tip, strings.ToLower(r.options.RewindTo))
	if last := r.judged.Load(); tip == earlier || consented || (last != nil && last.revision == tip && slices.Contains(last.parents, plumbing.NewHash(earlier))) {
		return nil
	}
	if known := r.rewound.Load(); known == nil || *known != (step{earlier, tip}) {
		ctx, cancel := context.WithTimeout(ctx, r.options.Timeout)
		defer cancel()
		for _, depth := range []int{recent, 0} {
			found, whole, err := r.findAncestor(ctx, step{earlier, tip}, depth)
			if err != nil {
				return fmt.Errorf("finding whether commit %.12s descends from %.12s: %w", tip, earlier, cmp.Or(ctx.Err(), err))
			}
			if found {
				return nil
			}
			if whole {
				break
			}
		}
		r.rewound.Store(&step{earlier, tip})
	}
	return fmt.Errorf("commit %.12s does not descend from %.12s, the last signed one in force; revert with a new commit, or pass --allow-rewind %.12[1]s", tip, earlier)
}

// findAncestor also reports whether it saw the whole history.
func (r *Repository) findAncestor(ctx context.Context, s step, depth int) (found, whole bool, err error) {
	history, err := r.open(ctx, "", depth)
	if err != nil {
		return false, false, err
	}
	defer func() { err = errors.Join(err, history.close()) }()
	whole = true
	seen := map[plumbing.Hash]bool{}
	for queue := []plumbing.Hash{plumbing.NewHash(s.to)}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		if queue[0].String() == s.from {
			return true, whole, nil
		}
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		switch commit, err := object.GetCommit(history.store, queue[0]); {
		case errors.Is(err, plumbing.ErrObjectNotFound):
			whole = false
		case err != nil:
			return false, false, err
		default:
			queue = append(queue, commit.ParentHashes...)
		}
	}
	return false, whole, ctx.Err()
}
