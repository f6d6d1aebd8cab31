package gke_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// document is a discovery document, or one of its resources.
type document struct {
	ServicePath string
	Parameters  map[string]*schema
	Schemas     map[string]*schema
	Resources   map[string]*document
	Methods     map[string]*method
}

type method struct {
	ID, HTTPMethod, FlatPath string
	Parameters               map[string]*schema
	Request, Response        *schema
}

type schema struct {
	Ref                         string `json:"$ref"`
	Type, Location              string
	Required, ReadOnly          bool
	Enum                        []string
	Properties                  map[string]*schema
	Items, AdditionalProperties *schema
}

// documents come with Google's clients, which are generated from them.
var documents = sync.OnceValues(func() (map[string]*document, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	if err != nil {
		return nil, err
	}
	all := map[string]*document{}
	for _, service := range []string{"container", "compute", "cloudscheduler"} {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), service, "v1", service+"-api.json"))
		if err != nil {
			return nil, err
		}
		all[service] = &document{}
		if err := json.Unmarshal(text, all[service]); err != nil {
			return nil, err
		}
	}
	return all, nil
})

var pathParameter = regexp.MustCompile(`\{\w+\}`)

func (d *document) find(verb, path string) *method {
	for _, m := range d.Methods {
		if m.HTTPMethod == verb && strings.Count(m.FlatPath, "/") == strings.Count(path, "/") &&
			regexp.MustCompile("^"+pathParameter.ReplaceAllString(m.FlatPath, "[^/:]+")+"$").MatchString(path) {
			return m
		}
	}
	for _, resource := range d.Resources {
		if m := resource.find(verb, path); m != nil {
			return m
		}
	}
	return nil
}

// faults says where a value is not as its schema describes. A request may not have what only answers do.
func (d *document) faults(at string, s *schema, value any, request bool) (faults []string) {
	if s == nil || (request && s.ReadOnly) {
		return []string{at + " does not belong there"}
	}
	if s.Ref != "" {
		s = d.Schemas[s.Ref]
	}
	fits := false
	switch value := value.(type) {
	case string:
		fits = s.Type == "string" && (s.Enum == nil || slices.Contains(s.Enum, value))
	case float64:
		fits = s.Type == "integer" || s.Type == "number"
	case bool:
		fits = s.Type == "boolean"
	case []any:
		fits = s.Type == "array"
		for _, item := range value {
			faults = append(faults, d.faults(at+"[]", s.Items, item, request)...)
		}
	case map[string]any:
		fits = s.Type == "object"
		for name, field := range value {
			described := s.AdditionalProperties
			if s.Properties[name] != nil {
				described = s.Properties[name]
			}
			faults = append(faults, d.faults(at+"."+name, described, field, request)...)
		}
	}
	if !fits && s.Type != "any" {
		faults = append(faults, fmt.Sprintf("%s may not be %v", at, value))
	}
	return faults
}

func (d *document) bodyFaults(at string, s *schema, body []byte, request bool) []string {
	var value any
	if len(body) == 0 && s == nil {
		return nil
	} else if err := json.Unmarshal(body, &value); err != nil {
		return []string{at + ": " + err.Error()}
	}
	return d.faults(at, s, value, request)
}

// inspector holds each request and answer to the documents.
type inspector struct {
	t    *testing.T
	next http.Handler

	mu   sync.Mutex
	seen map[string]bool
}

func (in *inspector) methods() []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Sorted(maps.Keys(in.seen))
}

func (in *inspector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	all, err := documents()
	service, _, _ := strings.Cut(r.URL.Path[1:], "/")
	d := all[service]
	if !assert.NoError(in.t, err) || r.URL.Path == "/token" || !assert.NotNil(in.t, d, r.URL.Path) {
		in.next.ServeHTTP(w, r)
		return
	}
	m := d.find(r.Method, strings.TrimPrefix(strings.TrimPrefix(r.URL.Path[1:], d.ServicePath), service+"/"))
	if !assert.NotNil(in.t, m, "%s %s is no method", r.Method, r.URL.Path) {
		return
	}
	in.mu.Lock()
	in.seen[m.ID] = true
	in.mu.Unlock()
	for name := range r.URL.Query() {
		assert.True(in.t, m.Parameters[name] != nil || d.Parameters[name] != nil, "%s has no parameter %s", m.ID, name)
	}
	for name, parameter := range m.Parameters {
		assert.True(in.t, parameter.Location != "query" || !parameter.Required || r.URL.Query().Has(name), "%s needs %s", m.ID, name)
	}
	body, _ := io.ReadAll(r.Body)
	assert.Empty(in.t, d.bodyFaults("the request of "+m.ID, m.Request, body, true))
	r.Body = io.NopCloser(bytes.NewReader(body))
	answer := httptest.NewRecorder()
	in.next.ServeHTTP(answer, r)
	if answer.Code == http.StatusOK {
		assert.Empty(in.t, d.bodyFaults("the answer of "+m.ID, m.Response, answer.Body.Bytes(), false))
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

func TestTheDocumentsRefuseWhatIsNotInThem(t *testing.T) {
	all, err := documents()
	require.NoError(t, err)
	d := all["container"]
	assert.Nil(t, d.find("PUT", "v1/projects/p/locations/l/clusters/c/nodePools"))
	create := d.find("POST", "v1/projects/p/locations/l/clusters/c/nodePools")
	for body, fault := range map[string]string{
		`{"nodePool": {"size": 1}}`:                                ".nodePool.size does not belong there",
		`{"nodePool": {"status": "RUNNING"}}`:                      ".nodePool.status does not belong there",
		`{"nodePool": {"initialNodeCount": "1"}}`:                  ".nodePool.initialNodeCount may not be 1",
		`{"nodePool": {"config": {"taints": [{"effect": "No"}]}}}`: ".nodePool.config.taints[].effect may not be No",
	} {
		assert.Equal(t, []string{fault}, d.bodyFaults("", create.Request, []byte(body), true))
	}
}
