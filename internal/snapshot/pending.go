package snapshot

import (
	"maps"
	"slices"
	"strings"

	"belay/internal/workspace"
)

// A Turn is what one turn changed, and the ids of the hunks that the user has kept.
type Turn struct {
	Changes []Change
	Kept    []string
}

// Pending returns the changes that await review, for each of some turns, as the files now
// stand. It leaves out what the user has kept, or has undone by hand. Hunks that changed the
// same lines become one, in the latest of their turns, and so do the two sides of a rename.
func Pending(ws *workspace.Workspace, turns []Turn, blobs Blobs) ([][]FileReview, error) {
	parts := map[string][]part{}
	for i, turn := range turns {
		for path, history := range byPath(turn.Changes) {
			for _, c := range history {
				more, err := partsOf(c, i, turn.Kept, blobs)
				if err != nil {
					return nil, ws.PathError(path, err)
				}
				parts[path] = append(parts[path], more...)
			}
		}
	}
	stacks, diffs := map[string][]*stack{}, diffCache{}
	for path, all := range parts {
		if len(all) > 0 {
			now, _ := ws.Read(path) // If it cannot be read, it counts as gone.
			stacks[path] = diffs.stacksOf(all, now)
		}
	}
	for i, turn := range turns {
		for from, to := range Renames(turn.Changes, blobs) {
			stacks[from] = joinRename(stacks[from], stacks[to], i)
		}
	}

	reviews := make([][]FileReview, len(turns))
	for _, path := range slices.Sorted(maps.Keys(stacks)) {
		for _, s := range stacks[path] {
			files := &reviews[s.turn()]
			if n := len(*files); n == 0 || (*files)[n-1].Path != path {
				*files = append(*files, FileReview{Path: path, Status: s.status(), From: s.from})
			}
			file := &(*files)[len(*files)-1]
			file.Hunks = append(file.Hunks, s.hunk(diffs))
			slices.SortStableFunc(file.Hunks, func(a, b Hunk) int { return a.Line - b.Line })
		}
	}
	return reviews, nil
}

// A part is one hunk of one change.
type part struct {
	id    string
	turn  int
	delta *workspace.Delta
	// These say where it lies in the delta's two texts.
	before, after workspace.Span
}

// partsOf returns the hunks of a change that are not kept.
func partsOf(c Change, turn int, kept []string, blobs Blobs) (parts []part, err error) {
	if !c.Before.isFile() && !c.After.isFile() {
		return nil, nil
	}
	d, err := c.load(blobs)
	ids, edits := hunkEdits(d)
	grown := 0
	for i, e := range edits {
		if after := (workspace.Span{Start: e.Start + grown, End: e.Start + grown + len(e.New)}); !slices.Contains(kept, ids[i]) {
			parts = append(parts, part{ids[i], turn, &d, workspace.Span{Start: e.Start, End: e.End}, after})
		}
		grown += len(e.New) - (e.End - e.Start)
	}
	return parts, err
}

// hasLines reports whether p is a run of lines, and not the whole of its file.
func (p part) hasLines() bool { return p.delta.EditsText() && !p.isMode() }

func (p part) isMode() bool { return p.delta.EditsText() && p.delta.Before.Text == p.delta.After.Text }

// inverse returns the delta that takes back p alone.
func (p part) inverse() workspace.Delta {
	d := workspace.Delta{Before: p.delta.After, After: p.delta.Before}
	if text := d.Before.Text; p.hasLines() {
		d.After.Text = text[:p.after.Start] + d.After.Text[p.before.Start:p.before.End] + text[p.after.End:]
	}
	return d
}

// A diffCache keeps the edits between two texts, which each hunk of a file needs.
type diffCache map[diffKey][]workspace.Edit

type diffKey struct {
	before, after string
	byLine        bool
}

func (c diffCache) edits(before, after string, byLine bool) []workspace.Edit {
	key := diffKey{before, after, byLine}
	edits, ok := c[key]
	if !ok && byLine {
		edits = workspace.LineEdits(before, after)
	} else if !ok {
		edits = workspace.Edits(before, after)
	}
	c[key] = edits
	return edits
}

// follow returns where the new text of p lies in a later version of its file.
func (c diffCache) follow(p part, later string) workspace.Span {
	return p.after.Through(c.edits(p.delta.After.Text, later, false))
}

// overlap reports whether a later part changed what an earlier one wrote.
func (c diffCache) overlap(earlier, later part) bool {
	if earlier.delta == later.delta || earlier.isMode() || later.isMode() {
		return false
	}
	if !earlier.hasLines() || !later.hasLines() {
		return true
	}
	a, b := c.follow(earlier, later.delta.Before.Text), later.before
	return a.Start < b.End && b.Start < a.End || a == b
}

// isUndone reports whether a file is again as it was before p, where p changed it.
func (c diffCache) isUndone(p part, now workspace.File) bool {
	before, after := p.delta.Before, p.delta.After
	switch {
	case p.isMode():
		return now.Mode == before.Mode && before.Mode != after.Mode
	case !p.hasLines() || !now.IsText():
		return now.Exists == before.Exists && now.Text == before.Text
	}
	touches := func(text string, s workspace.Span) bool {
		return slices.ContainsFunc(c.edits(text, now.Text, true), func(e workspace.Edit) bool {
			onEdge := (s.Start == s.End || e.Start == e.End) && e.Start <= s.End && s.Start <= e.End
			return e.Start < s.End && s.Start < e.End || onEdge
		})
	}
	if !touches(after.Text, p.after) {
		return false
	}
	if removed := before.Text[p.before.Start:p.before.End]; p.after.Start == p.after.End {
		return slices.ContainsFunc(c.edits(after.Text, now.Text, true), func(e workspace.Edit) bool {
			return e.Start <= p.after.Start && p.after.End <= e.End && strings.Contains("\n"+e.New, "\n"+removed)
		})
	}
	reverted, merges := p.inverse().Onto(now)
	if merges && reverted.Text == now.Text {
		return true
	}
	stillInserted := p.before.Start == p.before.End && slices.ContainsFunc(c.edits(before.Text, now.Text, true), func(e workspace.Edit) bool {
		return couldInsertAt(e, before.Text, p.before.Start)
	})
	return !stillInserted && !touches(before.Text, p.before)
}

// couldInsertAt reports whether e is an insertion that a diff might as well have placed at an
// offset of text, as with a paragraph whose blank line can come before it or after it.
func couldInsertAt(e workspace.Edit, text string, offset int) bool {
	between := text[min(e.Start, offset):max(e.Start, offset)]
	switch {
	case e.Start != e.End:
		return false
	case e.Start < offset:
		return strings.HasPrefix(e.New+between, between)
	}
	return strings.HasSuffix(between+e.New, between)
}

// A stack is the parts that changed the same lines, the oldest first.
type stack struct {
	parts []part
	// now is the file as it stands, and without the same with the parts taken out.
	now, without workspace.File
	from         string // the file's old path, if it was renamed
}

// stacksOf groups the parts of a file, and returns the groups that are still in effect.
func (c diffCache) stacksOf(parts []part, now workspace.File) (stacks []*stack) {
	for _, p := range parts {
		joined := &stack{now: now}
		stacks = slices.DeleteFunc(stacks, func(s *stack) bool {
			under := slices.ContainsFunc(s.parts, func(earlier part) bool { return c.overlap(earlier, p) })
			if under {
				joined.parts = append(joined.parts, s.parts...)
			}
			return under
		})
		slices.SortStableFunc(joined.parts, func(a, b part) int { return a.turn - b.turn })
		joined.parts = append(joined.parts, p)
		stacks = append(stacks, joined)
	}
	return slices.DeleteFunc(stacks, func(s *stack) bool {
		for len(s.parts) > 0 && c.isUndone(s.top(), now) {
			s.parts = s.parts[:len(s.parts)-1]
		}
		if len(s.parts) == 0 || !now.Exists && s.top().delta.After.Exists {
			return true
		}
		if s.without = now; len(s.parts) == 1 && s.top().hasLines() {
			return false
		}
		for _, p := range slices.Backward(s.parts) {
			s.without, _, _ = p.inverse().Force(s.without)
		}
		return len(s.parts) > 1 && s.without.Same(now)
	})
}

// joinRename moves the deletion that a turn made among from into the creation among to.
// It returns the rest of from.
func joinRename(from, to []*stack, turn int) []*stack {
	inTurn := func(status string) func(*stack) bool {
		return func(s *stack) bool {
			return s.status() == status && slices.ContainsFunc(s.parts, func(p part) bool { return p.turn == turn && !p.delta.EditsText() })
		}
	}
	i, j := slices.IndexFunc(from, inTurn("deleted")), slices.IndexFunc(to, inTurn("created"))
	if i < 0 || j < 0 {
		return from
	}
	to[j].parts, to[j].without, to[j].from = slices.Concat(from[i].parts, to[j].parts), from[i].without, from[i].top().delta.Before.Path
	return slices.Delete(from, i, i+1)
}

func (s *stack) top() part { return s.parts[len(s.parts)-1] }

func (s *stack) turn() int { return s.top().turn }

func (s *stack) status() string {
	switch {
	case s.from != "":
		return "moved"
	case !s.now.Exists:
		return "deleted"
	case !s.without.Exists:
		return "created"
	}
	return "modified"
}

// hunk returns the stack as the user is shown it.
func (s *stack) hunk(diffs diffCache) Hunk {
	var ids []string
	for _, p := range s.parts {
		ids = append(ids, p.id)
	}
	h, now, old := Hunk{ID: strings.Join(ids, HunkJoiner)}, s.now.Text, s.without.Text
	var at workspace.Span
	if p := s.top(); len(s.parts) == 1 && p.hasLines() {
		at, h.Old = diffs.follow(p, now), p.delta.Before.Text[p.before.Start:p.before.End]
		at = wholeLines(now, at)
	} else if edits := diffs.edits(old, now, true); len(edits) > 0 && !workspace.Binary(old) && !workspace.Binary(now) {
		first, last := edits[0].Start, edits[len(edits)-1].End
		at, h.Old = workspace.Span{Start: first, End: len(now) - (len(old) - last)}, old[first:last]
	}
	h.Line, h.Lines, h.New = strings.Count(now[:at.Start], "\n"), countLines(now[at.Start:at.End]), now[at.Start:at.End]
	return h
}

// wholeLines widens a span that is not empty to the lines that it touches.
func wholeLines(text string, s workspace.Span) workspace.Span {
	if s.Start == s.End {
		return s
	}
	rest, _, ended := strings.Cut(text[s.End-1:], "\n")
	s = workspace.Span{Start: strings.LastIndex(text[:s.Start], "\n") + 1, End: s.End - 1 + len(rest)}
	if ended {
		s.End++
	}
	return s
}
