package spec

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A given is a field as the document has it.
type given struct {
	key, value *yaml.Node
	// misspelt means that an unknown field was probably meant to be this one.
	misspelt bool
}

// structure decodes a mapping, or fills in the defaults if node is nil. Missing fields are reported at owner.
func (d *decoder) structure(owner, node *yaml.Node, out reflect.Value) {
	s := structureOf(out.Type())
	partial := d.partial
	d.partial = partial || out.Type() == defaultsType
	var room [24]given
	found := room[:len(s.fields)]
	for key, value := range pairs(node) {
		switch i := slices.Index(s.names, key.Value); {
		case i < 0:
			d.unknown(key, s, found)
		case found[i].key != nil:
			d.repeated(key, found[i].key)
		default:
			found[i].key, found[i].value = key, value
		}
	}
	for i := range s.fields {
		f := &s.fields[i]
		d.enter(f.name)
		d.field(owner, found[i], out.FieldByIndex(f.index), f)
		d.leave()
	}
	d.partial = partial
}

func (d *decoder) field(owner *yaml.Node, in given, out reflect.Value, f *field) {
	omitted := isNull(in.value)
	if omitted && in.misspelt {
		d.markBroken()
	}
	switch {
	case !omitted && (f.belongsTo(d.variant) || d.variant == ""):
		d.value(in.key, in.value, out, f)
	case !f.belongsTo(d.variant):
		if !omitted && !d.m.defaults.owns(in.key) {
			d.fault(in.key, "does not apply to %s; remove it", d.m.describeVariant(d.variant))
		}
	case f.requiredIn(d.variant) && !d.partial:
		if in.misspelt || (d.m.defaultsUnread && d.path[0] == "spec") {
			d.markBroken()
		} else {
			d.missing(cmp.Or(in.key, owner), out)
		}
	case f.fallback != nil:
		d.scalar(f.fallback, out, f)
	case out.Kind() == reflect.Struct:
		d.structure(owner, nil, out)
	}
}

func (d *decoder) missing(at *yaml.Node, out reflect.Value) {
	cure := "add it"
	if enum, ok := out.Interface().(enumeration); ok && out.Kind() == reflect.String {
		cure = "set it to " + oneOf(enum.values())
	} else if out.Type() == selectionType {
		cure = "list the groups, or write all"
	}
	d.fault(at, "is missing; %s", cure)
}

func (d *decoder) unknown(key *yaml.Node, s *structure, found []given) {
	if len(d.m.faults) >= maxFaultsPerManifest || !d.isName(key) {
		return
	}
	cure := "remove it, or use " + oneOf(s.names)
	if near := nearest(key.Value, s.names); near != "" {
		found[slices.Index(s.names, near)].misspelt = true
		cure = "did you mean " + quote(near) + "?"
	}
	if specific, ok := strayFields[key.Value]; ok {
		cure = specific
	}
	d.report(key, fmt.Sprintf("unknown field %s%s; %s", excerpt(key.Value), d.inside(), cure))
}

// strayFields are what people bring along from Kubernetes.
var strayFields = map[string]string{
	"namespace":            "manifests have no namespace, so remove it",
	"podEvictionTimeout":   noEvictionTimeout,
	"pod-eviction-timeout": noEvictionTimeout,
}

const noEvictionTimeout = "Kubernetes no longer has that setting, so use notReadyToleration and unreachableToleration"

func (d *decoder) repeated(key, first *yaml.Node) {
	cure := "keep one"
	if len(d.path) == 0 {
		cure = "keep one, or put a line with --- between documents"
	}
	d.report(key, fmt.Sprintf("field %s%s is repeated from line %d; %s", quote(key.Value), d.inside(), first.Line, cure))
}

func (d *decoder) inside() string {
	if len(d.path) == 0 {
		return ""
	}
	return " in " + d.here()
}

// isName reports whether key can be the name of a field, and why not.
func (d *decoder) isName(key *yaml.Node) bool {
	switch {
	case key.Tag == mergeTag:
		d.report(key, "the merge key"+d.inside()+" is repeated or does not name a mapping; write <<: *a, or <<: [*a, *b]")
	case key.Kind != yaml.ScalarNode:
		d.report(key, "a field's name"+d.inside()+" is "+describe(key)+"; "+unrendered)
	default:
		return !d.hasLookalike(key)
	}
	return false
}
