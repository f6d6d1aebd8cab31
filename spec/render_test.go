package spec

import (
	"encoding/json"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

func TestSamplesRenderAsRecorded(t *testing.T) {
	for _, sample := range samples {
		source := mustLoad(t, repository, sample)
		assert.Empty(t, source.Warnings)
		golden(t, "testdata/"+strings.TrimSuffix(path.Base(sample), ".yaml")+".golden", mustRender(t, source))
		requireRoundTrip(t, source)
	}
}

func TestEveryExampleIsValid(t *testing.T) {
	examples, err := fs.Glob(repository, "examples/*/cluster.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, examples)
	for _, example := range examples {
		assert.Empty(t, mustLoad(t, repository, path.Dir(example)).Warnings)
	}
}

func TestSamplesUseEveryField(t *testing.T) {
	var rendered string
	for _, sample := range samples {
		rendered += mustRender(t, mustLoad(t, repository, sample))
	}
	for name, owner := range manifestTypes() {
		for _, f := range structureOf(owner).names {
			resolvedAway := f == "include" || f == "nodeGroupDefaults" || f == "merge"
			assert.Equal(t, !resolvedAway, strings.Contains(rendered, f+":"), "%s.%s", name, f)
		}
	}
}

func TestJSONCarriesTheSameManifests(t *testing.T) {
	for _, sample := range samples {
		source := mustLoad(t, repository, sample)
		data, err := json.MarshalIndent(source.Documents(), "", "\t")
		require.NoError(t, err)
		assert.Equal(t, source, mustLoad(t, oneFile(string(data)), "."))
		for _, document := range source.Documents() {
			data, err := json.Marshal(document)
			require.NoError(t, err)
			again := reflect.New(reflect.TypeOf(document).Elem()).Interface()
			require.NoError(t, json.Unmarshal(data, again))
			assert.Equal(t, document, again)
		}
	}
}

func TestRenderRefusesWhatCouldNotBeLoadedAgain(t *testing.T) {
	source := mustLoad(t, oneFile(eksCluster), ".")
	source.Cluster.Metadata.Annotations = map[string]string{"a": strings.Repeat("x", maxFileBytes)}
	_, err := Render(source)
	assert.ErrorIs(t, err, errTooLarge)
}

func requireRoundTrip(t require.TestingT, source *Source) {
	text := mustRender(t, source)
	again := mustLoad(t, oneFile(text), "a.yaml")
	require.Equal(t, source.Documents(), again.Documents())
	require.Equal(t, text, mustRender(t, again))
}

func TestAnyTextSurvivesRendering(t *testing.T) {
	awkward := rapid.SampledFrom([]string{
		"\n", " ", "\t", "\r", "#", ": ", "- ", "---", "...", "<<", "~", "null", "no", "1", "e3", "0x", "d", "a", `"`, `\`, "\u00A0", "\uFEFF", "\u0085", "\u2028", "“",
	})
	pieces := rapid.SliceOfN(rapid.OneOf(awkward, awkward, rapid.String()), 0, 6)
	source := mustLoad(t, oneFile(eksCluster), ".")
	rapid.Check(t, func(t *rapid.T) {
		source.Cluster.Metadata.Annotations = map[string]string{"a": strings.Join(pieces.Draw(t, "text"), ""), "b": "after"}
		requireRoundTrip(t, source)
	})
}

// Each run makes a series of random edits to a sample, and keeps those that leave it valid.
func TestEditedSourcesSurviveRendering(t *testing.T) {
	values := rapid.SampledFrom([]string{"0", "1", "0s", "90m", "0%", "50%", "false", "true", "never", "null", `""`, "[]", "{}", "all", "00:00"})
	rapid.Check(t, func(t *rapid.T) {
		list := sampleAsList(t, rapid.SampledFrom(samples).Draw(t, "sample"))
		for range 3 {
			mapping := rapid.SampledFrom(mappingsIn(list)).Draw(t, "mapping")
			before := slices.Clone(mapping.Content)
			if i := 2 * rapid.IntRange(0, len(before)/2-1).Draw(t, "field"); rapid.Bool().Draw(t, "remove") {
				mapping.Content = slices.Delete(mapping.Content, i, i+2)
			} else {
				var value yaml.Node
				require.NoError(t, yaml.Unmarshal([]byte(values.Draw(t, "value")), &value))
				mapping.Content[i+1] = value.Content[0]
			}
			text, err := yaml.Marshal(list)
			require.NoError(t, err)
			if source, err := Load(oneFile(string(text)), "."); err == nil {
				requireRoundTrip(t, source)
			} else {
				mapping.Content = before
			}
		}
	})
}

func sampleAsList(t require.TestingT, sample string) *yaml.Node {
	l := loader{walker: walker{fsys: repository, seen: map[string]bool{}}}
	manifests, err := l.read(sample)
	require.NoError(t, err)
	if slices.ContainsFunc(manifests, (*manifest).merges) {
		manifests = parseFile(file{data: []byte(mustRender(t, mustLoad(t, repository, sample)))}, &tally{}).manifests
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, m := range manifests {
		list.Content = append(list.Content, m.root)
	}
	return list
}

func mappingsIn(node *yaml.Node) (mappings []*yaml.Node) {
	if node.Kind == yaml.MappingNode && len(node.Content) > 0 {
		mappings = append(mappings, node)
	}
	for _, child := range node.Content {
		mappings = append(mappings, mappingsIn(child)...)
	}
	return mappings
}
