package spec

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

type position struct{ line, column int }

// A syntaxCase rewords the parser's errors that contain a phrase.
type syntaxCase struct {
	phrase, message string
	// atOpening places the fault where the unfinished thing began, not where the parser gave up.
	atOpening bool
}

var syntaxCases = []syntaxCase{
	{"exceeded max depth", tooDeep, false},
	{"unexpected end of stream", "this quote is never closed; add the closing quote", true},
	{"unexpected document indicator", "this quote is never closed; add the closing quote", true},
	{"expected ',' or ']'", "this list lacks a comma or its closing ]; add it, and quote values that hold punctuation", true},
	{"expected ',' or '}'", "this mapping lacks a comma or its closing }; add it, and quote values that hold punctuation", true},
	{"could not find expected ':'", `this is not a "field: value" pair; put a colon and a space after the name`, true},
	{"mapping values are not allowed", "a colon is out of place; line this field up with its neighbours, check that the line above has a colon and a space, or quote the value", false},
	{"expected key", "this does not line up with the fields above it, or follows a finished value; mend the indentation or the quotes", false},
	{"expected '-' indicator", "this does not line up with the list above it; mend the indentation", false},
	{"sequence entries are not allowed", "a list item is out of place; start it on a line of its own", false},
	{"expected <document start>", "text follows the end of the document; mend the indentation, or put a line with --- between documents", false},
	{"expected node content", "a value is missing; add it, or close the list or mapping before it", false},
	{"escape", "this backslash starts no valid escape; double it, or use single quotes", false},
	{"cannot start any token", "a value cannot begin with this character; quote the value", false},
	{"alphabetic or numeric", "a value that begins with * or & is read as an alias or an anchor; quote the value", true},
	{"unknown anchor", "this alias has no anchor; define it with & further up in the same file, or quote the value", false},
}

var parserPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// explainSyntax turns a parser's error into a place, a cause and a cure.
func explainSyntax(decoder *yaml.Decoder, err error, text []byte) (position, string) {
	problem := parserPrefix.ReplaceAllString(err.Error(), "")
	known := syntaxCase{message: "invalid YAML: " + problem + "; mend the syntax here"}
	if i := slices.IndexFunc(syntaxCases, func(c syntaxCase) bool { return strings.Contains(problem, c.phrase) }); i >= 0 {
		known = syntaxCases[i]
	}
	at, opening := parserMark(decoder, "parser", "problem_mark"), parserMark(decoder, "parser", "context_mark")
	if strings.HasPrefix(problem, "unknown anchor") {
		at = parserMark(decoder, "event", "start_mark")
	}
	count := bytes.Count(text, []byte("\n")) + 1
	at.line, opening.line = min(at.line, count), min(opening.line, count)

	// The parser often notices a stray character one line late.
	suspects := []int{at.line, max(at.line-1, 1)}
	if bytes.HasPrefix(text, []byte("//")) {
		suspects = []int{1}
	}
	// A bracket that ends its line opens a long stretch, as in JSON, and says little about where the slip is.
	if known.atOpening && utf8.RuneCountInString(lineOf(text, opening.line)) > opening.column {
		at, suspects = opening, append(suspects, opening.line)
	}
	// Between brackets, tabs are fine.
	blamesTabs := strings.Contains(problem, "tab character") || strings.Contains(problem, "cannot start any token")
	for _, number := range suspects {
		line := lineOf(text, number)
		if offset, cause := strayText(line, blamesTabs); cause != "" && known.message != tooDeep {
			return position{number, utf8.RuneCountInString(line[:offset]) + 1}, cause
		}
	}
	return at, known.message
}

func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		number--
		if number == 0 {
			return string(bytes.TrimSuffix(line, []byte("\n")))
		}
	}
	return ""
}

// parserMark reads a position from the parser's private state, since its errors
// carry no column and often the wrong line. Tests pin the result.
func parserMark(decoder *yaml.Decoder, holder, mark string) position {
	coordinate := func(name string) int {
		value := reflect.ValueOf(decoder)
		for _, field := range []string{"parser", holder, mark, name} {
			value = reflect.Indirect(value)
			if value.Kind() != reflect.Struct {
				return 1
			}
			value = value.FieldByName(field)
		}
		if !value.CanInt() {
			return 1
		}
		return int(value.Int()) + 1
	}
	return position{coordinate("line"), coordinate("column")}
}

// strayText finds what does not belong in a line of YAML.
func strayText(line string, blamesTabs bool) (offset int, cause string) {
	if tab := strings.IndexByte(line, '\t'); blamesTabs && tab >= 0 && strings.Trim(line[:tab], " -") == "" {
		return tab, "a tab is used for indentation; indent with spaces"
	}
	for _, marker := range []string{"<<<<<<<", "=======", ">>>>>>>"} {
		if strings.HasPrefix(line, marker) {
			return 0, "a merge conflict is unresolved; resolve it and remove its markers"
		}
	}
	if strings.HasPrefix(line, "```") {
		return 0, "a Markdown code fence is not YAML; remove the line"
	}
	if strings.HasPrefix(strings.TrimSpace(line), "//") {
		return strings.Index(line, "//"), "// starts no comment in JSON or YAML; remove the line"
	}
	line, _, _ = strings.Cut(line, "#")
	if offset, cause := lookalike(line); cause != "" {
		return offset, cause
	}
	if braces := strings.Index(line, "{{"); braces >= 0 && !strings.ContainsAny(line[:braces], `"'`) {
		return braces, unrendered
	}
	return 0, ""
}

const unrendered = "this looks like an unrendered template; render it first, quote the value, or list the file in " + ignoreFile

// lookalike finds a character that word processors and web pages put in place of YAML's own.
func lookalike(text string) (offset int, cause string) {
	for i, r := range text {
		if r < utf8.RuneSelf {
			continue
		}
		startsWord := i == 0 || strings.ContainsRune(" [{,", rune(text[i-1]))
		switch {
		case strings.ContainsRune("\u00A0\u2007\u2009\u202F\u3000", r):
			return i, fmt.Sprintf("a non-breaking or special space (%U) is not a space in YAML; replace it with an ordinary space", r)
		case strings.ContainsRune("\u200B\u200E\u200F\u2060\uFEFF", r):
			return i, fmt.Sprintf("there is an invisible character (%U); remove it", r)
		case startsWord && strings.ContainsRune("“”‘’„", r):
			return i, fmt.Sprintf(`the curly quote %c is not a quote in YAML; replace it with a straight one (")`, r)
		case strings.ContainsRune("–—−", r) && strings.TrimSpace(text[:i]) == "":
			return i, fmt.Sprintf("the dash %c is not a hyphen; replace it with -", r)
		}
	}
	return 0, ""
}
