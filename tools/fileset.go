package tools

import (
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/workspace"
)

// A fileSet is the files that a call to grep or glob_files is about.
type fileSet struct {
	workspace *workspace.Workspace
	// top is the file or folder that the call gave as its path.
	top string
	// If include is empty, the set starts with all that is at or under top.
	include, exclude []glob
}

// filesMatching returns the files that match one pattern, which starts at a path.
func filesMatching(w *workspace.Workspace, path, pattern string) (fileSet, error) {
	top, err := w.Resolve(path)
	if err != nil {
		return fileSet{}, err
	}
	set := fileSet{workspace: w, top: top}
	g, err := parseGlob(w, set.folder(), pattern)
	set.include = []glob{g}
	return set, err
}

// filesIncluded returns the files at or under a path that a list of patterns
// picks. One that starts with ! leaves files out, wherever it is in the list.
func filesIncluded(w *workspace.Workspace, path, list string) (fileSet, error) {
	top, err := w.Resolve(path)
	if err != nil {
		return fileSet{}, err
	}
	set := fileSet{workspace: w, top: top}
	for _, text := range splitGlobs(list, w.Roots()) {
		text, excludes := strings.CutPrefix(text, "!")
		g, err := set.parseListed(text, excludes)
		switch {
		case err != nil:
			return fileSet{}, err
		case excludes:
			set.exclude = append(set.exclude, g)
		default:
			set.include = append(set.include, g)
		}
	}
	return set, nil
}

// folder returns the folder at which patterns start.
func (s fileSet) folder() string {
	if isFolder(s.top) {
		return s.top
	}
	return filepath.Dir(s.top)
}

// parseListed reads a pattern from a list. One such as src/*.go starts where its
// first folder is, and any other matches at any depth.
func (s fileSet) parseListed(text string, excludes bool) (glob, error) {
	dir := s.folder()
	first, _, hasFolder := strings.Cut(strings.TrimSuffix(text, "/"), "/")
	if isAbsolute(text) || first == "~" || first == ".." || hasFolder && isFolder(filepath.Join(dir, first)) {
		return parseGlob(s.workspace, dir, text)
	}
	if hasFolder {
		// Models often repeat the path in the pattern: src/**/*.go for the path src.
		g, err := parseGlob(s.workspace, s.workspace.Root(), text)
		overlaps := filetree.Within(g.base, s.top) || filetree.Within(s.top, g.base)
		if err == nil && g.base != s.workspace.Root() && overlaps {
			return g, nil
		}
	}
	folders := excludes || strings.HasSuffix(text, "/") || !strings.ContainsAny(text, "*?")
	return parseLooseGlob(dir, text, folders)
}

// starts returns where to look, as the patterns name those places.
func (s fileSet) starts() (starts []string) {
	if len(s.include) == 0 || !isFolder(s.top) {
		return []string{s.top}
	}
	for _, g := range s.include {
		start := g.base
		if filetree.Within(s.top, g.base) && !g.leadsUp {
			start = s.top
		}
		if !slices.Contains(starts, start) {
			starts = append(starts, start)
		}
	}
	return starts
}

// eachFolder calls walk for each place that holds some of the files, until that
// returns false. walk is to call wants for each file there, from one goroutine.
//
// A walk follows no link. So a linked folder that a pattern names is resolved and
// walked afterwards, and its files are matched as if they lay under the link.
func (s fileSet) eachFolder(walk func(top string, wants func(file string) bool) (more bool, err error)) error {
	if len(s.include)+len(s.exclude) == 0 {
		_, err := walk(s.top, func(string) bool { return true })
		return err
	}
	queue := s.starts()
	taken, followed := map[string]bool{}, map[string]bool{}
	for i := 0; i < len(queue); i++ {
		start := queue[i]
		top, err := s.workspace.Resolve(start)
		if err != nil {
			return err
		}
		more, err := walk(top, func(file string) bool {
			named := file
			if top != start {
				named = start + file[len(top):]
			}
			if !followed[file] && s.namesLink(file) {
				queue, followed[file] = append(queue, named), true
			}
			if !s.has(named) || taken[file] {
				return false
			}
			taken[file] = true
			return true
		})
		if !more || err != nil {
			return err
		}
	}
	return nil
}

func (s fileSet) has(file string) bool {
	matches := func(g glob) bool { return g.match(file) }
	return (len(s.include) == 0 || slices.ContainsFunc(s.include, matches)) && !slices.ContainsFunc(s.exclude, matches)
}

// namesLink reports whether a file is a link to a folder of the project, and a
// pattern has its name.
func (s fileSet) namesLink(file string) bool {
	if !slices.ContainsFunc(s.include, func(g glob) bool { return g.spellsOut(file) }) {
		return false
	}
	target, err := s.workspace.Resolve(file)
	return err == nil && target != file && isFolder(target)
}
