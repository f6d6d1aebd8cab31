package promote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/printable"
	"github.com/nodetide/nodetide/internal/source/links"
	"github.com/nodetide/nodetide/spec"
)

// Edit is a file of the repository, with one value changed.
type Edit struct {
	File    string
	Content []byte
}

// Edit rewrites a value that is due. It reads every cluster again, and fails unless that value is all that differs.
func (f *Fleet) Edit(p *report.Promotion) (Edit, error) {
	c := f.cluster(p.Cluster)
	kind, name, field := spec.KindNodeGroup, p.Group, "spec.template.image"
	if p.Group == "" {
		kind, name, field = spec.KindCluster, c.name, "spec.kubernetes.version"
	}
	at, _ := spec.Locate(f.files, c.path, kind, name, field)
	file, err := links.Resolve(linked{f.files}, at.File)
	if err != nil {
		return Edit{}, err
	}
	content, err := fs.ReadFile(f.files, file)
	if err != nil {
		return Edit{}, err
	}
	edit := Edit{File: file, Content: replaceAt(content, at, p)}
	if bytes.Equal(edit.Content, content) {
		return edit, fmt.Errorf("%s cannot be rewritten in place; save it as UTF-8, with %s written out", file, p.From)
	}
	for _, other := range f.clusters {
		before, err := spec.Load(f.files, other.path)
		if err != nil {
			return edit, err
		}
		if other == c {
			pin(&cluster{source: before}, p)
		}
		after, err := spec.Load(edited{f.files, edit}, other.path)
		if err != nil {
			return edit, fmt.Errorf("cluster %s would not be valid: %w", other.name, err)
		}
		if !reflect.DeepEqual(before.Documents(), after.Documents()) {
			return edit, fmt.Errorf("%s:%d sets more than this value, in cluster %s; give %s %s its own %s, in %s", file, at.Line, other.name, kind, name, field, c.path)
		}
	}
	return edit, nil
}

func pin(c *cluster, p *report.Promotion) {
	if p.Group == "" {
		c.source.Cluster.Spec.Kubernetes.Version = p.To
	} else {
		c.group(p.Group).Template.Image = p.To
	}
}

// replaceAt also renews the image's name, if a comment on the same line has it.
func replaceAt(content []byte, at spec.Position, p *report.Promotion) []byte {
	start := 0
	for _, line := range bytes.SplitAfter(content, []byte("\n"))[:min(at.Line-1, bytes.Count(content, []byte("\n")))] {
		start += len(line)
	}
	for range at.Column - 1 {
		_, size := utf8.DecodeRune(content[start:])
		start += size
	}
	before, rest, found := bytes.Cut(content[start:], []byte(p.From))
	if !found {
		return content
	}
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	if _, comment, _ := bytes.Cut(line, []byte(" #")); p.FromName != "" && bytes.Contains(comment, []byte(p.FromName)) {
		rest = bytes.Replace(rest, []byte(p.FromName), []byte(printable.Line(p.ToName)), 1)
	}
	return slices.Concat(content[:start], before, []byte(p.To), rest)
}

// linked shows the links of a file system.
type linked struct{ fs.FS }

func (linked) Inside(string) (string, bool) { return "", false }

func (l linked) Target(name string) (string, error) {
	info, err := fs.Lstat(l.FS, name)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return "", err
	}
	return fs.ReadLink(l.FS, name)
}

// edited is a file system as an Edit would leave it, by whatever link the file is reached.
type edited struct {
	fs.FS
	edit Edit
}

func (e edited) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(e.FS, name) }
func (e edited) ReadLink(name string) (string, error)   { return fs.ReadLink(e.FS, name) }

func (e edited) Open(name string) (fs.File, error) {
	file, err := e.FS.Open(name)
	if err != nil {
		return nil, err
	}
	switch resolved, err := links.Resolve(linked{e.FS}, name); {
	case err != nil:
		return nil, errors.Join(err, file.Close())
	case resolved == e.edit.File:
		return editedFile{file, bytes.NewReader(e.edit.Content)}, nil
	}
	return file, nil
}

type editedFile struct {
	fs.File
	content io.Reader
}

func (f editedFile) Read(into []byte) (int, error) { return f.content.Read(into) }
