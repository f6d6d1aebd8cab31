package spec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var tooDense = fmt.Sprintf("the document has more than the limit of %d commas, colons, hyphens, brackets and comments; split it or list the file in %s", maxPunctuation, ignoreFile)

// A stream parses the documents of a text in turn. The parser builds a whole document before anything can
// be counted in it, so the stream counts what it feeds the parser: each mark makes at most two values.
type stream struct {
	text    []byte
	decoder *yaml.Decoder
	aliases expander
	// fed is how much of the text the parser has had.
	fed int
	// marks counts those of this document, and kept those that the parser holds on to from all before it.
	marks, kept int
}

func newStream(text []byte, linesBefore int) *stream {
	s := &stream{text: text, aliases: expander{linesBefore: linesBefore}}
	s.decoder = yaml.NewDecoder(s)
	return s
}

// A streamFault ends a stream. After one of syntax, parsing may go on from the next document.
type streamFault struct {
	position
	message string
	syntax  bool
}

// next returns the next document with its aliases resolved, or neither at the end.
func (s *stream) next() (*yaml.Node, *streamFault) {
	var document yaml.Node
	began, anchors := s.fed, len(s.aliases.anchored)
	switch err := s.decoder.Decode(&document); {
	case s.overfed():
		line := bytes.Count(s.text[:began], []byte("\n")) + 1
		return nil, &streamFault{position: position{line + s.aliases.linesBefore, 1}, message: tooDense}
	case errors.Is(err, io.EOF):
		return nil, nil
	case err != nil:
		at, message := explainSyntax(s.decoder, err, s.text)
		return nil, &streamFault{position{at.line + s.aliases.linesBefore, at.column}, message, true}
	}
	root, ok := s.aliases.document(&document)
	if !ok {
		return nil, &streamFault{position: position{s.aliases.faultAt.Line, s.aliases.faultAt.Column}, message: s.aliases.problem}
	}
	if len(s.aliases.anchored) > anchors {
		s.kept += s.marks
	}
	s.marks = 0
	return root, nil
}

func (s *stream) overfed() bool { return s.marks+s.kept > maxPunctuation }

func (s *stream) Read(into []byte) (int, error) {
	if s.fed == len(s.text) || s.overfed() {
		return 0, io.EOF
	}
	count := copy(into, s.text[s.fed:])
	for i := s.fed; i < s.fed+count; i++ {
		switch s.text[i] {
		case ',', ':', '?', '[', '{':
			s.marks++
		case '-':
			// Only a hyphen before white space starts an item.
			if i+1 == len(s.text) || s.text[i+1] <= ' ' || s.text[i+1] >= utf8.RuneSelf {
				s.marks++
			}
		case '#':
			if i == 0 || s.text[i-1] != '#' {
				s.kept++
			}
		}
	}
	s.fed += count
	return count, nil
}
