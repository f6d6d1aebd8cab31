package adopt

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodetide/nodetide/spec"
)

// An entry is a value in one of our manifests, which remembers where it came from. One that is empty is not written.
type entry struct {
	// key is empty for the item of a list.
	key string
	// value is a scalar, spelled for YAML.
	value    string
	children []*entry
	// from is set on what may be left out as a whole, should the loader refuse any of it.
	from *field
	// placeholder stands in if the entry ends up empty, and hint says what belongs there.
	placeholder, hint string
	unfilled          bool
}

// at returns the entry at keys that are joined by dots, and makes it if need be.
func (e *entry) at(path string) *entry {
	for key := range strings.SplitSeq(path, ".") {
		e = e.child(key)
	}
	return e
}

func (e *entry) child(key string) *entry {
	child := find(e.children, func(child *entry) bool { return child.key == key })
	if child == nil {
		child = &entry{key: key}
		e.children = append(e.children, child)
	}
	return child
}

// add appends an item to a list.
func (e *entry) add(from *field) *entry {
	item := &entry{from: from}
	e.children = append(e.children, item)
	return item
}

func (e *entry) empty() bool {
	return e.value == "" && !slices.ContainsFunc(e.children, func(child *entry) bool { return !child.empty() })
}

// put keeps the first value where two inputs differ.
func (e *entry) put(spelled string, from *field) {
	switch {
	case e.value == "":
		e.value, e.from = spelled, from
	case e.value != spelled && e.from != nil:
		from.lose("%s gives another value, which wins", e.from.place())
	case e.value != spelled:
		from.lose("an earlier input gives another value, which wins")
	}
	from.skip()
}

func (e *entry) set(text string, from *field) { e.put(quoted(text), from) }

var literal = regexp.MustCompile(`^(0|-?[1-9][0-9]*|true|false)$`)

// setLiteral is set for numbers, amounts and booleans.
func (e *entry) setLiteral(text string, from *field) {
	if !literal.MatchString(text) {
		text = quoted(text)
	}
	e.put(text, from)
}

func (e *entry) copy(from *field) {
	if from.peek() != "" {
		e.set(from.value, from)
	} else {
		from.take()
	}
}

func (e *entry) copyLiteral(from *field) {
	if from.scalar() {
		e.setLiteral(from.value, from)
	}
}

// copyWord copies the value of an enumeration that we spell in lower case.
func (e *entry) copyWord(from *field) {
	if from.scalar() {
		e.set(strings.ToLower(from.value), from)
	}
}

// copySeconds turns a number of seconds into a duration.
func (e *entry) copySeconds(from *field) {
	var length spec.Duration
	if from.scalar() && length.UnmarshalText([]byte(from.value+"s")) == nil && length >= 0 {
		e.set(length.String(), from)
	} else {
		from.lose("it is not a number of seconds")
	}
}

// include adds text to a list that does not have it yet.
func (e *entry) include(text string, from *field) {
	from.skip()
	if !slices.ContainsFunc(e.children, func(item *entry) bool { return item.value == quoted(text) }) {
		e.add(nil).set(text, from)
	}
}

func (e *entry) copyItems(items ...*field) {
	for _, item := range items {
		if item.scalar() {
			e.include(item.value, item)
		}
	}
}

func (e *entry) copyMap(from *field) {
	for _, member := range from.members() {
		if member.scalar() {
			e.child(member.key).set(member.value, member)
		}
	}
}

// whole makes a fault anywhere in the entry cost all of it, since a part would mean something else.
func (e *entry) whole() {
	for _, child := range e.children {
		child.from = nil
		child.whole()
	}
}

func (e *entry) need(placeholder, hint string) { e.placeholder, e.hint = placeholder, hint }

// A page is YAML, with the entries that lead to each of its lines.
type page struct {
	text   strings.Builder
	trails [][]*entry
}

func (p *page) write(text string, trail []*entry) {
	for line := range strings.SplitSeq(text, "\n") {
		p.text.WriteString(strings.TrimRight(line, " ") + "\n")
		p.trails = append(p.trails, trail)
	}
}

// draw writes the children of the trail's last entry, the first after lead and the others after indent.
func (p *page) draw(trail []*entry, lead, indent string) {
	for _, e := range trail[len(trail)-1].children {
		if e.empty() {
			continue
		}
		here, label := append(slices.Clip(trail), e), lead+"-"
		if e.key != "" {
			label = lead + quoted(e.key) + ":"
		}
		switch {
		case e.unfilled:
			p.write(label+" "+e.value+" # to fill in: "+e.hint, here)
		case e.value != "":
			p.write(label+" "+asBlock(e.value, indent+"  "), here)
		case e.key == "":
			p.draw(here, label+" ", indent+"  ")
		default:
			p.write(label, here)
			p.draw(here, indent+"  ", indent+"  ")
		}
		lead = indent
	}
}

var blockSafe = regexp.MustCompile(`^[!-~]([ -~]*[!-~])?\n((([ -~]*[!-~])?\n)*[ -~]*[!-~]\n)?$`)

// asBlock respells a quoted script over several lines, where that keeps every byte.
func asBlock(spelled, indent string) string {
	if text, err := strconv.Unquote(spelled); err == nil && blockSafe.MatchString(text) {
		return "|" + strings.ReplaceAll("\n"+strings.TrimSuffix(text, "\n"), "\n", "\n"+indent)
	}
	return spelled
}
