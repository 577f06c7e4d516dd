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
}

const patchExample = "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n-    return 1\n+    return 2\n*** End Patch"

// parsePatch reads the patch format that OpenAI's models are trained to write.
func parsePatch(text string) (files []filePatch, _ error) {
	all := strings.Split(strings.TrimSpace(toLF(text)), "\n")
	// The model may have wrapped it in a here-document or a fence.
	if i := slices.IndexFunc(all, func(line string) bool { return strings.TrimSpace(line) == "*** Begin Patch" }); i >= 0 {
		all = all[i+1:]
	}
	for _, line := range all {
		verb, path, isHeader := strings.Cut(strings.TrimPrefix(line, "*** "), " File:")
		isHeader = isHeader && strings.HasPrefix(line, "*** ") && slices.Contains([]string{"Add", "Update", "Delete"}, verb)
		switch {
		case isHeader:
			files = append(files, filePatch{verb: verb, path: strings.TrimSpace(path)})
		case strings.TrimRight(line, " ") == "*** End Patch" && files != nil:
			return files, nil
		case line == "" && files == nil:
		case files == nil || !files[len(files)-1].add(line):
			return nil, fmt.Errorf("the patch cannot have the line %q there. A right one is:\n%s", shorten(line, 200), patchExample)
		}
	}
	return nil, errors.New("the patch must end with *** End Patch. A right one is:\n" + patchExample)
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
		if strings.HasPrefix(anchor, " -") { // it has the line numbers of a unified diff
			_, anchor, _ = strings.Cut(anchor, "@@")
		}
		if anchor = strings.TrimSpace(anchor); anchor != "" {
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

// applyHunks returns text with hunks made in it. Each applies at the first place
// after the one before, and lines that it does not change keep every byte.
func applyHunks(text string, hunks []hunk) (string, error) {
	ending := endingAt(text, 0)
	unended := text != "" && !strings.HasSuffix(text, "\n")
	if unended {
		text += ending
	}
	lines := slices.Collect(strings.Lines(text))
	from := 0
	for i, h := range hunks {
		at, err := h.find(lines, from)
		if err != nil && from > 0 { // the hunks may be out of order
			at, err = h.find(lines, 0)
		}
		if err != nil {
			return "", fmt.Errorf("hunk %d: %w", i+1, err)
		}
		var next []string
		end := at
		for _, line := range h.marked() {
			switch line[0] {
			case '+':
				next = append(next, line[1:]+ending)
			case ' ':
				next, end = append(next, lines[end]), end+1
			default:
				end++
			}
		}
		lines, from = slices.Replace(lines, at, end, next...), at+len(next)
	}
	if text = strings.Join(lines, ""); unended {
		text = strings.TrimSuffix(text, ending)
	}
	return text, nil
}

// find returns the index of the line where a hunk applies, from an index on.
func (h hunk) find(lines []string, from int) (int, error) {
	old := h.side('+')
	anchored := false
	for _, anchor := range h.anchors {
		i := slices.IndexFunc(lines[from:], func(line string) bool { return strings.TrimSpace(line) == anchor })
		if i < 0 {
			i = slices.IndexFunc(lines[from:], func(line string) bool { return strings.Contains(line, anchor) })
		}
		if i < 0 {
			return 0, fmt.Errorf("there is no line %q", anchor)
		}
		from, anchored = from+i, true
	}
	switch {
	case old == nil && anchored && !h.atEnd:
		return from + 1, nil
	case old == nil:
		return len(lines), nil
	case h.atEnd:
		from = max(from, len(lines)-len(old))
	}
	// White space at the ends of lines is passed over only if nothing matches exactly.
	for _, ignored := range []string{"\r\n", " \t\r\n"} {
		same := func(a, b string) bool { return strings.TrimRight(a, ignored) == strings.TrimRight(b, ignored) }
		for at := from; at+len(old) <= len(lines); at++ {
			if slices.EqualFunc(lines[at:at+len(old)], old, same) {
				return at, nil
			}
		}
	}
	return 0, fmt.Errorf("its lines were not found. %s", explainMismatch(toLF(strings.Join(lines, "")), strings.Join(old, "\n")))
}
