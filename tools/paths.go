package tools

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
)

// These bound the search for the file that a wrong path was meant to name.
const (
	maxSearched    = 50_000
	maxSuggestions = 5
)

// notFound returns the error for a path where nothing is, with what may have been meant.
func (e *Env) notFound(path string) error {
	return fmt.Errorf("%s: no such file%s", e.Workspace.Name(path), e.suggest(path))
}

// suggest returns the end of a sentence that says what a missing path may have meant.
func (e *Env) suggest(path string) string {
	if !filetree.Within(path, e.Workspace.Roots()...) {
		return ""
	}
	if twin := e.twin(path); twin != "" && e.exists(twin) {
		return ", but " + e.describeTwin(twin)
	}
	if others := e.namesakes(path); len(others) > 0 {
		return "; you may mean " + strings.Join(others, " or ")
	}
	return ""
}

// checkNoTwin refuses a new file whose path could not be told from one that exists.
func (e *Env) checkNoTwin(path string) error {
	if twin := e.twin(path); twin != "" {
		return fmt.Errorf("%s was not created, as %s", e.Workspace.Name(path), e.describeTwin(twin))
	}
	return nil
}

func (e *Env) describeTwin(path string) string {
	return "a name that looks the same is there, with another kind of quote, dash, space or accent. Write the path as " + escaped(e.Workspace.Name(path))
}

// twin returns a path with the real spelling of each name that only looks like one
// in its folder, or "" if it has no such name.
func (e *Env) twin(path string) string {
	roots := e.Workspace.Roots()
	var respell func(path string) string
	respell = func(path string) string {
		if slices.Contains(roots, path) || !filetree.Within(path, roots...) {
			return path
		}
		dir, base := respell(filepath.Dir(path)), filepath.Base(path)
		names, _ := e.Workspace.List(dir)
		if slices.Contains(names, base) || slices.Contains(names, base+"/") {
			return filepath.Join(dir, base)
		}
		for _, name := range names {
			name = strings.TrimSuffix(name, "/")
			if foldLookAlikes(name) == foldLookAlikes(base) {
				return filepath.Join(dir, name)
			}
		}
		return filepath.Join(dir, base)
	}
	if twin := respell(path); twin != path {
		return twin
	}
	return ""
}

func (e *Env) exists(path string) bool {
	file, err := e.Workspace.Read(path)
	return err != nil || file.Exists // a folder or a large file is an error
}

// namesakes names the files that are called as a path is, in other folders or in
// another case. Those whose whole path ends the same come first.
func (e *Env) namesakes(path string) []string {
	fold := func(name string) string { return strings.ToLower(foldLookAlikes(name)) }
	base, ending := fold(filepath.Base(path)), "/"+e.Workspace.Name(path)
	var likely, others []string
	searched := 0
	_ = e.Workspace.Walk(context.Background(), e.Workspace.Root(), func(file string) bool { // a hint may be missing
		switch name := e.Workspace.Name(file); {
		case fold(filepath.Base(file)) != base:
		case strings.HasSuffix(name, ending):
			likely = append(likely, name)
		default:
			others = append(others, name)
		}
		searched++
		return searched < maxSearched
	})
	all := slices.Concat(likely, others)
	return all[:min(len(all), maxSuggestions)]
}
