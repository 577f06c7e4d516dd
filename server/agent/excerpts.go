package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"belay/internal/workspace"
)

// addExcerpts adds the excerpts that a message asks for by name. The message goes without any
// that cannot be had, and the user is told.
func (t *turn) addExcerpts(ctx context.Context, in *Input) {
	for _, fault := range in.Faults {
		t.user.Notify("Sent as plain text: %v.", fault)
	}
	in.Excerpts = slices.Clone(in.Excerpts)
	if in.GitDiff {
		diff, _, err := t.env.Workspace.GitDiff(ctx, "", isNoDotenv)
		if err != nil {
			t.user.Notify("The git diff is not attached: %v.", err)
		} else {
			in.Excerpts = append(in.Excerpts, Excerpt{Label: "git diff", Text: cmp.Or(diff, "[Nothing is uncommitted.]")})
		}
	}
	for _, id := range in.Hunks {
		if excerpt, ok := t.hunkExcerpt(id); ok {
			in.Excerpts = append(in.Excerpts, excerpt)
		} else {
			t.user.Notify("The change that you commented on no longer awaits review, so the comment goes without it.")
		}
	}
}

func (t *turn) hunkExcerpt(id string) (Excerpt, bool) {
	turns, _, _ := t.session.history.Pending() // What cannot be read is not found.
	for _, turn := range turns {
		for _, f := range turn.Files {
			for _, h := range f.Hunks {
				if h.ID == id {
					name, old, now := t.env.Workspace.Name(f.Path), t.env.Show(f.Path, h.Old), t.env.Show(f.Path, h.New)
					_, lines, _ := strings.Cut(workspace.Diff(name, &old, &now), " @@\n") // Its header would count from the hunk's start.
					return Excerpt{Label: fmt.Sprintf("your change that the user comments on: %s %s, at line %d", f.Status, name, h.Line+1), Text: lines}, true
				}
			}
		}
	}
	return Excerpt{}, false
}
