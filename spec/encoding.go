package spec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const byteOrderMark = "\uFEFF"

// plainText returns a file as UTF-8 with line feeds and no byte order marks.
func plainText(f file) ([]byte, *Diagnostic) {
	text := f.data
	if order := utf16Order(text); order != nil {
		text = fromUTF16(text, order)
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	if bytes.Contains(text, []byte(byteOrderMark)) {
		// Files joined with cat have a mark at the start of each part.
		text = bytes.ReplaceAll(bytes.TrimLeft(text, byteOrderMark), []byte("\n"+byteOrderMark), []byte("\n"))
	}
	offset, problem := firstUnreadable(text)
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

// utf16Order recognises UTF-16 by its mark, or else by the zero half of each ASCII character.
func utf16Order(data []byte) binary.ByteOrder {
	var zeros [2]int
	sample := data[:min(len(data), 512)]
	for i, b := range sample {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		return binary.BigEndian
	case zeros[1] > len(sample)/8 && zeros[1] > zeros[0]:
		return binary.LittleEndian
	case zeros[0] > len(sample)/8:
		return binary.BigEndian
	}
	return nil
}

// fromUTF16 ends at a broken character with a byte that is not UTF-8, so that it is reported in its place.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	const broken = 0xFF
	text := make([]byte, 0, len(data)/2)
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			data = data[2:]
			if len(data) < 2 {
				return append(text, broken)
			}
			r = utf16.DecodeRune(r, rune(order.Uint16(data)))
			if r == utf8.RuneError {
				return append(text, broken)
			}
		}
		text = utf8.AppendRune(text, r)
	}
	if len(data) > 0 {
		return append(text, broken)
	}
	return text
}

func firstUnreadable(text []byte) (offset int, problem string) {
	for offset < len(text) {
		if b := text[offset]; (b >= ' ' && b <= '~') || b == '\n' || b == '\t' {
			offset++
			continue
		}
		r, size := utf8.DecodeRune(text[offset:])
		switch {
		case r == utf8.RuneError && size == 1:
			return offset, "the text here is neither UTF-8 nor UTF-16; save the file as UTF-8"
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
