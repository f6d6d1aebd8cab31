package spec

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// elided stands for text that a message does not repeat.
const elided = `"…"`

var (
	oneWord = regexp.MustCompile(`^[^\s=@]{0,40}$`)
	run     = regexp.MustCompile(`[A-Za-z0-9+/]{8,}`)
)

// excerpt quotes text that the loader could not make sense of, unless it might be a secret. A line of user data
// that slips out of its block ends up as a key or a value, and faults go to logs, chats and pull requests.
func excerpt(text string) string {
	if !oneWord.MatchString(text) || slices.ContainsFunc(run.FindAllString(text, -1), looksRandom) {
		return elided
	}
	return strconv.Quote(text)
}

// wordsRunTogether matches text such as terminateUnhealthyConnections or dev/v1alpha1.
var wordsRunTogether = regexp.MustCompile(`^(/?[A-Z]?[a-z]{2,15})((/?[A-Z]|/)[a-z]{1,15})*([A-Z]{2,5}s?)?(/?v[0-9]((alpha|beta)[0-9]?)?)?$|^[0-9]{1,12}$`)

func looksRandom(text string) bool { return !wordsRunTogether.MatchString(text) }

// describe names what a node is, for a message.
func describe(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "a mapping"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(node):
		return "empty"
	case excerpt(node.Value) == elided:
		return "text"
	}
	return excerpt(node.Value)
}

// quote makes text that has the form of its field, such as a name, short enough for a message.
func quote(text string) string {
	const longest = 80
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return strconv.Quote(text)
}
