package snapshot

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"belay/internal/filetree"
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
	// From is the old path of a file that was moved.
	From string `json:"-"`
	// Status is "created", "deleted" or "modified". From [Pending] it may be "moved".
	Status string `json:"status"`
	Hunks  []Hunk `json:"hunks"`
}

// HunkJoiner joins the ids of hunks that are to be kept or taken back together.
const HunkJoiner = "+"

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
	grown, since := 0, workspace.Edits(d.After.Text, now)
	for i, e := range edits {
		at := workspace.Span{Start: e.Start + grown, End: e.Start + grown + len(e.New)}.Through(since)
		grown += len(e.New) - (e.End - e.Start)
		hunks = append(hunks, Hunk{
			ID: ids[i], Line: strings.Count(now[:at.Start], "\n"), Lines: countLines(now[at.Start:at.End]), Old: d.Before.Text[e.Start:e.End], New: e.New,
		})
	}
	return hunks
}

func countLines(text string) (n int) {
	for range strings.Lines(text) {
		n++
	}
	return n
}

// SplitHunks separates the hunks whose ids are wanted from the rest, which keep their ids.
// A change that is no hunk has the id "". A folder goes with the last of its files.
func SplitHunks(changes []Change, wanted func(id string) bool, blobs Blobs) (hunks, rest []Change, err error) {
	var folders []Change
	for _, c := range Condense(changes) {
		switch {
		case c.Before.isFile() || c.After.isFile():
			in, out, err := splitChange(c, wanted, blobs)
			if err != nil {
				return nil, nil, err
			}
			hunks, rest = append(hunks, in...), append(rest, out...)
		case c.From == "":
			folders = append(folders, c)
		case wanted(""):
			hunks = append(hunks, c)
		default:
			rest = append(rest, c)
		}
	}
	for _, folder := range slices.Backward(folders) {
		inside := func(c Change) bool { return filetree.Within(c.Path, folder.Path) }
		// A deleted folder must come back for any of its files.
		if needed := slices.ContainsFunc(hunks, inside); (needed || wanted("")) && !slices.ContainsFunc(rest, inside) || needed && !folder.After.exists() {
			hunks = slices.Insert(hunks, 0, folder)
		} else {
			rest = slices.Insert(rest, 0, folder)
		}
	}
	return hunks, rest, nil
}

// splitChange returns at most one change for the wanted hunks of c, and one for the others before it.
func splitChange(c Change, wanted func(id string) bool, blobs Blobs) (in, out []Change, err error) {
	d, err := c.load(blobs)
	if err != nil {
		return nil, nil, err
	}
	ids, edits := hunkEdits(d)
	var others []workspace.Edit
	for i, id := range ids {
		if !wanted(id) {
			others = append(others, edits[i])
		}
	}
	switch len(others) {
	case 0:
		return []Change{c}, nil, nil
	case len(edits):
		return nil, []Change{c}, nil
	}
	between, first := d.After, c
	if between.Text, err = udiff.Apply(d.Before.Text, others); err != nil {
		return nil, nil, err
	}
	first.After, err = storeFile(between, blobs)
	c.Before = first.After
	return []Change{c}, []Change{first}, err
}
