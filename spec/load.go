package spec

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Load reads the source at name, a folder or one file in fsys; "." is the root.
//
// Includes may not leave fsys. Load follows the links that fsys follows, so
// confining those is up to fsys. It uses fsys from one goroutine.
// Any error is a Diagnostics that holds every fault found.
func Load(fsys fs.FS, name string) (*Source, error) {
	l := &loader{root: path.Clean(name), walker: walker{fsys: fsys, seen: map[string]bool{}}}
	source := l.load()
	faults := slices.Concat(l.faults, l.walker.faults)
	if l.tally.exceeded() {
		return nil, Diagnostics{l.tally.fault(l.root)}
	}
	var warnings, placeholders Diagnostics
	for _, m := range l.manifests {
		faults, warnings = append(faults, m.faults...), append(warnings, m.warnings...)
	}
	if len(faults) > 0 {
		return nil, faults.sorted()
	}
	for _, m := range l.manifests {
		placeholders = append(placeholders, m.placeholders(m.root)...)
	}
	if l.tally.exceeded() {
		return nil, Diagnostics{l.tally.fault(l.root)}
	}
	source.Skipped, source.Warnings, source.placeholders = l.skipped, append(warnings, placeholders...).sorted(), len(placeholders)
	return source, nil
}

type loader struct {
	root      string
	walker    walker
	tally     tally
	manifests []*manifest
	skipped   int
	faults    Diagnostics
	// incomplete means that a manifest may have gone unread, so none can be called missing.
	incomplete bool
}

// load's result counts only if no fault was found.
func (l *loader) load() *Source {
	var err error
	l.manifests, err = l.read(l.root)
	if err != nil {
		l.faults = append(l.faults, fileFault(l.root, "cannot read the source: %v; name a folder or a file of manifests", err))
		return nil
	}
	shared := &surroundings{}
	if i := slices.IndexFunc(l.manifests, func(m *manifest) bool { return m.kind == KindCluster }); i >= 0 {
		cluster := l.manifests[i]
		l.include(cluster)
		cluster.decode()
		shared = newSurroundings(cluster)
	} else if !l.incomplete {
		l.faults = append(l.faults, fileFault(l.root, "the source has no Cluster; check the path, or add a document with apiVersion %s and kind Cluster", APIVersion))
	}
	slices.SortStableFunc(l.manifests, func(a, b *manifest) int {
		return cmp.Or(cmp.Compare(slices.Index(kinds, string(a.kind)), slices.Index(kinds, string(b.kind))), cmp.Compare(a.name, b.name))
	})
	inParallel(len(l.manifests), func(i int) {
		if !l.tally.exceeded() {
			l.manifests[i].complete(shared)
		}
	})
	if l.tally.exceeded() {
		return nil
	}
	checkTogether(l.manifests, l.incomplete)
	return assemble(l.manifests)
}

// read returns the manifests at root. Its error is about root alone; other faults are recorded.
func (l *loader) read(root string) ([]*manifest, error) {
	files, err := l.walker.collect(root)
	parsed := l.parse(files)
	l.incomplete = l.incomplete || err != nil || len(l.walker.faults) > 0
	if err != nil || l.walker.stopped {
		return nil, err
	}
	var manifests []*manifest
	for _, p := range parsed {
		if p == nil {
			continue
		}
		manifests, l.faults = append(manifests, p.manifests...), append(l.faults, p.faults...)
		l.skipped += p.skipped
		l.incomplete = l.incomplete || len(p.faults) > 0
	}
	return manifests, nil
}

// parse reads each file only when there is room to parse it: small ones side by side, and a large one alone.
func (l *loader) parse(files []listed) []*parsedFile {
	parsed, room := make([]*parsedFile, len(files)), semaphore.NewWeighted(maxPunctuation)
	var workers sync.WaitGroup
	for i, f := range files {
		if l.walker.stopped || l.tally.exceeded() {
			break
		}
		const parserSize = 4096
		weight := min(f.info.Size()+parserSize, maxPunctuation)
		_ = room.Acquire(context.Background(), weight) // Only the end of its context makes it fail.
		data, ok := l.walker.read(f.name, f.info)
		workers.Go(func() {
			defer room.Release(weight)
			if ok {
				parsed[i] = parseFile(file{name: f.name, data: data}, &l.tally)
			}
		})
	}
	workers.Wait()
	return parsed
}

func assemble(manifests []*manifest) *Source {
	source := &Source{}
	for _, m := range manifests {
		m.value.header().Metadata.Merge = false
		switch value := m.value.(type) {
		case *Cluster:
			source.Cluster = *value
			source.Cluster.Spec.Include, source.Cluster.Spec.NodeGroupDefaults = nil, nil
		case *NodeGroup:
			source.NodeGroups = append(source.NodeGroups, *value)
		case *NodeLifecycle:
			source.NodeLifecycles = append(source.NodeLifecycles, *value)
		case *Maintenance:
			source.Maintenances = append(source.Maintenances, *value)
		case *HealthGate:
			source.HealthGates = append(source.HealthGates, *value)
		case *Turndown:
			source.Turndowns = append(source.Turndowns, *value)
		case *LoadBalancer:
			source.LoadBalancers = append(source.LoadBalancers, *value)
		case *LatencyProfile:
			source.LatencyProfile = value
		}
	}
	return source
}

func inParallel(count int, work func(i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	workers.Wait()
}
