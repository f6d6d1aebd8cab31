package schemas_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/nodetide/nodetide/schemas"
	"github.com/nodetide/nodetide/spec"
)

var compiled = map[string]*jsonschema.Schema{}

// validate reads a document as an editor would, with no help from package spec.
func validate(t *testing.T, document string) error {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(document))
	require.NoError(t, err)
	var value map[string]any
	require.NoError(t, json.Unmarshal(data, &value))
	kind := value["kind"].(string)
	if compiled[kind] == nil {
		text, ok := schemas.For(kind)
		require.True(t, ok, kind)
		compiled[kind], err = jsonschema.CompileString(kind+".json", string(text))
		require.NoError(t, err)
	}
	return compiled[kind].Validate(value)
}

func TestOtherKindsHaveNoSchema(t *testing.T) {
	_, ok := schemas.For("Deployment")
	assert.False(t, ok)
}

func TestExamplesAsWrittenAreValid(t *testing.T) {
	names, err := filepath.Glob("../examples/*/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			assert.NoError(t, validate(t, document), name)
		}
	}
}

func TestRenderedSourcesAreValid(t *testing.T) {
	for _, path := range []string{"examples/eks", "spec/testdata/kubeadm.yaml", "examples/lifecycle", "examples/rollout", "spec/testdata/uncommon.yaml"} {
		source, err := spec.Load(os.DirFS(".."), path)
		require.NoError(t, err)
		text, err := spec.Render(source)
		require.NoError(t, err)
		for document := range strings.SplitSeq(string(text), "\n---\n") {
			assert.NoError(t, validate(t, document), path)
		}
	}
}

// Each case is valid as it stands, and invalid for both once good is replaced with bad.
func TestLoaderAndSchemaRefuseTheSame(t *testing.T) {
	const (
		existing = `provider: autoScaling, existing: {name: a}, rollout: {maxSurge: 25%, canary: 1, soak: 1m}`
		owned    = `provider: autoScaling, size: {min: 1, max: 2}, subnets: [subnet-1], template: {image: ami-1, instanceTypes: [t3.small], labels: {a: b}, taints: [{key: k, effect: NoSchedule}]}`
		turndown = `nodeGroups: all, sleep: [{days: [Mon], from: "19:00", to: "07:00"}], except: [{start: "2027-01-01", end: "2027-01-02"}]`
		balancer = `provider: nginx, nginx: {hosts: [a]}, roles: [{name: a, port: 80, nodeGroups: [base]}]`
	)
	document := func(kind, name, body string) string {
		return "apiVersion: " + spec.APIVersion + "\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: {" + body + "}\n"
	}
	load := func(kind, text string) error {
		if kind != "Cluster" {
			text += "---\n" + document("Cluster", "c", "platform: eks, aws: {region: eu-west-1}") + "---\n" + document("NodeGroup", "base", "provider: static, nodeSelector: {}")
		}
		_, err := spec.Load(fstest.MapFS{"a.yaml": {Data: []byte(text)}}, ".")
		return err
	}
	for _, c := range []struct{ kind, body, good, bad string }{
		{"Cluster", `platform: eks`, "platform: eks", ""},
		{"Cluster", `platform: eks`, "eks", "gce"},
		{"Cluster", `platform: eks`, "name: x", "name: X_"},
		{"Cluster", `platform: eks`, "v1alpha1", "v1"},
		{"Cluster", `platform: eks, aws: {region: eu-west-1, accountID: "012345678901"}`, "0123", "123"},
		{"Cluster", `platform: eks, nodeGroupDefaults: {size: {min: 1}}`, "min", "least"},
		{"Cluster", `platform: eks, hosts: {sudo: true}`, "true", "maybe"},
		{"NodeGroup", existing, "maxSurge", "maxSurg"},
		{"NodeGroup", existing, "25%", "101%"},
		{"NodeGroup", existing, "canary: 1", "canary: -1"},
		{"NodeGroup", existing, "1m", "60"},
		{"NodeGroup", existing, "rollout:", "subnets: [subnet-1], rollout:"},
		{"NodeGroup", existing, "autoScaling", "static"},
		{"NodeGroup", `provider: static, nodeSelector: {matchLabels: {a: b}}`, ", nodeSelector: {matchLabels: {a: b}}", ""},
		{"NodeGroup", owned, "ami-1", "latest"},
		{"NodeGroup", owned, "[subnet-1]", "[subnet-1, subnet-1]"},
		{"NodeGroup", owned, "{a: b}", "{a b: c}"},
		{"NodeGroup", owned, ", effect: NoSchedule", ""},
		{"NodeGroup", owned, "image:", "amiType: CUSTOM, image:"},
		{"NodeLifecycle", `emptyAfter: never`, "never", "later"},
		{"NodeLifecycle", `readiness: {daemonSets: [a/b]}`, "a/b", "b"},
		{"Turndown", turndown, "all", "some"},
		{"Turndown", turndown, "[Mon]", "[]"},
		{"Turndown", turndown, "Mon", "Mo"},
		{"Turndown", turndown, "19:00", "25:00"},
		{"Turndown", turndown, "2027-01-01", "01/01/2027"},
		{"LoadBalancer", balancer, "80", "65536"},
		{"LoadBalancer", balancer, "nginx: {hosts: [a]}, ", ""},
		{"LoadBalancer", balancer, "port: 80", "port: 80, healthCheck: {}"},
		{"LatencyProfile", `profile: Custom, custom: {}`, "Custom", "Default"},
		{"LatencyProfile", `profile: Default`, "Default", "Custom"},
	} {
		t.Run(c.kind+" "+c.good+" to "+c.bad, func(t *testing.T) {
			good := document(c.kind, "x", c.body)
			require.NoError(t, validate(t, good))
			require.NoError(t, load(c.kind, good))
			bad := strings.Replace(good, c.good, c.bad, 1)
			assert.Error(t, validate(t, bad))
			assert.Error(t, load(c.kind, bad))
		})
	}
}
