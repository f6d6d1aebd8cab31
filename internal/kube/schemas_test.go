package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnObjectIsJudgedAsTheAPIServerWould(t *testing.T) {
	check, err := compileSchema([]byte(`{"components": {"schemas": {"io.example.v1.Roll": {
		"x-kubernetes-group-version-kind": [{"group": "example.io", "kind": "Roll", "version": "v1"}],
		"type": "object", "properties": {
			"metadata": {"allOf": [{"$ref": "#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}]},
			"status": {"type": "object", "properties": {"phase": {"type": "string"}}},
			"spec": {"type": "object", "required": ["group", "mode"], "properties": {
				"group": {"type": "string"},
				"mode": {"type": "string", "enum": ["eager", "lazy"], "default": "lazy"},
				"wait": {"type": "string", "format": "duration"},
				"batch": {"x-kubernetes-int-or-string": true},
				"steps": {"type": "array", "items": {"type": "integer", "minimum": 1}},
				"labels": {"type": "object", "additionalProperties": {"type": "string"}},
				"extra": {"type": "object", "properties": {"a": {"type": "string"}}, "x-kubernetes-preserve-unknown-fields": true}
	}}}}}}}`), "Roll")
	require.NoError(t, err)
	for fields, fault := range map[string]string{
		`"group": "a"`: "",
		`"group": "a", "wait": "5m", "batch": "10%", "steps": null, "labels": {"x": "y"}, "extra": {"b": 1}`: "",
		`"mode": "lazy"`:               ".spec: missing properties: 'group'",
		`"group": "a", "grup": "b"`:    ".spec: additionalProperties 'grup' not allowed",
		`"group": 7`:                   ".spec.group: expected string, but got number",
		`"group": "a", "mode": "fast"`: `.spec.mode: value must be one of "eager", "lazy"`,
		`"group": "a", "steps": [0]`:   ".spec.steps.0: must be >= 1 but found 0",
	} {
		err := check([]byte(`{"metadata": {"name": "a"}, "status": {"phase": 1}, "spec": {` + fields + `}}`))
		if fault == "" {
			assert.NoError(t, err, fields)
		} else {
			assert.EqualError(t, err, fault, fields)
		}
	}
}
