package memory

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Markdown writes notes as a document that [Notes.Edit] reads back.
func Markdown(notes []Note) string {
	var b strings.Builder
	for _, heading := range []string{"User", "Project"} {
		fmt.Fprintf(&b, "\n# %s\n\n", heading)
		for _, note := range notes {
			if strings.EqualFold(note.Scope, heading) {
				fmt.Fprintf(&b, "- %s <!-- %s -->\n", note.Content, note.ID)
			}
		}
	}
	return b.String()[1:]
}

var (
	bullet  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([-*+•]|\d+[.)])(\s|$)`) })
	idLabel = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s*<!--\s*([0-9a-f]{8})\s*-->`) })
)

// An item is a note in a document.
type item struct {
	Note
	line int
}

func parseMarkdown(text string) (items []item, err error) {
	text, _, err = transform.String(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	scope, inItem, n := "", false, 0
	for line := range strings.Lines(text) {
		n++
		line = strings.TrimSpace(line)
		switch {
		case line == "":
			inItem = false
		case line[0] == '#':
			scope, inItem = strings.ToLower(strings.Trim(line, "#: \t")), false
			if scope != ScopeUser && scope != ScopeProject {
				return nil, fmt.Errorf("line %d: the headings are User and Project", n)
			}
		case scope == "":
			return nil, fmt.Errorf("line %d: a note belongs under the heading User or Project", n)
		case inItem && !bullet().MatchString(line):
			items[len(items)-1].Content += " " + line
		default:
			items, inItem = append(items, item{Note{Scope: scope, Content: bullet().ReplaceAllString(line, "")}, n}), true
		}
	}
	for i, it := range items {
		if m := idLabel().FindStringSubmatch(it.Content); m != nil {
			items[i].ID = m[1]
		}
		items[i].Content = strings.TrimSpace(idLabel().ReplaceAllString(it.Content, ""))
	}
	return slices.DeleteFunc(items, func(it item) bool { return it.Content == "" }), nil
}

// Edit makes, all or nothing, the changes that turned one document into another.
// Notes that were written meanwhile, and so are in neither, stay.
func (n Notes) Edit(before, after string) error {
	old, err := parseMarkdown(before)
	if err != nil {
		return err
	}
	edited, err := parseMarkdown(after)
	if err != nil {
		return err
	}
	in := func(items []item, it item) bool {
		return slices.ContainsFunc(items, func(other item) bool { return other.Note == it.Note })
	}
	return n.store.update(func(tx txn) error {
		stored, err := n.read(tx)
		if err != nil {
			return err
		}
		removed := map[string]Note{}
		for _, it := range old {
			if in(edited, it) {
				continue
			}
			// An item has no id if it was typed before an earlier save of the same document.
			id := cmp.Or(it.ID, noteSaying(stored, it.Scope, it.Content).ID)
			if id != "" {
				removed[it.ID], _ = n.remove(tx, id) // it may have been deleted meanwhile
			}
		}
		for _, it := range edited {
			if in(old, it) {
				continue
			}
			note := removed[it.ID]
			delete(removed, it.ID)
			if note.ID == "" {
				note = Note{ID: newID(4), Created: time.Now().UTC()}
			}
			note.Scope, note.Content, note.Origin = it.Scope, it.Content, "user"
			if _, err := n.write(tx, note); err != nil {
				return fmt.Errorf("line %d: %w", it.line, err)
			}
		}
		return nil
	})
}
