package snapshot

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"belay/internal/workspace"
)

// A Hunk is a run of changed lines, or the whole of a change that has no lines:
// a creation, a deletion, a mode, a link or a binary file.
type Hunk struct {
	ID string `json:"id"`
	// Line, from zero, and Lines say where New stands in the file as it is now.
	Line  int    `json:"line"`
	Lines int    `json:"lines"`
	Old   string `json:"oldText"`
	New   string `json:"newText"`
	Kept  bool   `json:"kept"`
}

// A FileReview is one file's changes, for the user to keep or take back.
type FileReview struct {
	Path string `json:"path"`
	// Status is "created", "deleted" or "modified".
	Status string `json:"status"`
	Hunks  []Hunk `json:"hunks"`
}

// hunkEdits returns a change's edits by their ids, which stay the same when others
// are taken back.
func hunkEdits(d workspace.Delta) (ids []string, edits []workspace.Edit) {
	edits = []workspace.Edit{{End: len(d.Before.Text), New: d.After.Text}}
	if d.EditsText() && d.Before.Text != d.After.Text {
		edits = workspace.LineEdits(d.Before.Text, d.After.Text)
	}
	base := sha256.Sum256([]byte(d.After.Path + "\x00" + d.Before.Text))
	for _, e := range edits {
		sum := sha256.Sum256(fmt.Append(base[:], e.Start, e.End, e.New))
		ids = append(ids, fmt.Sprintf("%x", sum[:4]))
	}
	return ids, edits
}

// Review returns changes by file and hunk.
func Review(ws *workspace.Workspace, changes []Change, blobs Blobs) (files []FileReview, err error) {
	histories := byPath(changes)
	for _, path := range slices.Sorted(maps.Keys(histories)) {
		h := histories[path]
		file := FileReview{Path: path, Status: "modified"}
		switch before, after := h[0].Before, h[len(h)-1].After; {
		case !before.isFile() && !after.isFile():
			continue
		case !before.isFile():
			file.Status = "created"
		case !after.isFile():
			file.Status = "deleted"
		}
		now, _ := ws.Read(path) // If it cannot be read, its hunks are placed at line zero.
		for _, c := range h {
			d, err := c.load(blobs)
			if err != nil {
				return nil, ws.PathError(path, err)
			}
			file.Hunks = append(file.Hunks, review(d, now.Text)...)
		}
		files = append(files, file)
	}
	return files, nil
}

func review(d workspace.Delta, now string) (hunks []Hunk) {
	ids, edits := hunkEdits(d)
	if workspace.Binary(d.Before.Text) || workspace.Binary(d.After.Text) {
		return []Hunk{{ID: ids[0]}}
	}
	grown := 0
	for i, e := range edits {
		at := workspace.Span{Start: e.Start + grown, End: e.Start + grown + len(e.New)}.Follow(d.After.Text, now)
		grown += len(e.New) - (e.End - e.Start)
		hunk := Hunk{ID: ids[i], Line: strings.Count(now[:at.Start], "\n"), Old: d.Before.Text[e.Start:e.End], New: e.New}
		for range strings.Lines(now[at.Start:at.End]) {
			hunk.Lines++
		}
		hunks = append(hunks, hunk)
	}
	return hunks
}

// SplitHunk separates the hunk with an id, if changes have it, from the rest.
func SplitHunk(changes []Change, id string, blobs Blobs) (hunk, rest []Change, err error) {
	changes = Condense(changes)
	for i, c := range changes {
		if !c.Before.isFile() && !c.After.isFile() {
			continue
		}
		d, err := c.load(blobs)
		if err != nil {
			return nil, nil, err
		}
		ids, edits := hunkEdits(d)
		n := slices.Index(ids, id)
		switch {
		case n < 0:
			continue
		case len(edits) == 1:
			return []Change{c}, slices.Delete(changes, i, i+1), nil
		}
		without := d.After
		without.Text, err = udiff.Apply(d.Before.Text, slices.Delete(edits, n, n+1))
		if err != nil {
			return nil, nil, err
		}
		c.Before, err = storeFile(without, blobs)
		changes[i].After = c.Before
		return []Change{c}, changes, err
	}
	return nil, changes, nil
}
