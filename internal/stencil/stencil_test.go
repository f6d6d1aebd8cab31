package stencil

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const head = "apiVersion: a.b/v1\nkind: X\n"

func TestATemplateMayChooseAndFormat(t *testing.T) {
	object, err := Render(head+`metadata: {name: {{ if .Group }}{{ printf "%s-%03d" .Group 7 }}{{ end }}}`, Data{Group: "g"})
	require.NoError(t, err)
	assert.Equal(t, "g-007", object.Metadata.Name)
}

func TestWorkIsBounded(t *testing.T) {
	for text, want := range map[string]string{
		`{{ range 100000000000 }}{{ end }}`:                                             "without end",
		`{{ if .Group }}{{ else }}{{ with 1 }}{{ range 9 }}{{ end }}{{ end }}{{ end }}`: "without end",
		`{{ define "a" }}{{ template "a" }}{{ end }}`:                                   "without end",
		`{{ template "line" }}`:                                                         "without end",
		`{{ printf "%999999d" 1 }}`:                                                     "too much text",
		`{{ $a := "aa" }}` + strings.Repeat(`{{ $a = print $a $a }}`, 60):               "too much text",
		`{{ $a := "aa" }}` + strings.Repeat(`{{ $a = printf "%s%[1]s" $a }}`, 60):       "too much text",
		`{{ $a := "<" }}` + strings.Repeat(`{{ $a = js $a }}`, 60):                      "too much text",
	} {
		_, err := Render(head+text, Data{})
		assert.ErrorContains(t, err, want)
	}
}

func TestBadYAMLIsNotQuoted(t *testing.T) {
	for _, text := range []string{"? [hunter2]\n: hunter2", "hunter2: 1\nhunter2: 2", "a: *hunter2"} {
		_, err := Render(head+text, Data{})
		require.ErrorContains(t, err, "not valid YAML")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
