package snapshot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/secrets"
	"belay/internal/workspace"
)

// Some folders are not listed: those that tools make again, and ignored ones that are too
// large. This file is about what must not be overlooked in them all the same.

// ToolFolders are the names of folders that tools make again. People use the last three too.
func ToolFolders() []string {
	return []string{
		"node_modules", ".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox",
		".gradle", ".next", ".nuxt", ".turbo", ".parcel-cache", ".svelte-kit", ".zig-cache", "target", "venv", "_build",
	}
}

// isToolOutput reports whether a folder is of a kind that tools make again. A name that
// people use too counts only at the root, or with the tool's mark.
func (p *openDir) isToolOutput() bool {
	has := func(dir workspace.Folder, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { _, err := dir.Stamp(name); return err == nil })
	}
	switch p.name {
	case "target", "venv", "_build":
		return p.parent.parent == nil || has(p.dir, "CACHEDIR.TAG", "pyvenv.cfg") ||
			has(p.parent.dir, "Cargo.toml", "pom.xml", "build.sbt", "mix.exs", "dune-project", "conf.py")
	}
	return slices.Contains(ToolFolders(), p.name)
}

// inToolOutput reports whether a path may lie in such a folder.
func inToolOutput(path string) bool {
	names := ToolFolders()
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

func (p *openDir) isCheckouts(name string) bool { return isVenv(p.name) && name == "src" }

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
			case e.IsDir() && it.Kind == oversized && !slices.Contains(ToolFolders(), e.Name()):
				folders = append(folders, path)
			}
		}
	}
	t.unlistedDotenv[it.Path] = found
	return found
}
