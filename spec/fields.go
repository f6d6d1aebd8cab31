package spec

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// A field is a struct field with its tags, which the package's comment explains.
type field struct {
	name  string
	index []int
	// required is "true", or the one variant that requires the field.
	required     string
	variants     []string
	fallback     *yaml.Node
	min, max     string
	format, keys *format
	never        bool
}

type structure struct {
	fields []field
	names  []string
}

var structures sync.Map // reflect.Type to *structure

func structureOf(t reflect.Type) *structure {
	if cached, ok := structures.Load(t); ok {
		return cached.(*structure)
	}
	s := &structure{}
	for _, f := range reflect.VisibleFields(t) {
		if !f.Anonymous {
			s.fields = append(s.fields, newField(f))
			s.names = append(s.names, s.fields[len(s.fields)-1].name)
		}
	}
	structures.Store(t, s)
	return s
}

func newField(f reflect.StructField) field {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	parsed := field{
		name: name, index: f.Index, required: f.Tag.Get("required"),
		min: f.Tag.Get("min"), max: f.Tag.Get("max"),
		format: formats[f.Tag.Get("format")], keys: formats[f.Tag.Get("keys")],
		never: f.Tag.Get("never") != "",
	}
	if variants := f.Tag.Get("for"); variants != "" {
		parsed.variants = strings.Split(variants, ",")
	}
	if value, ok := f.Tag.Lookup("default"); ok {
		parsed.fallback = &yaml.Node{Kind: yaml.ScalarNode, Value: value}
	}
	return parsed
}

// belongsTo is false for every variant's own field while the variant is unknown.
func (f *field) belongsTo(variant string) bool {
	return f.variants == nil || slices.Contains(f.variants, variant)
}

func (f *field) requiredIn(variant string) bool {
	return f.required == "true" || (variant != "" && f.required == variant)
}

// variantExisting is the variant of a NodeGroup that another tool made, whatever its provider.
const variantExisting = "existing"

// variant returns what decides which fields the manifest has, or "" if nothing does or it is misspelt.
func (m *manifest) variant() string {
	switch m.kind {
	case KindNodeGroup:
		provider := canonical(textAt(m.root, "spec.provider"), ProviderStatic.values())
		if Provider(provider).onlyExisting() || (provider != string(ProviderStatic) && m.has("spec.existing")) {
			return variantExisting
		}
		return provider
	case KindLoadBalancer:
		return canonical(textAt(m.root, "spec.provider"), BalancerNLB.values())
	case KindLatencyProfile:
		return canonical(textAt(m.root, "spec.profile"), ProfileCustom.values())
	}
	return ""
}

func (m *manifest) describeVariant(variant string) string {
	switch {
	case variant == variantExisting:
		return "an existing group, which another tool keeps"
	case m.kind == KindLatencyProfile:
		return "profile " + variant
	default:
		return "provider " + variant
	}
}
