package guide

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"belay/internal/filetree"
)

// A Doc is a Markdown file.
type Doc struct {
	Path, Body string
	// Name and Description come from its front matter.
	Name, Description string
	Fault             error
}

// read returns a file's text, with plain line endings. A project's file may be a
// link, but not to a place outside the project.
func (l Library) read(path string) (_ string, err error) {
	target := path
	if filetree.Within(path, l.Workspace.Roots()...) {
		if target, err = l.Workspace.Resolve(path); err != nil {
			return "", err
		}
	}
	f, err := l.Workspace.ReadAnywhere(target)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(f.Text, "\uFEFF"))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("%s:%d: this is not UTF-8; save the file as that", path, i+1)
		}
	}
	return text, nil
}

func (l Library) readPlain(path string) (Doc, error) {
	text, err := l.read(path)
	return Doc{Path: path, Body: strings.TrimSpace(text)}, err
}

// readWithFrontMatter reads a file that may begin with front matter between two lines of "---".
func (l Library) readWithFrontMatter(path string) (Doc, error) {
	text, err := l.read(path)
	doc := Doc{Path: path, Body: strings.TrimSpace(text)}
	if first, _, _ := strings.Cut(doc.Body, "\n"); strings.TrimSpace(first) != "---" {
		return doc, err
	}
	start := strings.Index(text, "---") + len("---")
	fault := func(at int, what string) error {
		return fmt.Errorf("%s:%d: %s", path, 1+strings.Count(text[:at], "\n"), what)
	}
	end := regexp.MustCompile(`\n[ \t]*---[ \t]*(\n|$)`).FindStringIndex(text[start:])
	if end == nil {
		return doc, fault(start, "the front matter that begins here has no closing ---")
	}
	doc.Body = strings.TrimSpace(text[start+end[1]:])
	frontMatter := text[start : start+end[0]]
	for _, f := range []struct {
		key   string
		value *string
	}{{"name", &doc.Name}, {"description", &doc.Description}} {
		at, raw := entry(frontMatter, f.key)
		if *f.value, err = scalar(raw); err != nil {
			return doc, fault(start+at, "the "+f.key+" begins with a quote or a block mark, and is not valid YAML; write it as plain text")
		}
	}
	return doc, nil
}

// entry finds what is written after a key of front matter, with the lines that are
// indented below it. The other keys are for other programs, and are often not YAML.
func entry(frontMatter, key string) (at int, raw string) {
	margin := regexp.MustCompile(`(?m)^([ \t]*)[\w"']|\z`).FindStringSubmatch(frontMatter)[1]
	m := regexp.MustCompile(`(?im)^` + margin + `["']?` + key + `["']?[ \t]*:(.*(?:\n+` + margin + `[ \t].*)*)`).FindStringSubmatchIndex(frontMatter)
	if m == nil {
		return 0, ""
	}
	return m[2], strings.TrimSpace(frontMatter[m[2]:m[3]])
}

// scalar returns a value in one line. Unless it is quoted or a block, it is taken
// literally: YAML would refuse a colon in it, and end it at " #12".
func scalar(raw string) (text string, err error) {
	text, _, _ = strings.Cut(raw, " # ")
	if strings.IndexAny(raw, `"'|>`) == 0 {
		var entry struct{ Key string } // without a key, YAML would ignore text after the closing quote
		err = yaml.Unmarshal([]byte("key: "+raw), &entry)
		text = entry.Key
	}
	return strings.Join(strings.Fields(text), " "), err
}

func (l Library) readSkill(path string) (Doc, error) {
	doc, err := l.readWithFrontMatter(path)
	if err == nil && (doc.Description == "" || doc.Body == "") {
		err = fmt.Errorf("%s:1: a skill needs front matter with a description, and then its instructions", path)
	}
	doc.Name = strings.ToLower(strings.Join(strings.Fields(cmp.Or(doc.Name, filepath.Base(filepath.Dir(path)))), "-"))
	return doc, err
}

// Expand returns a prompt with what the user typed after its name: in the place of
// $ARGUMENTS, or else at the end.
func (d Doc) Expand(arguments string) string {
	if strings.Contains(d.Body, "$ARGUMENTS") {
		return strings.ReplaceAll(d.Body, "$ARGUMENTS", arguments)
	}
	return strings.TrimSpace(d.Body + "\n\n" + arguments)
}
