package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
)

// schemaLife is how long a kind's schema is used before it is read again.
const schemaLife = 5 * time.Minute

type heldSchema struct {
	world.Schema
	readAt time.Time
}

// readSchemas takes them from the OpenAPI document, which any user may read, unlike a CustomResourceDefinition.
func (c *Client) readSchemas(kinds []state.ObjectRef, held map[state.ObjectRef]heldSchema) map[state.ObjectRef]heldSchema {
	schemas := map[state.ObjectRef]heldSchema{}
	for _, kind := range kinds {
		schema := held[kind]
		if time.Since(schema.readAt) > schemaLife || (!schema.Read.Known() && time.Since(schema.readAt) > retryFeedAfter) {
			check, err := c.readSchema(kind)
			schema = heldSchema{world.Schema{Read: world.Observed(), Check: check}, time.Now()}
			if err != nil {
				schema.Read = world.Failed(err)
			}
		}
		schemas[kind] = schema
	}
	return schemas
}

func (c *Client) readSchema(kind state.ObjectRef) (func([]byte) error, error) {
	paths, err := c.api.Discovery().OpenAPIV3().Paths()
	if err != nil {
		return nil, err
	}
	version, served := paths["apis/"+kind.APIVersion]
	if !served {
		return nil, fmt.Errorf("the cluster publishes none for %s", kind.APIVersion)
	}
	document, err := version.Schema("application/json")
	if err != nil {
		return nil, err
	}
	return compileSchema(document, kind.Kind)
}

// openAPISchema is the part of a structural schema that means the same in JSON Schema. Formats differ, and CEL is the server's to judge.
type openAPISchema struct {
	Type       string                    `json:"type,omitempty"`
	Properties map[string]*openAPISchema `json:"properties,omitempty"`
	Items      *openAPISchema            `json:"items,omitempty"`
	Required   []string                  `json:"required,omitempty"`
	Enum       []json.RawMessage         `json:"enum,omitempty"`
	Pattern    string                    `json:"pattern,omitempty"`
	Minimum    *float64                  `json:"minimum,omitempty"`
	Maximum    *float64                  `json:"maximum,omitempty"`
	MinLength  *int                      `json:"minLength,omitempty"`
	MaxLength  *int                      `json:"maxLength,omitempty"`
	Others     json.RawMessage           `json:"additionalProperties,omitempty"`

	Default  json.RawMessage         `json:"default,omitempty"`
	Open     bool                    `json:"x-kubernetes-preserve-unknown-fields,omitempty"`
	Embedded bool                    `json:"x-kubernetes-embedded-resource,omitempty"`
	Kinds    []struct{ Kind string } `json:"x-kubernetes-group-version-kind,omitempty"`
}

// asServed makes the schema judge as the API server does: after filling in defaults, and refusing unknown fields.
func (s *openAPISchema) asServed() {
	if s == nil {
		return
	}
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return s.Properties[name] != nil && s.Properties[name].Default != nil })
	closed := len(s.Properties) > 0 && !s.Open && !s.Embedded && s.Others == nil
	s.Others = json.RawMessage(strconv.FormatBool(!closed))
	s.Items.asServed()
	for _, property := range s.Properties {
		property.asServed()
	}
}

func compileSchema(document []byte, kind string) (func([]byte) error, error) {
	var parsed struct {
		Components struct{ Schemas map[string]*openAPISchema }
	}
	if err := json.Unmarshal(document, &parsed); err != nil {
		return nil, err
	}
	for _, root := range parsed.Components.Schemas {
		if len(root.Kinds) != 1 || root.Kinds[0].Kind != kind {
			continue
		}
		root.asServed()
		text, _ := json.Marshal(root) // It was read from JSON.
		schema, err := jsonschema.CompileString("schema.json", string(text))
		return func(object []byte) error { return checkObject(schema, object) }, err
	}
	return nil, fmt.Errorf("the cluster publishes none for %s", kind)
}

func checkObject(schema *jsonschema.Schema, text []byte) error {
	var object any
	if err := json.Unmarshal(text, &object); err != nil {
		return err
	}
	failure, invalid := errors.AsType[*jsonschema.ValidationError](schema.Validate(withoutNulls(object)))
	if !invalid {
		return nil
	}
	faults := faultsOf(failure)
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return errors.New(strings.Join(faults[:min(3, len(faults))], "; "))
}

// withoutNulls drops the fields that are null, as the server does.
func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, field any) bool { return withoutNulls(field) == nil })
	case []any:
		for _, item := range value {
			withoutNulls(item)
		}
	}
	return value
}

func faultsOf(failure *jsonschema.ValidationError) (faults []string) {
	for _, cause := range failure.Causes {
		faults = append(faults, faultsOf(cause)...)
	}
	// The server drops the status of a new object.
	if len(failure.Causes) > 0 || strings.HasPrefix(failure.InstanceLocation+"/", "/status/") {
		return faults
	}
	return []string{strings.ReplaceAll(cmp.Or(failure.InstanceLocation, "/"), "/", ".") + ": " + failure.Message}
}
