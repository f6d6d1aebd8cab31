package host

import (
	"embed"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/nodetide/nodetide/internal/model/op"
)

//go:embed scripts/*.sh
var library embed.FS

// script is shell text: files of the library, and then lines whose every value is quoted.
type script struct{ strings.Builder }

func (h *Hosts) script(files ...string) *script {
	s := &script{}
	s.set("root", h.root)
	for _, file := range append([]string{"common"}, files...) {
		text, err := library.ReadFile("scripts/" + file + ".sh")
		if err != nil {
			panic(err)
		}
		s.Write(text)
	}
	return s
}

func (s *script) set(variable, value string) { s.WriteString(variable + "=" + quote(value) + "\n") }

func (s *script) call(function string, args ...string) {
	s.WriteString(function)
	for _, arg := range args {
		s.WriteString(" " + quote(arg))
	}
	s.WriteString("\n")
}

// quote makes any text one word. No two braces stay together, since SSM would expand what they enclose.
func quote(text string) string {
	text = strings.NewReplacer("'", `'\''`, "\x00", "").Replace(text)
	for strings.Contains(text, "{{") {
		text = strings.ReplaceAll(text, "{{", "{''{")
	}
	return "'" + text + "'"
}

// answer is what a script said: the rest of each line, by its first word.
type answer map[string][]string

func (a answer) has(key string) bool { return len(a[key]) > 0 }

func (a answer) one(key string) string {
	if !a.has(key) {
		return ""
	}
	return a[key][0]
}

// about returns the rest of the lines whose second word is subject.
func (a answer) about(key, subject string) (values []string) {
	for _, line := range a[key] {
		if value, ok := strings.CutPrefix(line, subject+" "); ok {
			values = append(values, value)
		}
	}
	return values
}

// parseAnswer reads what lies between the script's two marks. A login shell may print before the first.
func parseAnswer(stdout, stderr string, status int) (answer, error) {
	_, stdout, began := strings.Cut(stdout, "nodetide-begin\n")
	found := answer{}
	for line := range strings.Lines(stdout) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		found[key] = append(found[key], value)
	}
	switch {
	case found.has("refused"):
		return nil, op.Reject(errors.New(brief(found.one("refused"))))
	case !began && status != 0:
		return nil, op.Reject(fmt.Errorf("no script can be run there (status %d): %s", status, brief(stderr)))
	case status != 0:
		return nil, fmt.Errorf("the script ended with status %d: %s", status, brief(stderr))
	case !found.has("nodetide-end"):
		return nil, errors.New("the output of the script was cut short")
	}
	return found, nil
}

// brief makes a machine's words fit for one line of a terminal.
func brief(text string) string {
	const most = 400
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > most {
		return string(line[:most]) + "…"
	}
	return string(line)
}
