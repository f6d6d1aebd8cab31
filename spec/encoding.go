package spec

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// plainText returns a file as UTF-8 with line feeds and no byte order marks.
func plainText(f file) ([]byte, *Diagnostic) {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), f.data) // What it cannot decode becomes U+FFFD.
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	if bytes.Contains(text, []byte(byteOrderMark)) {
		// Files joined with cat have a mark at the start of each part.
		text = bytes.ReplaceAll(bytes.TrimLeft(text, byteOrderMark), []byte("\n"+byteOrderMark), []byte("\n"))
	}
	offset, problem := firstUnreadable(text, bytes.Contains(f.data, []byte("\uFFFD")))
	if problem == "" {
		return text, nil
	}
	before := text[:offset]
	return nil, &Diagnostic{
		File:    f.name,
		Line:    bytes.Count(before, []byte("\n")) + 1,
		Column:  utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1,
		Message: problem,
	}
}

// firstUnreadable takes U+FFFD for a failure to decode, unless the file itself has one written in it.
func firstUnreadable(text []byte, written bool) (offset int, problem string) {
	for offset < len(text) {
		if b := text[offset]; (b >= ' ' && b <= '~') || b == '\n' || b == '\t' {
			offset++
			continue
		}
		r, size := utf8.DecodeRune(text[offset:])
		switch {
		case r == utf8.RuneError && (size == 1 || !written):
			return offset, "the text here is neither UTF-8 nor UTF-16; save the file as UTF-8"
		case r == 0:
			return offset, "the control character U+0000 is not allowed, and may come of UTF-16 with no byte order mark; save the file as UTF-8"
		case r < 0xA0 || r == 0xFFFE || r == 0xFFFF:
			return offset, fmt.Sprintf("the control character %U is not allowed; remove it and save the file as UTF-8", r)
		}
		offset += size
	}
	return 0, ""
}

var jsonEscape = regexp.MustCompile(`\\(?:u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|.)`)

// jsonAsYAML respells the little JSON that the YAML parser refuses: tabs
// between values, escaped slashes and escaped surrogate pairs.
func jsonAsYAML(text []byte) []byte {
	text = bytes.ReplaceAll(text, []byte("\t"), []byte(" "))
	return jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		switch {
		case escape[1] == '/':
			return escape[1:]
		case len(escape) == len(`\uD83D\uDE00`):
			high, _ := strconv.ParseUint(string(escape[2:6]), 16, 16)
			low, _ := strconv.ParseUint(string(escape[8:]), 16, 16)
			return fmt.Appendf(nil, `\U%08X`, utf16.DecodeRune(rune(high), rune(low)))
		}
		return escape
	})
}
