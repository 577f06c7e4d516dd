package tools

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"belay/internal/filetree"
	"belay/internal/workspace"
)

// A glob is a pattern for the files under a folder.
type glob struct {
	// base is the folder as the pattern names it, so it may lead through links.
	base    string
	pattern string
	// ending is the plain text that the pattern ends with, which rules out most files quickly.
	ending string
	// names are the words in the pattern, any of which may be the name of a link.
	names []string
	// leadsUp reports a pattern that starts with .., to leave the call's path.
	leadsUp bool
}

// parseGlob reads a pattern that is absolute, or starts at the folder dir. The
// folders that it starts with become the base, as far as they exist under those
// very names: a search then looks only there, and brackets in them are no classes.
func parseGlob(w *workspace.Workspace, dir, text string) (glob, error) {
	if text == "~" || strings.HasPrefix(text, "~/") {
		return glob{}, &workspace.OutsideError{Path: text}
	}
	rest := path.Clean(text)
	if isAbsolute(text) {
		volume := filepath.VolumeName(text)
		dir, rest = volume+string(filepath.Separator), path.Clean(filepath.ToSlash(text[len(volume):]))[1:]
	}
	base := dir
	for rest != "" {
		name, after, _ := strings.Cut(rest, "/")
		if strings.ContainsAny(name, "*?") || !isFolder(filepath.Join(base, name)) {
			break
		}
		base, rest = filepath.Join(base, name), after
	}
	resolved, err := w.Resolve(base)
	if err != nil {
		return glob{}, &workspace.OutsideError{Path: text}
	}
	if !filetree.Within(base, w.Roots()...) {
		base = resolved // the project itself was named through a link
	}
	g, err := newGlob(base, cmp.Or(rest, "**"), text)
	g.leadsUp = strings.HasPrefix(path.Clean(text)+"/", "../")
	return g, err
}

// parseLooseGlob reads a pattern that may match at any depth under the folder dir.
// If folders is set, a folder that it matches stands for all that is in it.
func parseLooseGlob(dir, text string, folders bool) (glob, error) {
	pattern := path.Join("**", text)
	if folders {
		pattern += "/**"
	}
	return newGlob(dir, pattern, text)
}

// newGlob returns the glob for a pattern that was made of a text, which an error quotes.
func newGlob(base, pattern, text string) (glob, error) {
	if !doublestar.ValidatePattern(pattern) {
		return glob{}, fmt.Errorf("%q is not a valid pattern", text)
	}
	names := strings.FieldsFunc(pattern, func(r rune) bool { return strings.ContainsRune("/{,}", r) })
	// The replacement character matches any byte of a name that is not UTF-8.
	head := strings.TrimRightFunc(pattern, func(r rune) bool { return !strings.ContainsRune("/*?]}\\\uFFFD", r) })
	return glob{base: base, pattern: allowLiteralBrackets(pattern), ending: pattern[len(head):], names: names}, nil
}

// maxLiteralBrackets bounds the time of a match, which each of them may double.
const maxLiteralBrackets = 6

var escapeOrBrackets = regexp.MustCompile(`\\.|\[\[[\w.=-]+\]\]|\[[\w.=-]+\]`)

// allowLiteralBrackets lets a class such as [id] match that very text too, as web
// frameworks name files and folders so.
func allowLiteralBrackets(pattern string) string {
	count := 0
	return escapeOrBrackets.ReplaceAllStringFunc(pattern, func(found string) string {
		if found[0] == '\\' || count == maxLiteralBrackets {
			return found
		}
		count++
		return "{" + found + "," + strings.NewReplacer("[", `\[`, "]", `\]`).Replace(found) + "}"
	})
}

// match reports whether the glob matches an absolute path.
func (g glob) match(file string) bool {
	if !strings.HasSuffix(file, g.ending) || len(file) <= len(g.base) || !filetree.Within(file, g.base) {
		return false
	}
	return doublestar.MatchUnvalidated(g.pattern, filepath.ToSlash(file[len(g.base)+1:]))
}

// spellsOut reports whether the pattern has the last name of a path in it.
func (g glob) spellsOut(file string) bool { return slices.Contains(g.names, filepath.Base(file)) }

// splitGlobs splits a list at the commas that are in no braces or brackets, nor
// in the name of one of the project's folders.
func splitGlobs(list string, roots []string) (globs []string) {
	start, depth := 0, 0
	for i := 0; i < len(list); i++ {
		root := slices.IndexFunc(roots, func(root string) bool { return strings.HasPrefix(list[i:], root) })
		switch c := list[i]; {
		case root >= 0:
			i += len(roots[root]) - 1
		case c == '\\':
			i++
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			globs, start = append(globs, strings.TrimSpace(list[start:i])), i+1
		}
	}
	globs = append(globs, strings.TrimSpace(list[start:]))
	return slices.DeleteFunc(globs, func(text string) bool { return text == "" || text == "!" })
}

// isAbsolute takes a leading slash for absolute on Windows too.
func isAbsolute(text string) bool { return filepath.IsAbs(text) || path.IsAbs(text) }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
