package spec

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"strings"

	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
	"go.yaml.in/yaml/v3"
)

// standIn says why a document may stand in the place of manifests that could not be read, or returns "".
// Skipping it as another tool's would read as their removal.
func standIn(root *yaml.Node) string {
	encrypted := func(path string) bool { return strings.HasPrefix(textAt(root, path), "ENC[") }
	_, sops := entry(root, "sops")
	switch {
	case encrypted("apiVersion"), sops != nil && encrypted("data"), sops != nil && ourVersion(root) != nil:
		return "the document is encrypted with SOPS; decrypt it first"
	case root.Kind != yaml.ScalarNode || mention(root) != nil:
		return ""
	case strings.HasPrefix(root.Value, "version https://git-lfs."):
		return "this is a Git LFS pointer, not the file itself; keep the file out of LFS"
	case strings.HasPrefix(root.Value, "$ANSIBLE_VAULT"):
		return "the file is encrypted with Ansible Vault; decrypt it first"
	case isManifestName(root.Value):
		return "this looks like a link that was checked out as text; check it out with core.symlinks"
	}
	return "the document is one piece of text, so it may stand for a file that could not be read; put that file here"
}

// isSubmodule reports whether the repository's .gitmodules has a submodule at the folder.
func (w *walker) isSubmodule(folder string) bool {
	const name = ".gitmodules"
	if w.submodules == nil {
		w.submodules = map[string]bool{}
		modules := gitconfig.New()
		data, err := readLimited(w.fsys, name, 0)
		if err == nil {
			err = gitconfig.NewDecoder(bytes.NewReader(data)).Decode(modules)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			w.fault(name, "cannot read the file, so an empty folder may be a submodule; mend it, or remove the folder %s", folder)
		}
		for _, module := range modules.Section("submodule").Subsections {
			w.submodules[path.Clean(module.Option("path"))] = true
		}
	}
	return w.submodules[folder]
}
