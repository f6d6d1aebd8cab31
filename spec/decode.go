package spec

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A decoder fills a manifest's value from its nodes, reading each by the type of its field.
type decoder struct {
	m       *manifest
	variant string
	path    []string
	// partial is set inside nodeGroupDefaults, where nothing is required except in a list's items.
	partial bool
}

var (
	documentTypes = map[Kind]reflect.Type{
		KindCluster:        reflect.TypeFor[Cluster](),
		KindNodeGroup:      reflect.TypeFor[NodeGroup](),
		KindNodeLifecycle:  reflect.TypeFor[NodeLifecycle](),
		KindMaintenance:    reflect.TypeFor[Maintenance](),
		KindHealthGate:     reflect.TypeFor[HealthGate](),
		KindTurndown:       reflect.TypeFor[Turndown](),
		KindLoadBalancer:   reflect.TypeFor[LoadBalancer](),
		KindLatencyProfile: reflect.TypeFor[LatencyProfile](),
	}
	amountType    = reflect.TypeFor[Amount]()
	defaultsType  = reflect.TypeFor[NodeGroupDefaults]()
	selectionType = reflect.TypeFor[GroupSelection]()
	groupNames    = &field{min: "1", format: formats["name"]}
)

func (m *manifest) decode() {
	value := reflect.New(documentTypes[m.kind])
	d := decoder{m: m, variant: m.variant(), path: make([]string, 0, 8)}
	d.structure(m.root, m.root, value.Elem())
	m.value = value.Interface().(Document)
}

// value decodes a node that is not null. Faults about the whole of a list or mapping are placed at key.
func (d *decoder) value(key, node *yaml.Node, out reflect.Value, f *field) {
	switch {
	case node.Style&yaml.TaggedStyle != 0 && !slices.Contains(plainTags, node.Tag):
		d.fault(node, "has the tag %s, which nodetide does not read; write the value itself, in quotes if it begins with !", excerpt(node.Tag))
	case out.Kind() == reflect.Pointer:
		if !f.never || !strings.EqualFold(node.Value, "never") {
			out.Set(reflect.New(out.Type().Elem()))
			d.value(key, node, out.Elem(), f)
		}
	case out.Type() == selectionType:
		d.selection(key, node, out.Addr().Interface().(*GroupSelection))
	case out.Kind() == reflect.Struct && out.Type() != amountType:
		if d.isMapping(node) {
			d.structure(key, node, out)
		}
	case out.Kind() == reflect.Map:
		if d.isMapping(node) {
			d.textMap(node, out, f)
		}
	case out.Kind() == reflect.Slice:
		d.list(key, node, out, f)
	default:
		d.scalar(node, out, f)
	}
}

var plainTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!timestamp", "!!map", "!!seq"}

func (d *decoder) isMapping(node *yaml.Node) bool {
	if node.Kind == yaml.MappingNode {
		return true
	}
	if !d.hasLookalike(node) {
		d.fault(node, `is %s, not a mapping; write "name: value" pairs under it, with a space after each colon`, describe(node))
	}
	return false
}

func (d *decoder) selection(key, node *yaml.Node, out *GroupSelection) {
	switch {
	case strings.EqualFold(node.Value, allGroups):
		out.All = true
	case node.Kind == yaml.SequenceNode:
		d.list(key, node, reflect.ValueOf(&out.Names).Elem(), groupNames)
	default:
		d.fault(node, "is %s; write all, or a list of names in [brackets]", describe(node))
	}
}

// list leaves an empty list nil, so that it equals an omitted one.
func (d *decoder) list(key, node *yaml.Node, out reflect.Value, f *field) {
	count := len(node.Content)
	switch {
	case node.Kind != yaml.SequenceNode:
		if !d.hasLookalike(node) {
			d.fault(node, `is %s, not a list; put the items in [brackets], or each on a line after "- "`, describe(node))
		}
		return
	case count == 0 && f.min != "":
		d.fault(key, "is an empty list; add an item, or leave the field out if it is optional")
		return
	case f.max != "" && count > number(f.max):
		d.fault(key, "has %d items; keep at most %s", count, f.max)
		return
	case count == 0:
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), count, count))
	partial, each, seen := d.partial, &field{format: f.format}, map[string]bool{}
	d.partial = false
	for i, child := range node.Content {
		d.enter("[" + strconv.Itoa(i) + "]")
		if isNull(child) {
			d.fault(child, "is empty; fill in the item or remove it")
		} else {
			d.value(child, child, out.Index(i), each)
		}
		if text := out.Index(i); text.Kind() == reflect.String && text.Len() > 0 {
			if seen[text.String()] {
				d.fault(child, "repeats %s; list it once", quote(text.String()))
			}
			seen[text.String()] = true
		}
		d.leave()
	}
	d.partial = partial
}

func (d *decoder) textMap(node *yaml.Node, out reflect.Value, f *field) {
	texts, lines := make(map[string]string, len(node.Content)/2), map[string]int{}
	for key, value := range pairs(node) {
		switch {
		case !d.isName(key):
		case lines[key.Value] != 0:
			d.fault(key, "repeats the key %s from line %d; keep one", quote(key.Value), lines[key.Value])
		case !f.keys.accepts(key.Value):
			d.fault(key, "has the key %s, which is not %s; %s", excerpt(key.Value), f.keys.noun, f.keys.cure)
		case isNull(value) && value.Value != "":
			d.fault(value, "has null for %s; quote it if it is text, or remove the key", quote(key.Value))
		default:
			var text string
			d.enter("[" + quote(key.Value) + "]")
			d.value(key, value, reflect.ValueOf(&text).Elem(), &field{format: f.format})
			d.leave()
			texts[key.Value], lines[key.Value] = text, key.Line
		}
	}
	if len(texts) > 0 {
		out.Set(reflect.ValueOf(texts))
	}
}

func (d *decoder) enter(step string) { d.path = append(d.path, step) }
func (d *decoder) leave()            { d.path = d.path[:len(d.path)-1] }

func (d *decoder) here() string {
	var path strings.Builder
	for i, step := range d.path {
		if i > 0 && step[0] != '[' {
			path.WriteByte('.')
		}
		path.WriteString(step)
	}
	return path.String()
}

// fault reports a message that continues the current path, and marks that path as broken.
func (d *decoder) fault(at *yaml.Node, format string, args ...any) {
	d.markBroken()
	d.report(at, d.here()+" "+fmt.Sprintf(format, args...))
}

func (d *decoder) markBroken() {
	if len(d.m.broken) < 2*maxFaultsPerManifest {
		d.m.broken = append(d.m.broken, d.here())
	}
}

// report keeps quiet about faulty nodeGroupDefaults, which the Cluster has reported once for all groups.
func (d *decoder) report(at *yaml.Node, message string) {
	if !d.m.defaults.owns(at) || !d.m.defaults.faulty {
		d.m.report(at, message)
	}
}
