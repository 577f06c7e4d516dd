// Package filetree treats a folder and all that lies below it as one thing. It says whether
// a path is part of such a tree, and it removes one.
package filetree

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// Within reports whether path is one of tops, or lies below one. It compares only their
// text, so all must be clean. An empty top holds nothing.
func Within(path string, tops ...string) bool {
	return slices.ContainsFunc(tops, func(top string) bool {
		rest, ok := strings.CutPrefix(path, top)
		return ok && top != "" && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(top[len(top)-1]))
	})
}

// Remove removes dir even if it holds folders without write permission, as Go's module
// cache and an overlay's work folder do. It changes nothing that a link in there leads to.
func Remove(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) { // A read-only disk refuses to remove even what is not there.
		return nil
	}
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // RemoveAll reports what this could not cure.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
