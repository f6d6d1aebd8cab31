package reconcile

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/nodetide/nodetide/spec"
)

// Checked is the outcome of loading one cluster's source. Without a Path it holds what was found outside them all.
type Checked struct {
	Path string
	// Source is nil if there are Faults.
	Source           *spec.Source
	Faults, Warnings spec.Diagnostics
}

// CheckAll loads the origin as one source or, if it is a repository of clusters, as each of those.
func CheckAll(ctx context.Context, origin Origin) ([]Checked, error) {
	snapshot, err := origin.Fetch(ctx, "")
	if err != nil {
		return nil, err
	}
	defer func() { _ = snapshot.Close() }() // It was only read.
	check := func(path string) Checked {
		loaded, err := loadAt(snapshot, path)
		checked := Checked{Path: filepath.Join(snapshot.DisplayRoot, path), Source: loaded}
		checked.Faults, _ = errors.AsType[spec.Diagnostics](err)
		if loaded != nil {
			checked.Warnings = loaded.Warnings
		}
		return checked
	}
	whole := check(snapshot.Path)
	if whole.Source != nil {
		return []Checked{whole}, nil
	}
	lift := limitGarbage()
	fleet := spec.FindFleet(snapshot.FS, snapshot.Path)
	lift()
	if fleet == nil {
		return []Checked{whole}, nil
	}
	all := []Checked{{Faults: relocate(fleet.Faults, snapshot.DisplayRoot), Warnings: relocate(fleet.Warnings, snapshot.DisplayRoot)}}
	for _, path := range fleet.Sources {
		all = append(all, check(path))
	}
	return all, nil
}
