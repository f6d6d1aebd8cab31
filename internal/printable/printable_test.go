package printable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"größe 🌊.yaml":     "größe 🌊.yaml",
		`a\b "c"`:          `a\b "c"`,
		"a\n::error::b":    `a\n::error::b`,
		"\x1b[2Ja\r":       `\x1b[2Ja\r`,
		"a\u009b\u202eb":   `a\u009b\u202eb`,
		"a\x9b\u2028b\x7f": `a\ufffd\u2028b\x7f`,
	} {
		assert.Equal(t, want, Line(text))
	}
}
