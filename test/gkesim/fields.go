package gkesim

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// mask holds the fields that are wanted of an object. An empty one wants them all.
type mask map[string]mask

// partial leaves of an answer what the parameter fields asks for, as in "a,b(c,d/e)".
func partial(answer any, fields string) any {
	if fields == "" {
		return answer
	}
	text, _ := json.Marshal(answer) // It holds only plain data.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var whole any
	_ = decoder.Decode(&whole)
	return parseMask(fields).keep(whole)
}

var maskPart = regexp.MustCompile(`[\w/]+\(?|\)`)

func parseMask(fields string) mask {
	open := []mask{{}}
	for _, part := range maskPart.FindAllString(fields, -1) {
		if part == ")" {
			open = open[:len(open)-1]
			continue
		}
		at := open[len(open)-1]
		for name := range strings.SplitSeq(strings.TrimSuffix(part, "("), "/") {
			if at[name] == nil {
				at[name] = mask{}
			}
			at = at[name]
		}
		if strings.HasSuffix(part, "(") {
			open = append(open, at)
		}
	}
	return open[0]
}

func (m mask) keep(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = m.keep(value[i])
		}
	case map[string]any:
		for name, field := range value {
			if wanted := m[name]; wanted != nil {
				value[name] = wanted.keep(field)
			} else if len(m) > 0 {
				delete(value, name)
			}
		}
	}
	return value
}
