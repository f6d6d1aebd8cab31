package spec

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSchemasFollowTheTypes(t *testing.T) {
	described := readComments(t)
	for kind, documentType := range documentTypes {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		require.NoError(t, encoder.Encode(described.documentSchema(kind, documentType)))
		golden(t, "../schemas/"+strings.ToLower(string(kind))+".json", text.String())
	}
}

// comments holds the doc comments of the package, under "Type" and "Type.Field".
type comments map[string]string

func readComments(t *testing.T) comments {
	names, err := filepath.Glob("*.go")
	require.NoError(t, err)
	found := comments{}
	oneLine := func(group *ast.CommentGroup) string { return strings.Join(strings.Fields(group.Text()), " ") }
	for _, name := range names {
		parsed, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		require.NoError(t, err)
		for _, declaration := range parsed.Decls {
			general, ok := declaration.(*ast.GenDecl)
			if !ok || general.Tok != token.TYPE {
				continue
			}
			declared := general.Specs[0].(*ast.TypeSpec)
			found[declared.Name.Name] = oneLine(general.Doc)
			if structType, ok := declared.Type.(*ast.StructType); ok {
				for _, f := range structType.Fields.List {
					for _, fieldName := range f.Names {
						found[declared.Name.Name+"."+fieldName.Name] = oneLine(f.Doc)
					}
				}
			}
		}
	}
	return found
}

func (c comments) of(owner reflect.Type, f *field) string {
	name := owner.FieldByIndex(f.index).Name
	if len(f.index) > 1 {
		owner = owner.Field(f.index[0]).Type
	}
	text := c[owner.Name()+"."+name]
	if f.never {
		text = strings.Replace(text, "if omitted", "if omitted or never", 1)
	}
	if f.variants != nil && f.name != "existing" {
		text += " Only for " + oneOf(f.variants) + "."
	}
	return text
}

type object = map[string]any

func (c comments) documentSchema(kind Kind, t reflect.Type) object {
	schema := c.schema(t, &field{}, false)
	schema["$schema"], schema["title"], schema["description"] = "http://json-schema.org/draft-07/schema#", kind, c[string(kind)]
	properties := schema["properties"].(object)
	properties["apiVersion"].(object)["enum"] = []string{APIVersion}
	properties["kind"].(object)["enum"] = []Kind{kind}
	body, _ := t.FieldByName("Spec")
	var rules []object
	for _, variant := range variantConditions[kind] {
		rules = append(rules, object{"if": variant.condition, "then": variantSchema(body.Type, variant.name)})
	}
	if rules != nil {
		properties["spec"].(object)["allOf"] = rules
	}
	// A manifest that merges is only a part, and may have null anywhere.
	merges := object{"required": []string{"merge"}, "properties": object{"merge": object{"const": true}}}
	schema["if"], schema["else"] = object{"properties": object{"metadata": merges}}, object{"required": schema["required"], "properties": object{"spec": properties["spec"]}}
	schema["required"], properties["spec"] = []string{"apiVersion", "kind", "metadata"}, object{"type": "object"}
	return schema
}

func (c comments) schema(t reflect.Type, f *field, partial bool) object {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == selectionType:
		return object{"anyOf": []object{{"enum": []string{allGroups}}, c.schema(reflect.TypeFor[[]string](), groupNames, false)}}
	case t == amountType:
		return object{"type": []string{"integer", "string"}, "minimum": 0, "pattern": `^([0-9]+|(100|[0-9]{1,2})%)$`}
	case t.Kind() == reflect.Struct:
		return c.structSchema(t, partial || t == defaultsType)
	case t.Kind() == reflect.Slice:
		list := object{"type": "array", "items": c.schema(t.Elem(), &field{format: f.format}, false)}
		if t.Elem().Kind() == reflect.String {
			list["uniqueItems"] = true
		}
		return bounded(list, f, "minItems", "maxItems")
	case t.Kind() == reflect.Map:
		return object{"type": "object", "propertyNames": textSchema(&field{format: f.keys}), "additionalProperties": textSchema(f)}
	}
	return scalarSchema(t, f)
}

func (c comments) structSchema(t reflect.Type, partial bool) object {
	properties, required := object{}, []string{}
	for _, f := range structureOf(t).fields {
		mayBeInherited := partial || isInheritable(t, &f)
		property := c.schema(t.FieldByIndex(f.index).Type, &f, mayBeInherited)
		property["description"] = c.of(t, &f)
		if f.fallback != nil {
			value := reflect.New(t.FieldByIndex(f.index).Type)
			(&decoder{m: &manifest{}}).scalar(f.fallback, value.Elem(), &f)
			property["default"] = value.Interface()
		}
		properties[f.name] = property
		if f.required == "true" && f.variants == nil && !mayBeInherited {
			required = append(required, f.name)
		}
	}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}

// isInheritable reports whether nodeGroupDefaults may supply the field, which a schema cannot see.
func isInheritable(owner reflect.Type, f *field) bool {
	return owner == reflect.TypeFor[NodeGroupSpec]() && slices.Contains(structureOf(defaultsType).names, f.name)
}

func scalarSchema(t reflect.Type, f *field) object {
	switch value := reflect.Zero(t).Interface().(type) {
	case bool:
		return object{"type": "boolean"}
	case float64:
		return object{"type": "number"}
	case int:
		return bounded(object{"type": "integer"}, f, "minimum", "maximum")
	case enumeration:
		return object{"type": "string", "enum": value.values()}
	case Duration:
		if f.never {
			return object{"type": "string", "pattern": "^never$|" + durationSyntax.String()}
		}
		return object{"type": "string", "pattern": durationSyntax.String()}
	case TimeOfDay:
		return object{"type": "string", "pattern": `^(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|24:00)$`}
	case Moment:
		return object{"type": "string", "pattern": momentSyntax.String()}
	}
	return textSchema(f)
}

func textSchema(f *field) object {
	schema := bounded(object{"type": "string"}, f, "minLength", "maxLength")
	if f.format != nil {
		schema["pattern"] = f.format.pattern.String()
	}
	return schema
}

func bounded(schema object, f *field, lower, upper string) object {
	if f.min != "" {
		schema[lower] = number(f.min)
	}
	if f.max != "" {
		schema[upper] = number(f.max)
	}
	return schema
}

type variantCondition struct {
	name      string
	condition object
}

func fieldIs(name string, values ...string) object {
	return object{"required": []string{name}, "properties": object{name: object{"enum": values}}}
}

var hasExisting = object{"required": []string{"existing"}}

var variantConditions = map[Kind][]variantCondition{
	KindNodeGroup: {
		{"static", fieldIs("provider", "static")},
		{variantExisting, object{"anyOf": []object{hasExisting, fieldIs("provider", texts(ProviderGKEPool, ProviderClusterAPI, ProviderKarpenter)...)}}},
		{"autoScaling", object{"allOf": []object{fieldIs("provider", "autoScaling"), {"not": hasExisting}}}},
		{"eksManaged", object{"allOf": []object{fieldIs("provider", "eksManaged"), {"not": hasExisting}}}},
	},
	KindLoadBalancer: {{"nginx", fieldIs("provider", "nginx")}, {"nlb", fieldIs("provider", "nlb")}},
	KindLatencyProfile: {
		{"Custom", fieldIs("profile", "Custom")},
		{"named", fieldIs("profile", texts(ProfileDefault, ProfileMedium, ProfileLow)...)},
	},
}

// variantSchema forbids the fields of other variants and requires this one's. It is nil if there are none.
func variantSchema(t reflect.Type, variant string) object {
	switch {
	case t.Kind() == reflect.Pointer:
		return variantSchema(t.Elem(), variant)
	case t.Kind() == reflect.Slice && variantSchema(t.Elem(), variant) != nil:
		return object{"items": variantSchema(t.Elem(), variant)}
	case t.Kind() != reflect.Struct:
		return nil
	}
	properties, required := object{}, []string{}
	for _, f := range structureOf(t).fields {
		if !f.belongsTo(variant) {
			properties[f.name] = false
		} else if inner := variantSchema(t.FieldByIndex(f.index).Type, variant); inner != nil {
			properties[f.name] = inner
		}
		if f.variants != nil && f.belongsTo(variant) && f.requiredIn(variant) && !isInheritable(t, &f) {
			required = append(required, f.name)
		}
	}
	if len(properties)+len(required) == 0 {
		return nil
	}
	return object{"properties": properties, "required": required}
}
