package adopt_test

import (
	"encoding/binary"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf16"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/adopt"
	"github.com/nodetide/nodetide/spec"
)

func convert(text string) (adopt.Imported, error) {
	return adopt.Import([]adopt.Input{{Name: "in.yaml", Content: strings.NewReader(text)}}, "shop", "", time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))
}

func load(t *testing.T, text string) *spec.Source {
	t.Helper()
	source, err := spec.Load(fstest.MapFS{"out.yaml": {Data: []byte(text)}}, ".")
	require.NoError(t, err, text)
	return source
}

const merged = `apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: eu-west-1}
managedNodeGroups:
  - &first {name: a, desiredCapacity: 4, tags: {note: "é: #1"}}
  - {<<: *first, name: b}
`

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	want, err := convert(merged)
	require.NoError(t, err)
	second := load(t, want.Source).NodeGroups[1].Spec
	assert.Equal(t, 4, second.Size.Max)
	assert.Equal(t, "é: #1", second.Tags["note"])

	windows := "\uFEFF" + strings.ReplaceAll(merged, "\n", "\r\n")
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	require.NoError(t, err)
	for _, text := range []string{windows, string(wide), strings.TrimSpace(merged), merged + "---\n# nothing\n"} {
		got, err := convert(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func examples(t testing.TB) (texts []string) {
	for _, script := range []string{"import.txtar", "import-groups.txtar", "import-reboots.txtar"} {
		archive, err := txtar.ParseFile("../cli/testdata/" + script)
		require.NoError(t, err)
		for _, file := range archive.Files {
			if !strings.HasSuffix(file.Name, ".out") && !strings.HasSuffix(file.Name, ".err") {
				texts = append(texts, string(file.Data))
			}
		}
	}
	return texts
}

// assertSound requires an error with a place, or a valid source that fits no cluster.
func assertSound(t *testing.T, text string) {
	if imported, err := convert(text); err != nil {
		assert.Regexp(t, `^(in\.yaml:\d+:\d+: |there is nothing to import)`, err.Error())
	} else {
		assert.Error(t, load(t, imported.Source).Unfilled())
	}
}

// Each value of each example is spoilt in turn.
func TestSpoiltInputNeverGivesAnInvalidSource(t *testing.T) {
	value := regexp.MustCompile(`: ("[^"\n]*"|[^\s\[{|,}][^\n,}\]]*)`)
	spoilers := []string{"null", "[a]", "{a: b}", `"$ x\n"`, "-1"}
	tried := 0
	for _, text := range examples(t) {
		for _, at := range value.FindAllStringSubmatchIndex(text, -1) {
			tried++
			assertSound(t, text[:at[2]]+spoilers[tried%len(spoilers)]+text[at[3]:])
		}
	}
	assert.Greater(t, tried, 200)
}

func FuzzImport(f *testing.F) {
	for _, text := range examples(f) {
		f.Add(text)
	}
	f.Fuzz(assertSound)
}

func TestEveryPlaceholderAloneHoldsTheSourceBack(t *testing.T) {
	imported, err := convert(strings.Replace(merged, "name: a,", "name: a, amiFamily: Bottlerocket, instanceSelector: {vCPUs: 2},", 1))
	require.NoError(t, err)
	mark := regexp.MustCompile(`fill.me.in`)
	filled := func(text string) string { return mark.ReplaceAllString(text, "real") }
	require.NoError(t, load(t, filled(imported.Source)).Unfilled())
	places := mark.FindAllStringIndex(imported.Source, -1)
	require.Len(t, places, 9)
	for _, at := range places {
		text := imported.Source
		assert.Error(t, load(t, filled(text[:at[0]])+text[at[0]:at[1]]+filled(text[at[1]:])).Unfilled())
	}
}
