// Package guide finds and reads the Markdown that people write to guide a model:
// AGENTS.md files, skills and prompts. It knows nothing of models or permissions.
package guide

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/filetree"
	"belay/internal/workspace"
)

// A Library is the guides of one user and one project.
type Library struct {
	Workspace *workspace.Workspace
	// Home and Config are the user's folders.
	Home, Config string
	// ClaudeMD reads a folder's CLAUDE.md if it has no AGENTS.md.
	ClaudeMD bool
}

// Instructions returns the AGENTS.md files that hold everywhere: the user's, and
// then those at the top of the project.
func (l Library) Instructions() (docs []Doc, faults []error) {
	return readAll(l.readPlain, l.instructionsIn(append([]string{l.Config}, l.Workspace.Roots()...)))
}

// InstructionsFor returns the AGENTS.md files below the top of the project, on the
// way down to some of its files. Only those among the protected paths count: one in
// node_modules is a third party's, and any command could have written it.
func (l Library) InstructionsFor(paths, protected []string) (docs []Doc, faults []error) {
	var dirs []string
	roots := l.Workspace.Roots()
	for _, path := range paths {
		for dir := filepath.Dir(path); filetree.Within(dir, roots...) && !slices.Contains(roots, dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	found := l.instructionsIn(slices.Compact(dirs))
	return readAll(l.readPlain, slices.DeleteFunc(found, func(path string) bool { return !filetree.Within(path, protected...) }))
}

func (l Library) instructionsIn(dirs []string) (paths []string) {
	for _, dir := range dirs {
		found := filesIn([]string{dir}, "AGENTS")
		if found == nil && l.ClaudeMD {
			found = filesIn([]string{dir}, "CLAUDE")
		}
		paths = append(paths, found...)
	}
	return paths
}

// Skills returns the skills by name. Of two with one name, the user's wins.
func (l Library) Skills() (skills []Doc, faults []error) {
	dirs := []string{filepath.Join(l.Config, "skills"), filepath.Join(l.Home, ".agents", "skills")}
	for _, root := range l.Workspace.Roots() {
		dirs = append(dirs, filepath.Join(root, ".belay", "skills"), filepath.Join(root, ".agents", "skills"))
	}
	skills, faults = readAll(l.readSkill, filesIn(entriesOf(dirs...), "SKILL"))
	slices.SortStableFunc(skills, func(a, b Doc) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(skills, func(a, b Doc) bool { return a.Name == b.Name }), faults
}

// Prompts returns the user's prompts, each under the name of its file. A broken
// one is among them, with its Fault.
func (l Library) Prompts() (prompts []Doc) {
	for _, path := range entriesOf(filepath.Join(l.Config, "prompts")) {
		name, ok := strings.CutSuffix(strings.ToLower(filepath.Base(path)), ".md")
		if ok && !strings.HasPrefix(name, ".") {
			doc, err := l.readWithFrontMatter(path)
			doc.Name, doc.Fault = strings.Join(strings.Fields(strings.ReplaceAll(name, ".", " ")), "-"), err
			prompts = append(prompts, doc)
		}
	}
	return prompts
}

// Companion returns a file that comes with a skill, and so lies in its folder.
func (l Library) Companion(skill Doc, name string) (string, error) {
	dir, err := workspace.Real(filepath.Dir(skill.Path))
	if err != nil {
		return "", err
	}
	path, err := workspace.New([]string{dir}, nil).Resolve(name)
	if errors.As(err, new(*workspace.OutsideError)) {
		err = fmt.Errorf("%s is outside the skill's folder", name)
	}
	if err != nil {
		return "", err
	}
	// A project's skill is read by its path in the project, so that its links cannot lead outside.
	rel, _ := filepath.Rel(dir, path)
	return l.read(filepath.Join(filepath.Dir(skill.Path), rel))
}

func readAll(read func(path string) (Doc, error), paths []string) (docs []Doc, faults []error) {
	for _, path := range paths {
		doc, err := read(path)
		switch {
		case err != nil:
			faults = append(faults, err)
		case doc.Body != "":
			docs = append(docs, doc)
		}
	}
	return docs, faults
}

// filesIn returns the Markdown file of a name in each folder that has one, however
// people capitalise it.
func filesIn(dirs []string, name string) (paths []string) {
	lower := strings.ToLower(name)
	for _, dir := range dirs {
		for _, spelling := range []string{name + ".md", name + ".MD", name[:1] + lower[1:] + ".md", lower + ".md"} {
			if _, err := os.Lstat(filepath.Join(dir, spelling)); err == nil {
				paths = append(paths, filepath.Join(dir, spelling))
				break
			}
		}
	}
	return paths
}

func entriesOf(dirs ...string) (paths []string) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // most of these folders do not exist
		for _, e := range entries {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return paths
}
