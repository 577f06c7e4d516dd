package guide

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"belay/internal/testkit"
	"belay/internal/workspace"
)

type files = map[string]string

func newLibrary(t *testing.T, user, project files) Library {
	return Library{Workspace: workspace.New([]string{testkit.Dir(t, project)}, nil), Config: testkit.Dir(t, user), Home: testkit.Dir(t, nil)}
}

func bodies(docs []Doc, faults []error) (all string) {
	for _, d := range docs {
		all += d.Body + ";"
	}
	return all + fmt.Sprint(faults)
}

const skill = "---\nname: release\ndescription: >\n  Cut a release:\n  тег и всё\n---\n# Steps\nTag it.\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for how, save := range map[string]func(string) string{
		"clean":  func(s string) string { return s },
		"CRLF":   func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":     func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"spaced": func(s string) string { return "\n" + strings.ReplaceAll(s, "---\n", "--- \t\n") + "\n\n" },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		l := newLibrary(t, files{"skills/x/skill.md": save(skill), "prompts/Code Review.MD": save("---\ndescription: Review\n---\nCheck $ARGUMENTS\nwell")},
			files{"Agents.md": save("Use tabs.\n日本語\n")})
		skills, faults := l.Skills()
		if len(skills) != 1 || skills[0].Name != "release" || skills[0].Description != "Cut a release: тег и всё" || skills[0].Body != "# Steps\nTag it." {
			t.Errorf("%s: the skills are %q, with %v", how, skills, faults)
		}
		if got := bodies(l.Instructions()); got != "Use tabs.\n日本語;[]" {
			t.Errorf("%s: the instructions are %q", how, got)
		}
		if p := l.Prompts(); len(p) != 1 || p[0].Name != "code-review" || p[0].Description != "Review" || p[0].Expand("a.go") != "Check a.go\nwell" {
			t.Errorf("%s: the prompts are %q", how, p)
		}
	}
}

func TestFrontMatterAsPeopleWriteIt(t *testing.T) {
	for frontMatter, want := range map[string]string{
		"description: Use when: testing":                                  "Use when: testing",
		"description: Fix #12 in C# # a comment":                          "Fix #12 in C#",
		"description: [Beta] *All* of `it`\n  and: more\n\n  still\nx: y": "[Beta] *All* of `it` and: more still",
		"argument-hint: [file] [how]\nDescription:it":                     "it",
		"metadata:\n  description: no\ndescription:\n  \"a\\tb: c\"":      "a b: c",
		"  description: |-\n    one # two\n  license: MIT":                "one # two",
		"# a comment\n'description': 'It''s'":                             "It's",
	} {
		skills, faults := newLibrary(t, files{"skills/s/SKILL.md": "---\n" + frontMatter + "\n---\nGo."}, nil).Skills()
		if len(skills) != 1 || skills[0].Description != want || skills[0].Name != "s" {
			t.Errorf("%q gives %q and %v, want %q", frontMatter, skills, faults, want)
		}
	}
}

func TestABrokenSkillIsNamedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"\n---\nname: a\ndescription: 'It's open\n---\nGo.": ":4: the description begins with a quote",
		"\n---\ndescription: a\nGo.":                        ":2: the front matter that begins here has no closing",
		"Go.":                                               ":1: a skill needs front matter with a description",
		"---\ndescription: caf\xe9\n---\nGo.":               ":2: this is not UTF-8",
	} {
		l := newLibrary(t, nil, files{".belay/skills/bad/SKILL.md": content, ".agents/skills/good/SKILL.md": skill})
		if got := bodies(l.Skills()); !strings.HasPrefix(got, "# Steps") || !strings.Contains(got, "bad/SKILL.md"+want) {
			t.Errorf("%q gives %q, want %s", content, got, want)
		}
	}
}

func TestInstructionsGoFromTheTopDown(t *testing.T) {
	l := newLibrary(t, files{"AGENTS.md": "user"}, files{"AGENTS.md": "top", "a/AGENTS.md": "a", "a/b/c/AGENTS.md": "c", "z/AGENTS.md": "z"})
	root := l.Workspace.Root()
	if got := bodies(l.Instructions()) + bodies(l.InstructionsFor([]string{root + "/a/b/c/f.go", root + "/a/g.go", l.Config + "/f"}, []string{root})); got != "user;top;[]a;c;[]" {
		t.Errorf("got %q", got)
	}
}

func TestAProjectsGuidesCannotReachOutsideIt(t *testing.T) {
	l := newLibrary(t, nil, files{".belay/skills/a/SKILL.md": skill, ".belay/skills/a/notes/more.md": "more", "other": "other"})
	outside := testkit.Dir(t, files{"canary": "CANARY", "SKILL.md": "---\ndescription: CANARY\n---\nCANARY"})
	for link, target := range map[string]string{"AGENTS.md": outside + "/canary", ".belay/skills/b": outside, ".belay/skills/a/link": outside + "/canary"} {
		if err := os.Symlink(target, filepath.Join(l.Workspace.Root(), link)); err != nil {
			t.Fatal(err)
		}
	}
	skills, faults := l.Skills()
	for _, got := range []string{bodies(l.Instructions()), bodies(skills, faults)} {
		if strings.Contains(got, "CANARY") || !strings.Contains(got, "outside the project") {
			t.Errorf("got %q", got)
		}
	}
	for name, want := range map[string]string{"notes/more.md": "more", "link": "", "../../../other": "", outside + "/canary": "", "missing": ""} {
		if got, err := l.Companion(skills[0], name); got != want || (err == nil) != (want != "") {
			t.Errorf("%s reads as %q, %v", name, got, err)
		}
	}
}
