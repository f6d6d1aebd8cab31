package stencil

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

// repeats reports whether any action loops or calls a template. Without those, each runs once at most.
func repeats(list *parse.ListNode) bool {
	return list != nil && slices.ContainsFunc(list.Nodes, func(node parse.Node) bool {
		switch node := node.(type) {
		case *parse.RangeNode, *parse.TemplateNode:
			return true
		case *parse.IfNode:
			return repeats(node.List) || repeats(node.ElseList)
		case *parse.WithNode:
			return repeats(node.List) || repeats(node.ElseList)
		}
		return false
	})
}

var (
	errTooMuchText = errors.New("it builds too much text")
	wideVerb       = regexp.MustCompile(`%[^a-zA-Z%]*(\*|[0-9]{3})`)
)

// boundedFuncs replaces the functions that build text with ones that share a limit, since a few
// variables can double a text until no memory is left.
func boundedFuncs() template.FuncMap {
	// No function makes more than sixfold of its input, and no verb pads it by more than its width.
	const growth, widest = 6, 100
	room := 16 * maxSize
	spend := func(uses int, args []any) error {
		size := widest
		for _, arg := range args {
			size += len(fmt.Sprint(arg))
		}
		room -= growth * uses * size
		if room < 0 {
			return errTooMuchText
		}
		return nil
	}
	bounded := func(build func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) {
			if err := spend(1, args); err != nil {
				return "", err
			}
			return build(args...), nil
		}
	}
	return template.FuncMap{
		"print": bounded(fmt.Sprint), "println": bounded(fmt.Sprintln),
		"html": bounded(template.HTMLEscaper), "js": bounded(template.JSEscaper), "urlquery": bounded(template.URLQueryEscaper),
		"printf": func(format string, args ...any) (string, error) {
			if wideVerb.MatchString(format) || spend(1+strings.Count(format, "%"), append([]any{format}, args...)) != nil {
				return "", errTooMuchText
			}
			return fmt.Sprintf(format, args...), nil
		},
	}
}
