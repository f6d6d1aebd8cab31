package spec

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore" //nolint:depguard // Only matches patterns; it reaches no network.
)

const ignoreFile = ".nodetideignore"

// ignoreRules are the patterns in force in a folder, the strongest last.
type ignoreRules []gitignore.Pattern

func (r ignoreRules) ignores(name string, isFolder bool) bool {
	return len(r) > 0 && gitignore.NewMatcher(r).Match(segments(name), isFolder)
}

// rulesAbove returns the patterns of the folders above root. Those that match
// root itself are left out: a folder that was asked for by name is wanted.
func (w *walker) rulesAbove(root string) ignoreRules {
	var rules ignoreRules
	parts := segments(root)
	for i := range parts {
		folder := path.Join(".", path.Join(parts[:i]...))
		if _, err := fs.Lstat(w.fsys, path.Join(folder, ignoreFile)); !errors.Is(err, fs.ErrNotExist) {
			rules = w.addRules(rules, folder)
		}
	}
	return slices.DeleteFunc(rules, func(rule gitignore.Pattern) bool { return rule.Match(parts, true) != gitignore.NoMatch })
}

func (w *walker) addRules(rules ignoreRules, folder string) ignoreRules {
	name := path.Join(folder, ignoreFile)
	info, err := fs.Stat(w.fsys, name)
	if err != nil {
		w.fault(name, "cannot read the file: %v; make it readable or remove it", bare(err))
		return rules
	}
	data, ok := w.read(name, info)
	if !ok {
		return rules
	}
	text, fault := plainText(file{name: name, data: data})
	if fault != nil {
		w.faults = append(w.faults, *fault)
		return rules
	}
	rules = slices.Clone(rules)
	for line := range strings.SplitSeq(string(text), "\n") {
		if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#") {
			continue
		}
		w.rules += 1 + strings.Count(line, "/")
		if w.rules > maxIgnoreRules {
			w.stop(name, "the patterns have more than the limit of %d parts; use fewer and wider ones", maxIgnoreRules)
			break
		}
		rules = append(rules, gitignore.ParsePattern(line, segments(folder)))
	}
	return rules
}

func segments(name string) []string {
	if name == "." {
		return nil
	}
	return strings.Split(name, "/")
}
