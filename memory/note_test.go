package memory

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"belay/internal/secrets"
)

func newNotes(t *testing.T) Notes {
	return newStore(t).Notes(t.TempDir(), secrets.New([]byte("k"), []string{"MY_TOKEN=value-of-the-token"}, nil, nil))
}

func summary(n Notes) (all []string) {
	for _, note := range must(n.All()) {
		all = append(all, fmt.Sprint(note.Scope, ":", note.Content, ":", note.Pending))
	}
	return all
}

func TestNotesAreShortAndDistinct(t *testing.T) {
	n := newNotes(t)
	first := must(n.Add(Note{Scope: ScopeUser, Content: "Likes  tea.", Pending: true}))
	if again := must(n.Add(Note{Scope: ScopeUser, Content: "likes\nTEA"})); again.ID != first.ID {
		t.Errorf("a second note: %+v", again)
	}
	must(n.Add(Note{Scope: ScopeUser, Content: "Likes tea", Pending: true}))
	for content, want := range map[string]string{" ": "empty", strings.Repeat("é", 501): "500 characters", "it is value-of-the-token": "secret"} {
		if _, err := n.Add(Note{Scope: ScopeUser, Content: content}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := n.Change(first.ID, func(note *Note) { note.Content = "" }); err == nil {
		t.Error("a note was emptied")
	}
	if got := fmt.Sprint(summary(n)); got != "[user:Likes tea.:false]" {
		t.Errorf("notes = %s", got)
	}
}

func TestEditingAsMarkdown(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"clean":          func(s string) string { return s },
		"CRLF and a BOM": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": func(s string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
		},
		"other habits": strings.NewReplacer("# User", "##  USER: ", "\n- ", "\n  *\t").Replace,
	} {
		t.Run(name, func(t *testing.T) {
			n := newNotes(t)
			for _, content := range []string{"stays", "changes", "goes"} {
				must(n.Add(Note{Scope: ScopeUser, Content: content}))
			}
			before := Markdown(must(n.Kept()))
			must(n.Add(Note{Scope: ScopeProject, Content: "meanwhile", Pending: true}))

			after := strings.NewReplacer("changes", "已改变", "- goes", "-").Replace(before) + "- new, on\n  two lines\n"
			check(t, n.Edit(before, save(after)))
			if got, want := fmt.Sprint(summary(n)), "[user:stays:false user:已改变:false project:meanwhile:true project:new, on two lines:false]"; got != want {
				t.Errorf("notes = %s, want %s", got, want)
			}
		})
	}
}

func TestANewNoteThatIsCorrectedBeforeItShowsAnIDIsKeptOnce(t *testing.T) {
	n := newNotes(t)
	check(t, n.Edit("# User\n", "# User\n- Likes tae\n"))
	check(t, n.Edit("# User\n- Likes tae\n", "# User\n- Likes tea\n"))
	if got := fmt.Sprint(summary(n)); got != "[user:Likes tea:false]" {
		t.Errorf("notes = %s", got)
	}
}

func TestABadDocumentChangesNothing(t *testing.T) {
	n := newNotes(t)
	must(n.Add(Note{Scope: ScopeUser, Content: "stays"}))
	before := Markdown(must(n.Kept()))
	for after, want := range map[string]string{
		"- no heading": "line 1", "# User\n# Other": "line 2", "# User\n- fine\n- value-of-the-token": "line 3: a note may hold no secret",
	} {
		if err := n.Edit(before, after); err == nil || !strings.Contains(err.Error(), want) || fmt.Sprint(summary(n)) != "[user:stays:false]" {
			t.Errorf("%q: got %v and %s, want %q", after, err, summary(n), want)
		}
	}
}
