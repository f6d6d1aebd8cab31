package spec

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var kinds = KindCluster.values()

const notOurs = ", or list the file in " + ignoreFile + " if it is another tool's"

// classify sorts a document into ours, another tool's, or a fault. Whatever
// might be ours is never skipped, since a missing manifest can delete something.
func (p *parsedFile) classify(root *yaml.Node) {
	if isNull(root) {
		return
	}
	if cause := standIn(root); cause != "" {
		p.fault(root, "%s", cause+notOurs)
		return
	}
	if items := listItems(root); slices.ContainsFunc(items, mightHoldOurs) {
		p.tally.documents.Add(int64(len(items)))
		for _, item := range items {
			if !p.tally.exceeded() {
				p.classify(item)
			}
		}
		return
	}
	version := ourVersion(root)
	switch {
	case version != nil && version.Value == APIVersion:
		p.accept(root)
	case version != nil:
		p.misspelt(version, "apiVersion "+excerpt(version.Value)+" is not nodetide's; write "+APIVersion+notOurs)
	case textAt(root, "apiVersion") != "":
		p.skipped++
	case lacksOnlyVersion(root):
		p.misspelt(root.Content[0], `the document looks like nodetide's but has no apiVersion; add "apiVersion: `+APIVersion+`"`+notOurs)
	case mention(root) != nil:
		p.misspelt(mention(root), `nodetide's apiVersion is not at the top of a document; start each manifest with "apiVersion: `+APIVersion+`", unindented`+notOurs)
	default:
		p.skipped++
	}
}

func (p *parsedFile) accept(root *yaml.Node) {
	value, place := lookUp(root, "kind")
	if value == nil {
		p.misspelt(place, "the document has no kind; add one of "+oneOf(kinds))
		return
	}
	kind := canonical(value.Value, kinds)
	if kind == "" {
		p.misspelt(place, "unknown kind "+excerpt(value.Value)+"; "+suggest(value.Value, kinds))
		return
	}
	p.tally.values.Add(int64(countValues(root)))
	p.manifests = append(p.manifests, &manifest{tally: p.tally, file: p.name, root: root, kind: Kind(kind), name: textAt(root, "metadata.name")})
}

// misspelt reports message, unless a stray character explains the trouble better.
func (p *parsedFile) misspelt(at *yaml.Node, message string) {
	if _, cause := lookalike(at.Value); cause != "" {
		message = cause
	}
	p.fault(at, "%s", message)
}

// listItems returns the items of a top-level list, or of a List as kubectl writes it.
func listItems(root *yaml.Node) []*yaml.Node {
	if strings.HasSuffix(textAt(root, "kind"), "List") {
		_, root = entry(root, "items")
	}
	if root == nil || root.Kind != yaml.SequenceNode {
		return nil
	}
	return root.Content
}

func mightHoldOurs(node *yaml.Node) bool {
	return ourVersion(node) != nil || lacksOnlyVersion(node) || slices.ContainsFunc(listItems(node), mightHoldOurs) ||
		(textAt(node, "apiVersion") == "" && mention(node) != nil)
}

// ourVersion returns an apiVersion that is ours or nearly so. It looks at repeated
// ones too, since a forgotten separator joins two documents.
func ourVersion(root *yaml.Node) *yaml.Node {
	ourKind := canonical(textAt(root, "kind"), kinds) != ""
	for key, value := range pairs(root) {
		if key.Value != "apiVersion" || isNull(value) {
			continue
		}
		version := strings.ToLower(value.Value)
		group, _, _ := strings.Cut(version, "/")
		product, _, hasDot := strings.Cut(group, ".")
		// Other tools have kinds of the same names, but always in a group with a dot.
		if strings.Contains(version, "nodetide") || editDistance(group, apiGroup, 3) < 3 ||
			(ourKind && (!hasDot || editDistance(product, "nodetide", 3) < 3)) {
			return value
		}
	}
	return nil
}

func lacksOnlyVersion(root *yaml.Node) bool {
	if textAt(root, "apiVersion") != "" {
		return false
	}
	for key, value := range pairs(root) {
		if strings.EqualFold(key.Value, "kind") {
			return slices.ContainsFunc(kinds, func(kind string) bool {
				return editDistance(strings.ToLower(value.Value), strings.ToLower(kind), 2) < 2
			})
		}
	}
	return false
}

// mention finds our apiVersion anywhere outside a block of text, as in a manifest
// that is indented under another field or whose spaces are not spaces.
func mention(node *yaml.Node) *yaml.Node {
	isBlock := node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
	if !isBlock && strings.Contains(node.Value, apiGroup+"/v1") {
		return node
	}
	for _, child := range node.Content {
		if found := mention(child); found != nil {
			return found
		}
	}
	return nil
}
