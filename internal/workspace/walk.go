package workspace

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// An Entry is a file that [Workspace.Walk] came to.
type Entry struct {
	Path string
	// Read returns its text, from the editor if it is open there. It works only
	// during the visit.
	Read func() (string, error)
}

// Walk visits the files at or under a path, in order, until visit returns
// false. It leaves out .git and what ignore rules name, and follows no link.
func (w *Workspace) Walk(ctx context.Context, top string, visit func(Entry) bool) error {
	dir, name, err := w.parent(top, false)
	if err != nil {
		return w.fault(top, err)
	}
	defer dir.Close()
	info, err := dir.Lstat(name)
	if _, open := w.buffer(top); open || err == nil && !info.IsDir() {
		visit(w.entry(dir, name, top))
		return nil
	}
	if err != nil {
		return w.fault(top, err)
	}

	rules, at := w.rulesAbove(top)
	if !w.walk(ctx, dir, name, top, rules, at, visit) {
		return ctx.Err()
	}
	for _, path := range w.documents() { // new documents are not on disk yet
		if f, err := w.readDisk(path); err == nil && !f.Exists && strings.HasPrefix(path, top+string(filepath.Separator)) {
			if !visit(Entry{path, func() (string, error) { return w.overlay(f).Text, nil }}) {
				break
			}
		}
	}
	return nil
}

func (w *Workspace) entry(dir *os.Root, name, path string) Entry {
	return Entry{path, func() (string, error) {
		if b, ok := w.buffer(path); ok {
			return b.Text, nil
		}
		f, err := readIn(dir, name, path)
		if err == nil && !f.Mode.IsRegular() {
			err = notRegular(f.Mode)
		}
		return f.Text, err
	}}
}

// walk visits one folder, whose names from the root are at, and reports whether
// to go on. A folder that cannot be read is passed over.
func (w *Workspace) walk(ctx context.Context, parent *os.Root, name, path string, rules ignoreRules, at []string, visit func(Entry) bool) bool {
	dir, err := descend(parent, name)
	if err != nil {
		return true
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	rules = rules.with(dir, at)
	for _, e := range entries {
		sub, subAt := filepath.Join(path, e.Name()), append(slices.Clip(at), e.Name())
		switch {
		case ctx.Err() != nil:
			return false
		case e.Name() == ".git" || rules.ignore(subAt, e.IsDir()):
		case e.IsDir():
			if !w.walk(ctx, dir, e.Name(), sub, rules, subAt, visit) {
				return false
			}
		case !visit(w.entry(dir, e.Name(), sub)):
			return false
		}
	}
	return true
}

// ignoreRules are the patterns in force in a folder, the strongest last.
type ignoreRules []gitignore.Pattern

func (r ignoreRules) ignore(names []string, isDir bool) bool {
	return gitignore.NewMatcher(r).Match(names, isDir)
}

// with adds the rules of the folder dir, whose names from the root are at.
func (r ignoreRules) with(dir *os.Root, at []string) ignoreRules {
	for _, name := range []string{".git/info/exclude", ".gitignore"} {
		f, err := readIn(dir, name, "")
		if err != nil || !f.Mode.IsRegular() {
			continue
		}
		r = slices.Clip(r)
		for line := range strings.Lines(f.Text) {
			if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
				r = append(r, gitignore.ParsePattern(line, at))
			}
		}
	}
	return r
}

// rulesAbove returns the rules of the folders above path, and its names from the
// root. Whoever asks for an ignored folder by name means it: no rule is left.
func (w *Workspace) rulesAbove(path string) (rules ignoreRules, at []string) {
	root, rel, _ := w.split(path)
	if rel == "." {
		return nil, nil
	}
	at = strings.Split(rel, "/")
	for i, name := range at {
		root = filepath.Join(root, name)
		if dir, _, err := w.parent(root, false); err == nil {
			rules = rules.with(dir, at[:i])
			dir.Close()
		}
	}
	if rules.ignore(at, true) {
		return nil, at
	}
	return rules, at
}
