package sandbox

import (
	"os"
	"path/filepath"
)

// In this package the empty path stands for one that does not exist. These
// functions pass it along, so that callers need check only once.

// maxLinks is how many links a path may lead through, as in Linux.
const maxLinks = 40

// resolve returns an absolute path free of links, or "" if it leads nowhere.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

// join is filepath.Join, but a missing folder holds nothing.
func join(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, name)
}

// absFrom returns path as an absolute path, taking a relative one to start at dir.
func absFrom(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return join(dir, path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isDir reports whether path is a folder itself, and no link to one.
func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// readSmall returns the content of a regular file of up to 1 MB, or "". A
// project may hold a FIFO or a link to a device under any name.
func readSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return ""
	}
	data, _ := os.ReadFile(path)
	return string(data)
}

// listNames returns the names in a folder, or nothing if it cannot be read.
func listNames(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
