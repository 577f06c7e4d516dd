package snapshot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"belay/internal/secrets"
)

// Some folders are not listed: those that tools make again, and ignored ones that are too
// large. This file is about what must not be overlooked in them all the same.

// toolFolders are the names of folders that tools make again.
var toolFolders = sync.OnceValue(func() []string {
	return append([]string{
		"node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox",
		".gradle", ".next", ".nuxt", ".turbo", ".parcel-cache", ".svelte-kit", ".zig-cache",
	}, sharedWithPeople()...)
})

// sharedWithPeople are those of the [toolFolders] that may as well hold someone's source.
func sharedWithPeople() []string { return []string{"target", "venv", "_build"} }

// ToolFolderAround returns the outermost folder in a path with slashes that has a name which
// only tools use, or "" if there is none.
func ToolFolderAround(path string) string {
	names := strings.Split(path, "/")
	i := slices.IndexFunc(names[:len(names)-1], func(name string) bool {
		return slices.Contains(toolFolders(), name) && !slices.Contains(sharedWithPeople(), name)
	})
	return strings.Join(names[:i+1], "/")
}

// IsToolFolder reports whether a folder is of a kind that tools make again. A name that people use
// too counts only with the tool's mark. exists reports whether a name is in the folder, or in its parent.
func IsToolFolder(name string, exists func(inParent bool, name string) bool) bool {
	has := func(inParent bool, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return exists(inParent, name) })
	}
	if slices.Contains(sharedWithPeople(), name) {
		return has(false, "CACHEDIR.TAG", "pyvenv.cfg") || has(true, "Cargo.toml", "pom.xml", "build.sbt", "mix.exs", "dune-project", "conf.py")
	}
	return slices.Contains(toolFolders(), name)
}

// isToolOutput is like [IsToolFolder], but at the root a name needs no mark.
func (p *openDir) isToolOutput() bool {
	if slices.Contains(sharedWithPeople(), p.name()) && p.parent.parent == nil {
		return true
	}
	return IsToolFolder(p.name(), func(inParent bool, name string) bool {
		dir := p.dir
		if inParent {
			dir = p.parent.dir
		}
		_, err := dir.Stamp(name)
		return err == nil
	})
}

// inToolOutput reports whether a path may lie in such a folder.
func inToolOutput(path string) bool {
	names := toolFolders()
	for name := range strings.SplitSeq(filepath.Dir(path), string(filepath.Separator)) {
		if slices.Contains(names, name) {
			return true
		}
	}
	return false
}

// A pathSet holds some paths, and every folder above each.
type pathSet map[string]bool

func (s pathSet) add(path string) {
	for ; !s[path]; path = filepath.Dir(path) {
		s[path] = true
	}
}

// cover has scans list a path even if it lies in a folder that tools make again, because
// no tool would bring it back.
func (t *Tracker) cover(path string) {
	if inToolOutput(path) {
		t.covered.add(path)
	}
}

// isVenv reports a Python environment, in whose folder src pip keeps editable checkouts.
func isVenv(name string) bool { return name == ".venv" || name == "venv" }

func (p *openDir) isCheckouts(name string) bool { return isVenv(p.name()) && name == "src" }

// dotenvFiles returns the .env files near the top of a folder that is not listed. It looks
// once, and no further than a few milliseconds allow.
func (t *Tracker) dotenvFiles(it *item) []string {
	found, looked := t.unlistedDotenv[it.Path]
	if looked {
		return found
	}
	names := 20_000
	for folders := []string{it.Path}; len(folders) > 0 && names > 0; folders = folders[1:] {
		dir, err := os.Open(folders[0])
		if err != nil {
			continue
		}
		entries, _ := dir.ReadDir(names) // A part will do.
		dir.Close()
		names -= 20 + len(entries)
		for _, e := range entries {
			path := filepath.Join(folders[0], e.Name())
			switch {
			case !e.IsDir() && secrets.IsDotenv(e.Name()):
				found = append(found, path)
			case e.IsDir() && it.Kind == oversized && !slices.Contains(toolFolders(), e.Name()):
				folders = append(folders, path)
			}
		}
	}
	t.unlistedDotenv[it.Path] = found
	return found
}
