package spec

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const referencePage = "../docs/manifests.md"

// manifestTypes returns every struct with fields of a manifest, by name.
func manifestTypes() map[string]reflect.Type {
	found := map[string]reflect.Type{}
	var visit func(t reflect.Type)
	visit = func(t reflect.Type) {
		t = innermost(t)
		if hasFields(t) {
			found[t.Name()] = t
			for _, f := range structureOf(t).fields {
				visit(t.FieldByIndex(f.index).Type)
			}
		}
	}
	for _, t := range documentTypes {
		visit(t)
	}
	return found
}

func innermost(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

func hasFields(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != amountType && t != selectionType
}

func TestEveryFieldIsDescribedAndItsTagsAreValid(t *testing.T) {
	described := readComments(t)
	for name, owner := range manifestTypes() {
		for _, f := range structureOf(owner).fields {
			declared, where := owner.FieldByIndex(f.index), name+"."+f.name
			assert.Regexp(t, `^[A-Z].*\.$`, described.of(owner, &f), where)
			assert.Equal(t, declared.Tag.Get("format") != "", f.format != nil, where)
			assert.Equal(t, declared.Tag.Get("keys") != "", f.keys != nil, where)
			bound := `^[0-9]*$`
			if innermost(declared.Type) == reflect.TypeFor[Duration]() {
				bound = `^$|` + durationSyntax.String()
			}
			assert.Regexp(t, bound, f.min, where)
			assert.Regexp(t, bound, f.max, where)
			if f.fallback != nil {
				d := decoder{m: &manifest{}}
				d.scalar(f.fallback, reflect.New(declared.Type).Elem(), &f)
				assert.Empty(t, d.m.faults, where)
			}
		}
	}
}

func TestDefaultsHaveEveryFieldThatGroupsCanShare(t *testing.T) {
	group := reflect.TypeFor[NodeGroupSpec]()
	assert.ElementsMatch(t, structureOf(group).names, append([]string{"provider", "existing", "nodeSelector", "managesEtcdMembership", "follows"}, structureOf(defaultsType).names...))
	for _, shared := range reflect.VisibleFields(defaultsType) {
		own, _ := group.FieldByName(shared.Name)
		assert.Equal(t, own.Type, shared.Type)
		for _, tag := range []string{"json", "format", "keys"} {
			assert.Equal(t, own.Tag.Get(tag), shared.Tag.Get(tag), shared.Name)
		}
	}
}

func TestReferenceFollowsTheTypes(t *testing.T) {
	page, err := os.ReadFile(referencePage)
	require.NoError(t, err)
	described, types := readComments(t), manifestTypes()
	table := regexp.MustCompile(`(?s)<!-- fields of (\w+) -->.*?<!-- end -->`)
	golden(t, referencePage, table.ReplaceAllStringFunc(string(page), func(old string) string {
		name := table.FindStringSubmatch(old)[1]
		return "<!-- fields of " + name + " -->\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n" + described.rows(types[name], "") + "<!-- end -->"
	}))
}

func TestReferenceExamplesMakeAValidSource(t *testing.T) {
	page, err := os.ReadFile(referencePage)
	require.NoError(t, err)
	var text string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		text += "---\n" + block[1]
	}
	source := mustLoad(t, oneFile(text), ".")
	assert.Len(t, source.Documents(), len(kinds))
	assert.Empty(t, source.Warnings)
}

var typeNames = map[string]string{
	"Window": "[window](#windows)", "Selector": "[selector](#selectors)", "NodeGroupDefaults": "see above",
	"Amount": "amount", "Duration": "duration", "TimeOfDay": "time of day", "Moment": "moment",
	"GroupSelection": "list of text, or `all`", "string": "text", "int": "number", "float64": "decimal number", "bool": "boolean",
}

func (c comments) rows(owner reflect.Type, prefix string) string {
	var rows strings.Builder
	for _, f := range structureOf(owner).fields {
		t, fallback := owner.FieldByIndex(f.index).Type, ""
		switch {
		case f.fallback != nil:
			fallback = "`" + f.fallback.Value + "`"
		case f.required == "true":
			fallback = "required"
		case f.required != "":
			fallback = "required for " + strings.Replace(f.required, variantExisting, "gkePool, clusterAPI or karpenter", 1)
		}
		fmt.Fprintf(&rows, "| `%s%s` | %s | %s | %s |\n", prefix, f.name, typeName(t, &f), fallback, c.of(owner, &f))
		if inner := innermost(t); hasFields(inner) && typeNames[inner.Name()] == "" {
			step := "."
			if t.Kind() == reflect.Slice {
				step = "[]."
			}
			rows.WriteString(c.rows(inner, prefix+f.name+step))
		}
	}
	return rows.String()
}

func typeName(t reflect.Type, f *field) string {
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem(), f)
	case reflect.Slice:
		return "list of " + typeName(t.Elem(), &field{})
	case reflect.Map:
		return "map of text"
	}
	if enum, ok := reflect.Zero(t).Interface().(enumeration); ok {
		return "`" + strings.Join(enum.values(), "`, `") + "`"
	}
	name, known := typeNames[t.Name()]
	switch {
	case !known:
		return "mapping"
	case t.Kind() != reflect.String && f.min != "" && f.max != "":
		return name + ", " + f.min + " to " + f.max
	}
	return name
}
