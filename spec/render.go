package spec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"go.yaml.in/yaml/v3"
)

// Render writes a source as YAML documents in canonical form and order. Loading
// the result as one file gives the same manifests, so Render fails rather than
// return more than a file may hold.
func Render(source *Source) ([]byte, error) {
	documents := source.Documents()
	parts, errs := make([][]byte, len(documents)), make([]error, len(documents))
	var size atomic.Int64
	inParallel(len(documents), func(i int) {
		if size.Load() <= maxFileBytes {
			parts[i], errs[i] = renderDocument(documents[i])
			size.Add(int64(len(parts[i])))
		}
	})
	text := bytes.Join(parts, []byte("---\n"))
	if len(text) > maxFileBytes {
		errs = append(errs, errTooLarge)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("rendering the manifests: %w", err)
	}
	return text, nil
}

// renderDocument goes by way of JSON, so that the two forms cannot differ.
func renderDocument(document Document) ([]byte, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	node, err := nodeFromJSON(tokens)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(node), encoder.Close())
	return text.Bytes(), err
}

func nodeFromJSON(tokens *json.Decoder) (*yaml.Node, error) {
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token := token.(type) {
	case json.Delim:
		node.Kind = yaml.MappingNode
		if token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for tokens.More() {
			child, err := nodeFromJSON(tokens)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = tokens.Token()
	case string:
		node.Tag, node.Value, node.Style = "!!str", token, styleOf(token)
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}

var (
	plainSafe   = regexp.MustCompile(`^([A-Za-z/][-A-Za-z0-9_./:@]*[A-Za-z0-9]|[0-9]+%|([0-9]+(d|h|ms|m|s))+)$`)
	literalSafe = regexp.MustCompile(`^[!-~]([ -~]*[!-~])?\n(([ -~]*[!-~])?\n)*([ -~]*[!-~])?$`)
	keywords    = []string{"yes", "no", "on", "off", "true", "false", "null"}
)

// styleOf quotes whatever a reader of YAML 1.1 or 1.2 might take for something other than this text.
func styleOf(text string) yaml.Style {
	switch {
	case plainSafe.MatchString(text) && canonical(text, keywords) == "":
		return 0
	case literalSafe.MatchString(text) && !strings.HasSuffix(text, "\n\n"):
		return yaml.LiteralStyle
	default:
		return yaml.DoubleQuotedStyle
	}
}
