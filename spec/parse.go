package spec

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// A parsedFile is what one file holds.
type parsedFile struct {
	name      string
	tally     *tally
	manifests []*manifest
	skipped   int
	faults    Diagnostics
}

func parseFile(f file, counts *tally) *parsedFile {
	p := &parsedFile{name: f.name, tally: counts}
	text, fault := plainText(f)
	if fault != nil {
		p.faults = append(p.faults, *fault)
		return p
	}
	if len(bytes.TrimSpace(text)) == 0 {
		p.faults = append(p.faults, fileFault(f.name, "the file is empty, as after a write that failed; restore it, delete it, or put a comment in it"))
	}
	if json.Valid(text) {
		text = jsonAsYAML(text)
	}
	// After a syntax error, parsing goes on from the next document.
	for linesBefore, tries := 0, 0; len(text) > 0 && tries < maxSyntaxFaultsPerFile; tries++ {
		failedLine := p.parseStream(text, linesBefore)
		if failedLine == 0 {
			break
		}
		var skippedLines int
		text, skippedLines = nextDocument(text, failedLine)
		linesBefore += skippedLines
	}
	return p
}

// parseStream returns the line of text at which a syntax error stopped it, or zero.
func (p *parsedFile) parseStream(text []byte, linesBefore int) int {
	for documents := newStream(text, linesBefore); !p.tally.exceeded(); {
		root, fault := documents.next()
		if fault != nil {
			p.fault(&yaml.Node{Line: fault.line, Column: fault.column}, "%s", fault.message)
			if fault.syntax {
				return fault.line - linesBefore
			}
		}
		if root == nil {
			break
		}
		p.tally.documents.Add(1)
		p.tally.expansion.Add(int64(documents.aliases.repeated))
		p.classify(root)
	}
	return 0
}

// nextDocument returns text from the first separator at or after the given
// line, though never the first line, and how many lines come before that.
func nextDocument(text []byte, from int) (rest []byte, skipped int) {
	for line := range bytes.Lines(text) {
		if skipped >= max(from-1, 1) && bytes.HasPrefix(line, []byte("---")) && (len(line) == 3 || line[3] <= ' ') {
			break
		}
		text, skipped = text[len(line):], skipped+1
	}
	return text, skipped
}

func (p *parsedFile) fault(at *yaml.Node, format string, args ...any) {
	p.tally.diagnostics.Add(1)
	p.faults = append(p.faults, Diagnostic{File: p.name, Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)})
}
