// Package stencil renders the custom resource to which a rollout is handed. Validation and planning share it.
package stencil

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"
)

const maxSize = 256 << 10

// Data is what a template may refer to.
type Data struct {
	Cluster string
	Region  string
	// Group is the NodeGroup's name, and AutoScalingGroup that of the group in AWS.
	Group            string
	AutoScalingGroup string
	// Revision describes the template version that the nodes are to have.
	Revision string
}

// Object is a rendered resource.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
	// JSON is the whole of it.
	JSON []byte `json:"-"`
}

// GroupKind names the object's kind as kubectl does, such as RollingUpgrade.upgrademgr.keikoproj.io.
func (o Object) GroupKind() string {
	if group, _, grouped := strings.Cut(o.APIVersion, "/"); grouped {
		return o.Kind + "." + group
	}
	return o.Kind
}

type boundedBuffer struct{ bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.Len()+len(p) > maxSize {
		return 0, fmt.Errorf("it renders to more than %d KiB", maxSize>>10)
	}
	return b.Buffer.Write(p)
}

var yamlLine = regexp.MustCompile(`line [0-9]+`)

// Render fills in a template of one YAML object.
func Render(text string, data Data) (object Object, err error) {
	parsed, err := template.New("line").Funcs(boundedFuncs()).Parse(text)
	if err != nil {
		return object, err
	}
	if len(parsed.Templates()) > 1 || repeats(parsed.Root) {
		return object, errors.New("it uses range, define, block or template, which could run without end")
	}
	var rendered boundedBuffer
	if err := parsed.Execute(&rendered, data); err != nil {
		return object, err
	}
	object.JSON, err = yaml.YAMLToJSONStrict(rendered.Bytes())
	if err != nil {
		// The parser's own words can quote the text, which may hold a secret.
		return object, fmt.Errorf("it is not valid YAML at its %s", cmp.Or(yamlLine.FindString(err.Error()), "keys or aliases"))
	}
	if err := json.Unmarshal(object.JSON, &object); err != nil || object.APIVersion == "" || object.Kind == "" {
		return object, errors.New("it must render to one object with an apiVersion and a kind")
	}
	return object, nil
}
