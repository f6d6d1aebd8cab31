package adopt

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/nodetide/nodetide/spec"
)

var kindOrder = []spec.Kind{spec.KindCluster, spec.KindNodeGroup, spec.KindNodeLifecycle, spec.KindMaintenance, spec.KindTurndown, spec.KindLoadBalancer, spec.KindLatencyProfile}

// A manifest is one of ours, in the making.
type manifest struct {
	kind       spec.Kind
	name       string
	root, spec *entry
	// origin is what it was made from.
	origin *field
}

// A draft is the source in the making.
type draft struct {
	manifests []*manifest
	taken     map[spec.Kind]names
	notes     spec.Diagnostics
}

func (d *draft) remark(at *field, format string, args ...any) {
	d.notes = append(d.notes, at.note(format, args...))
}

func (d *draft) start(kind spec.Kind, wanted string, origin *field) *manifest {
	if d.taken[kind] == nil {
		d.taken[kind] = names{}
	}
	m := &manifest{kind: kind, name: d.taken[kind].claim(wanted), root: &entry{}, origin: origin}
	if m.name != wanted {
		d.remark(origin, "its %s is named %s, since %q is taken or is not a valid name", kind, m.name, wanted)
	}
	m.root.at("apiVersion").set(spec.APIVersion, nil)
	m.root.at("kind").set(string(kind), nil)
	m.root.at("metadata.name").set(m.name, nil)
	m.spec = m.root.at("spec")
	d.manifests = append(d.manifests, m)
	return m
}

// single returns the one manifest of a kind, which several inputs may add to.
func (d *draft) single(kind spec.Kind, name string, origin *field) *manifest {
	if m := find(d.manifests, func(m *manifest) bool { return m.kind == kind }); m != nil {
		return m
	}
	return d.start(kind, name, origin)
}

// settle returns the source once the loader accepts it. The loader is the only judge of a value:
// what it refuses is left out and named, and a placeholder takes its place where one is needed.
func (d *draft) settle() (string, error) {
	slices.SortStableFunc(d.manifests, func(a, b *manifest) int {
		return cmp.Compare(slices.Index(kindOrder, a.kind), slices.Index(kindOrder, b.kind))
	})
	for {
		p := d.page()
		source, err := spec.Load(fstest.MapFS{"output.yaml": {Data: []byte(p.text.String())}}, ".")
		faults, refused := errors.AsType[spec.Diagnostics](err)
		if !refused {
			if err == nil {
				d.passOn(source.Warnings, p)
			}
			return p.text.String(), err
		}
		var fatal spec.Diagnostics
		for _, fault := range faults {
			if trail := p.trails[min(fault.Line, len(p.trails))-1]; !leaveOut(trail, fault) {
				fatal = append(fatal, d.manifestAt(trail).origin.note("cannot be imported: %s", fault.Message))
			}
		}
		if len(fatal) == len(faults) {
			return "", fatal
		}
	}
}

func (d *draft) manifestAt(trail []*entry) *manifest {
	return find(d.manifests, func(m *manifest) bool { return m.root == trail[0] })
}

// passOn adds the loader's warnings to the notes, such as that of windows which never open. Placeholders have their own.
func (d *draft) passOn(warnings spec.Diagnostics, p *page) {
	for _, warning := range warnings {
		if trail := p.trails[min(warning.Line, len(p.trails))-1]; !trail[len(trail)-1].unfilled {
			d.remark(d.manifestAt(trail).origin, "%s", warning.Message)
		}
	}
}

func leaveOut(trail []*entry, fault spec.Diagnostic) bool {
	for _, e := range slices.Backward(trail) {
		if e.from != nil && !e.unfilled {
			if !e.empty() {
				e.from.lose("%s", fault.Message)
			}
			e.value, e.children = "", nil
			return true
		}
	}
	return false
}

func (d *draft) page() *page {
	p := &page{}
	for i, m := range d.manifests {
		d.fill(m, m.root, "")
		trail := []*entry{m.root}
		if i > 0 {
			p.write("---", trail)
		}
		if m.kind != spec.KindCluster {
			p.write("# From "+oneLine(m.origin.place())+".", trail)
		}
		p.draw(trail, "", "")
	}
	return p
}

func (d *draft) fill(m *manifest, e *entry, path string) {
	if e.placeholder != "" && e.empty() {
		e.value, e.unfilled = e.placeholder, true
		d.remark(m.origin, "fill in %s of %s %s: %s", strings.TrimPrefix(path, "."), m.kind, m.name, e.hint)
	}
	for _, child := range e.children {
		d.fill(m, child, path+"."+child.key)
	}
}
