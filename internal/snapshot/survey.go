package snapshot

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"belay/internal/filetree"
	"belay/internal/secrets"
	"belay/internal/workspace"
)

// A Survey lists what needs guarding in a project.
type Survey struct {
	// Protected are the paths that exist and are protected by name, and those,
	// existing or not, that git's settings name or a protected link leads to.
	Protected []string
	// Oversized is what undo could not bring back, for its size.
	Oversized []string
	// Dotenv are the .env files, under each name that they have.
	Dotenv []string
}

// TakeSurvey scans the project once.
func TakeSurvey(ctx context.Context, ws *workspace.Workspace) (Survey, error) {
	t := NewTracker(ws, nil)
	err := t.FirstScan(ctx)
	return t.Survey(), err
}

// Survey summarises the latest scan.
func (t *Tracker) Survey() (s Survey) {
	s.Protected = t.indirectlyProtected()
	for _, it := range t.notable {
		if it.Mode.IsDir() && (it.Kind == oversized || it.Kind == rebuilt && it.name() != "__pycache__") {
			s.Dotenv = append(s.Dotenv, t.dotenvFiles(it)...)
		}
		switch {
		case t.topProtected(it):
			s.Protected = append(s.Protected, it.Path)
		case it.Kind == oversized && !it.Made:
			s.Oversized = append(s.Oversized, it.Path)
			continue
		}
		if it.sensitiveName && !it.Mode.IsDir() && secrets.IsDotenv(it.name()) { // It may be protected too, as .envrc is.
			s.Dotenv = append(s.Dotenv, it.Path)
		}
	}
	dotenvTargets := withLinkTargets(s.Dotenv)
	for _, names := range t.hardLinks() { // What is read or written under one name is under all.
		s.Protected = append(s.Protected, otherNames(names, s.Protected)...)
		s.Dotenv = append(s.Dotenv, otherNames(names, dotenvTargets)...)
	}
	for _, paths := range [][]string{s.Protected, s.Oversized, s.Dotenv} {
		slices.Sort(paths)
	}
	s.Protected = slices.Compact(s.Protected)
	return s
}

// withLinkTargets returns some paths, and all that the symbolic links among them lead to.
func withLinkTargets(paths []string) (all []string) {
	for _, path := range paths {
		all = append(append(all, path), workspace.LinkChain(path)...)
	}
	return all
}

// otherNames returns those of a file's names that lie outside some paths, if any lies inside.
func otherNames(names, paths []string) []string {
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return filetree.Within(name, paths...) })
	if len(others) == len(names) {
		return nil
	}
	return others
}

// hardLinks returns the names that the latest scan has found for each file that has several.
func (t *Tracker) hardLinks() map[uint64][]string {
	names := map[uint64][]string{}
	for _, it := range t.notable {
		if it.Shared != 0 {
			names[it.Shared] = append(names[it.Shared], it.Path)
		}
	}
	return names
}

// holdsHardLink reports whether a file that the latest scan has listed at or below a path has several names.
func (t *Tracker) holdsHardLink(path string) bool {
	hasOneName := func(it *item) bool { return it.Mode.IsDir() || workspace.CountNames(it.Path) <= 1 }
	it, below := t.findTree(path)
	return it != nil && (!hasOneName(it) || !below.walk(hasOneName))
}

// InnerLinks returns the hard links whose names the latest scan has all found.
func (t *Tracker) InnerLinks() (paths []string) {
	for _, found := range t.hardLinks() {
		if len(found) > 1 && workspace.CountNames(found[0]) == len(found) {
			paths = append(paths, found...)
		}
	}
	return paths
}

// indirectlyProtected returns the paths that are protected whatever their names: git's hooks
// and settings, and what the links in any protected path lead to.
func (t *Tracker) indirectlyProtected() (paths []string) {
	var links []string
	follow := func(path string) {
		for _, step := range workspace.LinkChain(path) {
			holdsProject := slices.ContainsFunc(t.ws.Roots(), func(root string) bool { return filetree.Within(root, step) })
			if !holdsProject && !slices.Contains(paths, step) {
				paths = append(paths, step)
			}
		}
	}
	for _, it := range t.notable {
		if it.Kind == repository {
			setup := t.ws.GitSetup(filepath.Dir(it.Path))
			for _, path := range slices.Concat(setup.Named, linksAt(setup.Own), linksAt(setup.Named)) {
				follow(path)
			}
		}
		if it.Mode&fs.ModeSymlink == 0 {
			continue
		}
		links = append(links, it.Path)
		if t.topProtected(it) || t.ws.Protected(it.Path) {
			follow(it.Path)
		}
	}
	for done := 0; done < len(paths); { // a folder that a link leads to may hold more
		fresh := paths[done:]
		done = len(paths)
		for _, link := range links {
			if filetree.Within(link, fresh...) {
				follow(link)
			}
		}
	}
	return paths
}

// linksAt returns the links among some paths and directly in them, for places
// that the scan does not enter.
func linksAt(paths []string) (links []string) {
	for _, path := range paths {
		if _, err := os.Readlink(path); err == nil {
			links = append(links, path)
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink != 0 {
				links = append(links, path+string(filepath.Separator)+entry.Name())
			}
		}
	}
	return links
}

// isSensitiveName picks out the few names that a survey has to look at.
func isSensitiveName(ws *workspace.Workspace, name string) bool {
	return secrets.IsDotenv(name) || ws.Protection().Mentions(name)
}

// topProtected reports whether an item is protected and its folder is not. A link
// called .github counts, as it could lead to any workflows.
func (t *Tracker) topProtected(it *item) bool {
	if !it.sensitiveName {
		return false
	}
	protected := t.ws.Protected(it.Path) || it.Mode&fs.ModeSymlink != 0 && t.ws.LeadsToProtected(it.Path)
	return protected && !t.ws.Protected(filepath.Dir(it.Path))
}
