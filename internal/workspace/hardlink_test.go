//go:build unix

package workspace

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"belay/internal/testkit"
)

func TestAWriteKeepsAHardLinkOnlyWithinTheProject(t *testing.T) {
	for name, c := range map[string]struct {
		others []string
		want   string
	}{
		"in an ignored folder":  {[]string{"project/node_modules/a/f", "project/g"}, "new\n"},
		"in another top folder": {[]string{"second/f"}, "new\n"},
		"outside":               {[]string{"store/f"}, "old\n"},
		"inside and outside":    {[]string{"project/nested/f", "store/f"}, "old\n"},
		"protected":             {[]string{"project/AGENTS.md"}, "old\n"},
		"a hook":                {[]string{"project/.git/hooks/pre-commit"}, "old\n"},
	} {
		t.Run(name, func(t *testing.T) {
			base := testkit.Dir(t, map[string]string{"project/f": "old\n", "project/.gitignore": "node_modules", "project/nested/a": "", "second/a": ""})
			for _, other := range c.others {
				check(t, os.MkdirAll(filepath.Dir(base+"/"+other), 0o755))
				check(t, os.Link(base+"/project/f", base+"/"+other))
			}
			rewrite(t, New([]string{base + "/project", base + "/project/nested", base + "/second"}, nil), "new\n")
			for _, other := range c.others {
				if got := testkit.Read(t, base, other); got != c.want {
					t.Errorf("%s is %q", other, got)
				}
			}
		})
	}
}

// rewrite gives the file f a new text.
func rewrite(t *testing.T, w *Workspace, text string) {
	t.Helper()
	f, err := w.Read(w.Root() + "/f")
	check(t, err)
	_, _, err = w.Edit(t.Context(), []Delta{{f, f.WithText(text)}}, noJournal)
	check(t, err)
	if got := testkit.Read(t, f.Path); got != text {
		t.Errorf("f is %q", got)
	}
}

func TestAHardLinkThatLeavesTheProjectIsNoLongerWritten(t *testing.T) {
	base := testkit.Dir(t, map[string]string{"project/f": "old\n", "project/d/a": ""})
	check(t, os.Link(base+"/project/f", base+"/project/d/f"))
	w := New([]string{base + "/project"}, nil)
	rewrite(t, w, "first\n")
	check(t, os.Rename(base+"/project/d", base+"/d"))
	rewrite(t, w, "second\n")
	if got := testkit.Read(t, base, "d/f"); got != "first\n" {
		t.Errorf("the file outside is %q", got)
	}
}

// An inPlaceEditor has one file open, and saves each edit in place.
type inPlaceEditor struct{ path, text string }

func (e *inPlaceEditor) Documents() []string { return []string{e.path} }

func (e *inPlaceEditor) Buffer(path string) (Buffer, bool) {
	return Buffer{Text: e.text}, path == e.path
}

func (e *inPlaceEditor) Apply(context.Context, string, Buffer, []Edit) (string, error) {
	e.text = "new\n"
	return e.text, os.WriteFile(e.path, []byte(e.text), 0o644)
}

func TestAnEditorDoesNotSaveThroughAHardLink(t *testing.T) {
	base := testkit.Dir(t, map[string]string{"project/f": "old\n"})
	check(t, os.Link(base+"/project/f", base+"/canary"))
	rewrite(t, New([]string{base + "/project"}, &inPlaceEditor{base + "/project/f", "old\n"}), "new\n")
	if got := testkit.Read(t, base, "canary"); got != "old\n" {
		t.Errorf("the file outside is %q", got)
	}
}
