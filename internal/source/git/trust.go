package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/nodetide/nodetide/internal/source"
	"github.com/nodetide/nodetide/internal/source/git/signers"
)

// seal is what it takes to judge a commit again without downloading it.
type seal struct {
	revision, subject string
	payload           []byte
	signature         string
	parents           []plumbing.Hash
	refused           bool
}

func sealOf(commit *object.Commit) (seal, error) {
	unsigned := &plumbing.MemoryObject{}
	if err := commit.EncodeWithoutSignature(unsigned); err != nil {
		return seal{}, err
	}
	reader, err := unsigned.Reader()
	if err != nil {
		return seal{}, err
	}
	payload, err := io.ReadAll(reader)
	return seal{revision: commit.Hash.String(), subject: firstLine(commit.Message), payload: payload, signature: commit.PGPSignature, parents: commit.ParentHashes}, err
}

// CheckKeys reports whether the trusted keys can be read now.
func (r *Repository) CheckKeys() error {
	_, err := r.readKeys()
	return err
}

func (r *Repository) readKeys() (*signers.Keys, error) {
	keys, err := signers.Read(r.options.TrustedKeyFiles)
	if err != nil {
		return nil, fmt.Errorf("reading --git-trusted-keys: %w", err)
	}
	return keys, nil
}

// fetchSigned judges even a commit that is known, since keys are added, withdrawn and expire.
func (r *Repository) fetchSigned(ctx context.Context, known string) (source.Snapshot, error) {
	keys, err := r.readKeys()
	if err != nil {
		return source.Snapshot{}, err
	}
	last, now := r.judged.Load(), time.Now()
	if last == nil || last.revision != known || (last.refused && keys.Verify(last.payload, last.signature, now) == nil) {
		known = ""
	}
	snapshot, err := r.fetch(ctx, known, func(commit *object.Commit) error {
		s, err := sealOf(commit)
		if err != nil {
			return fmt.Errorf("reading commit %.12s: %w", commit.Hash, err)
		}
		return r.judge(keys, s, time.Now())
	})
	if errors.Is(err, source.ErrUnchanged) {
		err = cmp.Or(r.judge(keys, *last, now), err)
	}
	return snapshot, err
}

func (r *Repository) judge(keys *signers.Keys, s seal, now time.Time) error {
	fault := keys.Verify(s.payload, s.signature, now)
	s.refused = fault != nil
	r.judged.Store(&s)
	if fault != nil {
		return &source.Untrusted{Revision: s.revision, Subject: s.subject, Reason: firstLine(fault.Error())}
	}
	return nil
}
