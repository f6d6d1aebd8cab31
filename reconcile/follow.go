package reconcile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/source"
	"github.com/nodetide/nodetide/spec"
)

// Origin is where manifests come from: a Git repository or a folder.
type Origin interface {
	// Fetch returns source.ErrUnchanged if the origin is still at the known revision.
	Fetch(ctx context.Context, known string) (source.Snapshot, error)
	String() string
}

// Read fetches and loads the source. Faults in the manifests come back as spec.Diagnostics, with the revision that has them.
func Read(ctx context.Context, origin Origin, known string) (report.Revision, *spec.Source, error) {
	revision, loaded, err := Load(ctx, origin, known)
	if err == nil && revision.ID == "" {
		revision.ID, err = Digest(loaded)
	}
	if err != nil {
		return revision, nil, err
	}
	loaded.Revision = revision.ID
	return revision, loaded, nil
}

// Load is Read without the digest that names a folder's revision, which takes longer than the loading.
func Load(ctx context.Context, origin Origin, known string) (report.Revision, *spec.Source, error) {
	revision := report.Revision{Origin: origin.String()}
	snapshot, err := origin.Fetch(ctx, known)
	if untrusted, ok := errors.AsType[*source.Untrusted](err); ok {
		revision.ID, revision.Subject = untrusted.Revision, untrusted.Subject
		return revision, nil, untrusted
	}
	if err != nil {
		return revision, nil, err
	}
	defer func() { _ = snapshot.Close() }() // It was only read.
	revision.ID, revision.Subject = snapshot.Revision, snapshot.Subject

	loaded, err := loadAt(snapshot, snapshot.Path)
	if faults, ok := errors.AsType[spec.Diagnostics](err); ok && revision.ID == "" {
		revision.ID = digest([]byte(faults.Error()))
	}
	return revision, loaded, err
}

func loadAt(snapshot source.Snapshot, path string) (*spec.Source, error) {
	defer limitGarbage()()
	loaded, err := spec.Load(snapshot.FS, path)
	if err != nil {
		faults, _ := errors.AsType[spec.Diagnostics](err)
		return nil, relocate(faults, snapshot.DisplayRoot)
	}
	loaded.Warnings = relocate(loaded.Warnings, snapshot.DisplayRoot)
	loaded.LoadBundles(snapshot.FS)
	return loaded, nil
}

// Digest identifies what a source says, playbooks included, wherever it was read from.
func Digest(loaded *spec.Source) (string, error) {
	defer limitGarbage()()
	manifests, err := spec.Render(loaded)
	if err != nil {
		return "", err
	}
	return digest(append(manifests, bundleDigests(loaded)...)), nil
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func relocate(diagnostics spec.Diagnostics, root string) spec.Diagnostics {
	moved := slices.Clone(diagnostics)
	for i := range moved {
		moved[i].File = filepath.Join(root, moved[i].File)
	}
	return moved
}

// Follow reads the origin at every interval and whenever it is nudged, until ctx ends. It offers the
// outcome each time, changed or not, so that a revision which was refused for outside reasons gets another look.
func Follow(ctx context.Context, origin Origin, interval time.Duration, nudge Signal, offer func(Candidate)) {
	var last Candidate
	for {
		asked := time.Now()
		revision, loaded, err := Read(ctx, origin, last.Revision.ID)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, source.ErrUnchanged):
		default:
			last = Candidate{Revision: revision, Source: loaded, Faults: faultLines(err)}
		}
		last.Asked = asked
		offer(last)
		select {
		case <-ctx.Done():
			return
		case <-nudge:
		case <-time.After(interval):
		}
	}
}

func faultLines(err error) []string {
	const most = 100
	faults, ok := errors.AsType[spec.Diagnostics](err)
	if !ok && err != nil {
		return []string{err.Error()}
	}
	var lines []string
	for _, fault := range faults[:min(most, len(faults))] {
		lines = append(lines, fault.String())
	}
	return lines
}
