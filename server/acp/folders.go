package acp

import (
	"os"
	"path/filepath"

	"belay/internal/config"
	"belay/internal/filetree"
	"belay/internal/workspace"
)

// folders are a session's folders: as the client gave them, and free of links.
type folders struct{ given, real []string }

func resolveFolders(given ...string) (folders, error) {
	f := folders{given: given}
	for _, dir := range given {
		if !filepath.IsAbs(dir) {
			return f, config.Errorf("the folder %q is not an absolute path", dir)
		}
		path, _ := workspace.Real(dir) // if it fails, so does the next
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			return f, config.Errorf("%s is not a folder on the machine where Belay runs", dir)
		}
		f.real = append(f.real, path)
	}
	return f, nil
}

// clientPath returns a path as the client knows it, which finds its buffers by name.
func (f folders) clientPath(path string) string {
	for i, root := range f.real {
		if filetree.Within(path, root) {
			return filepath.Join(f.given[i], path[len(root):])
		}
	}
	return path
}
