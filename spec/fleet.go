package spec

import (
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
)

// A Fleet is what a folder with several clusters holds.
type Fleet struct {
	// Sources are the folders to Load, one for each cluster, sorted.
	Sources []string
	// Faults are those of files that belong to no source, and Warnings name the manifests that no cluster uses.
	Faults, Warnings Diagnostics
}

// FindFleet finds the clusters under root. A Cluster that another includes is none. The result is nil
// unless there are several, or something that they include, and each has a folder of its own.
func FindFleet(fsys fs.FS, root string) *Fleet {
	l := &loader{root: path.Clean(root), walker: walker{fsys: fsys, seen: map[string]bool{}}}
	manifests, err := l.read(l.root)
	if err != nil || l.walker.stopped || l.tally.exceeded() {
		return nil
	}
	var clusters []string
	shared := map[string]bool{}
	for _, m := range manifests {
		if m.kind == KindCluster {
			clusters = append(clusters, m.file)
			for _, include := range m.draft().value.(*Cluster).Spec.Include {
				shared[includePath(m.file, include)] = true
			}
		}
	}
	clusters = slices.DeleteFunc(clusters, func(file string) bool { return under(file, shared) })
	own := ownFolders(l.root, clusters, shared)
	if len(own) == 0 || len(own)+len(shared) < 2 {
		return nil
	}
	fleet := &Fleet{Sources: slices.Sorted(maps.Keys(own))}
	used := func(file string) bool { return under(file, own) || under(file, shared) }
	fleet.Faults = slices.DeleteFunc(slices.Concat(l.faults, l.walker.faults), func(d Diagnostic) bool { return used(d.File) })
	for _, m := range manifests {
		if !used(m.file) {
			fleet.Warnings = append(fleet.Warnings, m.diagnostic(m.root, "no cluster uses it; move it into a cluster's folder, or include it"))
		}
	}
	return fleet
}

// ownFolders returns, for each Cluster's file, the highest folder below root that holds no other and nothing shared. It is nil if one has none.
func ownFolders(root string, clusters []string, shared map[string]bool) map[string]bool {
	holds := map[string]int{}
	for _, name := range slices.AppendSeq(slices.Clone(clusters), maps.Keys(shared)) {
		for folder := range ancestors(name) {
			holds[folder]++
		}
	}
	own := map[string]bool{}
	for _, file := range clusters {
		highest := ""
		for folder := range ancestors(path.Dir(file)) {
			if folder == root || holds[folder] > 1 {
				break
			}
			highest = folder
		}
		if highest == "" {
			return nil
		}
		own[highest] = true
	}
	return own
}

// ancestors yields a path, and then each folder above it.
func ancestors(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(name) && name != path.Dir(name) {
			name = path.Dir(name)
		}
	}
}

func under(name string, roots map[string]bool) bool {
	for folder := range ancestors(name) {
		if roots[folder] {
			return true
		}
	}
	return false
}
