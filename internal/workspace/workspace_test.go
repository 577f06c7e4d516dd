package workspace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/testkit"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func noJournal([]Delta) (func(), error) { return func() {}, nil }

func TestResolve(t *testing.T) {
	top := testkit.Dir(t, map[string]string{"project/src/deep/f": "", "project-2/f": "", "second/f": ""})
	root := filepath.Join(top, "project")
	for link, target := range map[string]string{"in": "src/deep", "out": "../project-2", "dangling": top + "/nowhere/f", "loop": "loop"} {
		check(t, os.Symlink(target, filepath.Join(root, link)))
	}
	w := New([]string{root, filepath.Join(top, "second")}, nil)
	for name, want := range map[string]string{
		"": ".", "new/dirs/f": "new/dirs/f", root + "/src": "src", "in/f": "src/deep/f", "in/../x": "src/x", "../second/f": top + "/second/f",
		"..": "outside", "../project-2/f": "outside", "out/f": "outside", "dangling": "outside", "missing/../out/f": "outside", "~/x": "outside",
		"loop": "too many links",
	} {
		path, err := w.Resolve(name)
		if err == nil && w.Name(path) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("Resolve(%q) = %q, %v; want %s", name, path, err, want)
		}
	}
}

func TestALinkThatAppearsAfterTheCheckIsNotFollowed(t *testing.T) {
	root := testkit.Dir(t, map[string]string{"src/config": "canary", ".git/config": "canary"})
	w := New([]string{root}, nil)
	f, err := w.Read(filepath.Join(root, "src/config"))
	check(t, err)
	swap := func([]Delta) (func(), error) {
		return func() {}, errors.Join(os.RemoveAll(filepath.Join(root, "src")), os.Symlink(".git", filepath.Join(root, "src")))
	}
	if _, _, err := w.Edit(t.Context(), []Delta{{f, f.WithText("changed")}}, swap); err == nil || testkit.Read(t, root, ".git/config") != "canary" {
		t.Errorf("the write went through the link: %v", err)
	}
	if _, err := w.Open(f.Path); err == nil {
		t.Error("the read went through the link")
	}
}

func TestWriteKeepsModeLinksAndLaterChanges(t *testing.T) {
	root := testkit.Dir(t, map[string]string{"f": "a\nb\n"})
	path := filepath.Join(root, "f")
	check(t, errors.Join(os.Chmod(path, 0o750), os.Link(path, path+"-hard"), os.Symlink("f", path+"-soft")))
	w := New([]string{root}, nil)
	f, err := w.ReadSaved("f-soft")
	check(t, err)

	testkit.Write(t, path, "a\nb typed\n")
	_, _, err = w.Edit(t.Context(), []Delta{{f, f.WithText("A\nb\n")}}, noJournal)
	check(t, err)
	if _, _, err := w.Edit(t.Context(), []Delta{{f, f.WithText("a\nB\n")}}, noJournal); err == nil {
		t.Error("a line that the user had changed was written over")
	}
	for _, name := range []string{"f", "f-hard", "f-soft"} {
		if info, _ := os.Stat(filepath.Join(root, name)); testkit.Read(t, root, name) != "A\nb typed\n" || info.Mode() != 0o750 {
			t.Errorf("%s is %q, %v", name, testkit.Read(t, root, name), info.Mode())
		}
	}
}

func TestMerge(t *testing.T) {
	for _, c := range [][4]string{
		{"a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"},
		{"a\n-\nb\n", "A\n-\nb\n", "A\n-\nB\n", "A\n-\nB\n"},
		{"a\nb\n", "A\nb\n", "A\nB\n", "conflict"},
		{"a\nb\nc\n", "a\nc\n", "a\nb\nc\nd\n", "a\nc\nd\n"},
		{"a\n", "A\n", "a!\n", "conflict"},
		{"a\n", "a\nx\n", "a\ny\n", "conflict"},
		{"a\nb\n", "a\n", "a\nB\n", "conflict"},
		{"a\n", "A", "a\nb\n", "conflict"},
	} {
		for _, sides := range [][2]string{{c[1], c[2]}, {c[2], c[1]}} {
			got, ok := merge(c[0], sides[0], sides[1])
			if !ok {
				got = "conflict"
			}
			if got != c[3] {
				t.Errorf("merge(%q, %q, %q) = %q, want %q", c[0], sides[0], sides[1], got, c[3])
			}
		}
	}
}

func TestAPanicFailsOnlyTheSearch(t *testing.T) {
	files := map[string]string{}
	for i := range 200 {
		files[fmt.Sprint(i, "/f")] = ""
	}
	root := testkit.Dir(t, files)
	for name, s := range map[string]Search{
		"in the walk": {Wants: func(string) bool { panic("oops") }},
		"in a reader": {Wants: func(string) bool { return true }, FindInFile: func(string, []byte, error) []string { panic("oops") }},
	} {
		if err := New([]string{root}, nil).Search(t.Context(), root, s); err == nil || !strings.Contains(err.Error(), "oops") {
			t.Errorf("a panic %s gave %v", name, err)
		}
	}
}
