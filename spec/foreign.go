package spec

import (
	"encoding/json"
	"io"

	"go.yaml.in/yaml/v3"
)

// ParseFile returns the documents of any tool's file, read as Load reads ours: in any of its encodings,
// and with aliases and merge keys resolved. Any error is a Diagnostics.
func ParseFile(name string, content io.Reader) ([]*yaml.Node, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxFileBytes+1))
	if len(data) > maxFileBytes {
		err = errTooLarge
	}
	if err != nil {
		return nil, Diagnostics{fileFault(name, "cannot read the file: %v", err)}
	}
	text, fault := plainText(file{name: name, data: data})
	if fault != nil {
		return nil, Diagnostics{*fault}
	}
	if json.Valid(text) {
		text = jsonAsYAML(text)
	}
	var roots []*yaml.Node
	for documents, repeated, values := newStream(text, 0), 0, 0; ; {
		root, fault := documents.next()
		if fault != nil {
			return nil, Diagnostics{{File: name, Line: fault.line, Column: fault.column, Message: fault.message}}
		}
		if root == nil {
			return roots, nil
		}
		repeated, values = repeated+documents.aliases.repeated, values+countValues(root)
		if repeated > maxFileBytes {
			return nil, Diagnostics{{File: name, Line: root.Line, Column: root.Column, Message: "the aliases of this file repeat too much; write the values out"}}
		}
		if values > maxValues {
			return nil, Diagnostics{fileFault(name, "the file holds more than the limit of %d values; split it", maxValues)}
		}
		roots = append(roots, root)
	}
}
