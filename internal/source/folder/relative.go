package folder

import "path/filepath"

// InRepository respells the path of a diagnostic from the root of the source's Git work tree. With no work tree,
// it is from the current folder.
func (f *Folder) InRepository(displayed string) string {
	root, path, err := f.locate()
	if err != nil {
		return filepath.ToSlash(displayed)
	}
	base := f.displayRoot(root, path)
	if _, tracked := workTree(root); !tracked {
		base, err = filepath.Abs(".")
		if err != nil || !filepath.IsAbs(displayed) {
			return filepath.ToSlash(displayed)
		}
	}
	if relative, err := filepath.Rel(base, displayed); err == nil {
		displayed = relative
	}
	return filepath.ToSlash(displayed)
}
