package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/printable"
)

const (
	longestLine  = 400
	longestEntry = 30
	// frame is room for a section's title, its fences less their backticks, and the count of what was cut.
	frame = 250
)

// section is a titled block of code.
type section struct {
	title, language string
	entries         []entry
	// noun is what the entries count; by default, lines.
	noun string
	// reserved is room that the section gets however long the earlier ones are, and does not go beyond.
	reserved int
}

// entry is some lines that are shown or cut together, and the number of things that they stand for.
type entry struct {
	text  string
	count int
}

func newEntry(count int, lines ...string) entry {
	if last := len(lines) - 1; last >= longestEntry {
		lines = slices.Concat(lines[:longestEntry-2], []string{fmt.Sprintf("    and %d more lines", last-longestEntry+2)}, lines[last:])
	}
	var text strings.Builder
	for _, line := range lines {
		// GitLab runs a line that begins with a slash, should its idea of a fence ever differ from ours.
		if strings.HasPrefix(line, "/") {
			text.WriteString(" ")
		}
		text.WriteString(inert(line) + "\n")
	}
	return entry{text.String(), count}
}

func lineEntries(lines []string) (entries []entry) {
	for _, line := range lines {
		entries = append(entries, newEntry(1, line))
	}
	return entries
}

// inert makes text one short line that reads in the order in which it is written.
func inert(text string) string {
	text = printable.Line(text)
	if utf8.RuneCountInString(text) > longestLine {
		text = fmt.Sprintf("%.*s…", longestLine, text)
	}
	return text
}

// ticks returns a run of backticks that nothing in text can close.
func ticks(text string, least int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func codeSpan(text string) string {
	text = inert(text)
	quote := ticks(text, 1)
	if len(quote) > 1 || text == "" {
		text = " " + text + " "
	}
	return quote + text + quote
}

// fit joins the sections within MarkdownLimit. Once one without reserved room is cut, the later ones show only their counts.
func fit(head string, sections []section) string {
	room := MarkdownLimit - len(head) - frame*len(sections)
	texts := make([]string, len(sections))
	for i, s := range sections {
		if s.reserved > 0 {
			var used int
			texts[i], used, _ = s.draw(s.reserved)
			room -= used
		}
	}
	for i, s := range sections {
		if s.reserved == 0 {
			text, used, cut := s.draw(room)
			texts[i], room = text, room-used
			if cut > 0 {
				room = 0
			}
		}
	}
	return head + strings.Join(texts, "")
}

// draw shows the first entries that fit in room, along with the backticks of their fences.
func (s section) draw(room int) (text string, used, cut int) {
	if len(s.entries) == 0 {
		return "", 0, 0
	}
	var block strings.Builder
	fence := "```"
	for _, e := range s.entries {
		if wider := ticks(e.text, len(fence)); cut == 0 && block.Len()+len(e.text)+2*len(wider) <= room {
			block.WriteString(e.text)
			fence, used = wider, block.Len()+2*len(wider)
		} else {
			cut += e.count
		}
	}
	text = "\n#### " + s.title + "\n"
	if block.Len() > 0 {
		text += "\n" + fence + cmp.Or(s.language, "text") + "\n" + block.String() + fence + "\n"
	}
	if cut > 0 {
		text += "\n**Left out for lack of room: " + report.Plural(cut, cmp.Or(s.noun, "line")) + ".** `nodetide plan` shows the rest.\n"
	}
	return text, used, cut
}
