package folder

import "path/filepath"

// Checkout returns the root of the Git work tree that holds the source and the path within it, if one does.
func (f *Folder) Checkout() (root, path string, ok bool) {
	root, path, err := f.locate()
	if err != nil {
		return "", "", false
	}
	_, ok = workTree(root)
	return root, filepath.ToSlash(path), ok
}
