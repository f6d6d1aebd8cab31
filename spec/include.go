package spec

import (
	"io/fs"
	"path"
	"slices"
)

// draft decodes a copy of the manifest as it stands, for what must be known before it is whole.
func (m *manifest) draft() *manifest {
	draft := &manifest{tally: &tally{}, file: m.file, root: m.root, kind: m.kind, name: m.name}
	draft.decode()
	return draft
}

func (m *manifest) merges() bool {
	return m.has("metadata.merge") && m.draft().value.header().Metadata.Merge
}

// includePath resolves one of a Cluster's includes. The result may lead outside the repository.
func includePath(clusterFile, include string) string {
	if path.IsAbs(include) {
		return path.Join(".", include[1:])
	}
	return path.Join(path.Dir(clusterFile), include)
}

// include adds the manifests of the cluster's includes, as far as no local one replaces them.
func (l *loader) include(cluster *manifest) {
	draft := cluster.draft()
	l.incomplete = l.incomplete || !draft.sound("spec.include")
	var included []*manifest
	for i, include := range draft.value.(*Cluster).Spec.Include {
		at, root := item("spec.include", i), includePath(cluster.file, include)
		if !draft.sound(at) || l.walker.stopped {
			continue
		}
		if !fs.ValidPath(root) {
			l.incomplete = true
			cluster.fault(at, "%s leads outside the repository; name a folder inside it", quote(include))
			continue
		}
		found, err := l.read(root)
		if err != nil {
			cluster.fault(at, "%s cannot be read: %v; name a folder relative to this file", quote(include), err)
		} else if len(found) == 0 {
			cluster.warn(at, "%s adds no manifest; check the path or remove it", quote(include))
		}
		included = append(included, found...)
	}
	l.combine(l.manifests, included, cluster.merges())
}

// combine lays each manifest that merges over the latest included one of its identity, the local ones last.
func (l *loader) combine(local, included []*manifest, anyCluster bool) {
	type identity struct {
		kind Kind
		name string
	}
	identify := func(m *manifest) identity {
		if m.kind == KindCluster && anyCluster {
			return identity{kind: m.kind}
		}
		return identity{m.kind, m.name}
	}
	latest, absorbed, replaced := map[identity]*manifest{}, map[*manifest]bool{}, map[identity]bool{}
	for i, m := range slices.Concat(included, local) {
		id, isLocal := identify(m), i >= len(included)
		switch base := latest[id]; {
		case !m.merges():
			replaced[id] = replaced[id] || isLocal
		case base == nil && len(l.faults)+len(l.walker.faults) > 0:
			// Its base may be in the file that could not be read.
			m.defaultsUnread = true
		case base == nil:
			m.fault("metadata.merge", "finds no included %s to merge onto; check its name and the Cluster's include, or remove merge", m.kind)
			m.defaultsUnread = true
		default:
			if base.has("spec.include") && base.kind == KindCluster {
				base.fault("spec.include", "is not followed in an included Cluster; list those folders in %s", m.file)
			}
			m.faults, absorbed[base] = append(m.faults, base.faults...), true
			m.layOver(base)
			delete(latest, id)
		}
		if !isLocal {
			latest[id] = m
		}
	}
	l.manifests = slices.Concat(local, slices.DeleteFunc(included, func(m *manifest) bool { return absorbed[m] || replaced[identify(m)] }))
}
