package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A filePatch is what a patch does to one file.
type filePatch struct {
	verb, path string // the verb is Add, Update or Delete
	moveTo     string
	hunks      []hunk // for Add, one that holds the new file's lines
}

// A hunk replaces some lines.
type hunk struct {
	// anchors are lines above it, such as those of its class and its function.
	anchors []string
	lines   []string // each with its mark: a space, + or -
	atEnd   bool
	// number is the line where it begins in the old text, if it has the header of a unified diff.
	number *int
}

const patchExample = "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n-    return 1\n+    return 2\n*** End Patch"

// parsePatch reads the patch format that OpenAI's models are trained to write.
func parsePatch(text string) (files []filePatch, _ error) {
	all := strings.Split(strings.TrimSpace(toLF(text)), "\n")
	// The model may have wrapped it in a here-document or a fence.
	if i := slices.IndexFunc(all, func(line string) bool { return strings.TrimSpace(line) == "*** Begin Patch" }); i >= 0 {
		all = all[i+1:]
	}
	ended := false
	for _, line := range all {
		verb, path, isHeader := strings.Cut(strings.TrimPrefix(line, "*** "), " File:")
		isHeader = isHeader && strings.HasPrefix(line, "*** ") && slices.Contains([]string{"Add", "Update", "Delete"}, verb)
		switch {
		case isHeader: // a second patch may follow the first
			files, ended = append(files, filePatch{verb: verb, path: strings.TrimSpace(path)}), false
		case strings.TrimRight(line, " ") == "*** End Patch" && files != nil:
			ended = true
		case ended && !strings.HasPrefix(line, "@@"), line == "" && files == nil:
		case ended || files == nil || !files[len(files)-1].add(line):
			return nil, fmt.Errorf("the patch cannot have the line %q there. A right one is:\n%s", shorten(line, 200), patchExample)
		}
	}
	if !ended {
		return nil, errors.New("the patch must end with *** End Patch. A right one is:\n" + patchExample)
	}
	return files, nil
}

// add takes the next line of a file's patch, and reports whether it can stand there.
func (f *filePatch) add(line string) bool {
	if f.verb == "Delete" {
		return line == ""
	}
	if target, ok := strings.CutPrefix(line, "*** Move to:"); ok {
		f.moveTo = strings.TrimSpace(target)
		return f.verb == "Update"
	}
	anchor, begins := strings.CutPrefix(line, "@@")
	if f.hunks == nil || begins && f.hunks[len(f.hunks)-1].lines != nil {
		f.hunks = append(f.hunks, hunk{})
	}
	h := &f.hunks[len(f.hunks)-1]
	switch {
	case line == "": // models leave the mark off an empty line
		h.lines = append(h.lines, "")
	case line[0] == '+':
		h.lines = append(h.lines, line)
	case f.verb == "Add":
		return false
	case begins:
		var number int
		if _, err := fmt.Sscanf(anchor, " -%d", &number); err == nil {
			h.number = &number
		} else if anchor = strings.TrimSpace(anchor); anchor != "" {
			h.anchors = append(h.anchors, anchor)
		}
	case strings.TrimSpace(line) == "*** End of File":
		h.atEnd = true
	case line[0] == ' ', line[0] == '-':
		h.lines = append(h.lines, line)
	default:
		return false
	}
	return true
}

// side returns a hunk's lines, but for those with a mark.
func (h hunk) side(without byte) (lines []string) {
	for _, line := range h.marked() {
		if line[0] != without {
			lines = append(lines, line[1:])
		}
	}
	return lines
}

// marked returns a hunk's lines, each with a mark. Empty ones at its end only set
// it apart from the next.
func (h hunk) marked() []string {
	lines := slices.Clone(h.lines)
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	for i, line := range lines {
		if line == "" {
			lines[i] = " "
		}
	}
	return lines
}
