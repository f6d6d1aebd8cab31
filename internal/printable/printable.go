// Package printable keeps text from a source, a cluster or a cloud from steering whatever shows it.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns text as one line. Control characters, and those that reorder text, are written as escapes.
func Line(text string) string {
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	var line strings.Builder
	for _, r := range text {
		if steers(r) {
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	return line.String()
}

// steers includes bytes that are not UTF-8, which some terminals take for control characters.
func steers(r rune) bool {
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}
