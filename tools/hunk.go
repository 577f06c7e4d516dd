package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// applyHunks returns text with hunks made in it. Each applies at the first place
// after the one before, and lines that it does not change keep every byte.
func applyHunks(text string, hunks []hunk) (string, error) {
	ending := endingAt(text, 0)
	unended := text != "" && !strings.HasSuffix(text, "\n")
	if unended {
		text += ending
	}
	lines := slices.Collect(strings.Lines(text))
	from, was := 0, len(lines)
	for i, h := range hunks {
		at, err := h.find(lines, from)
		switch {
		case h.number != nil:
			at, err = h.findNear(lines, *h.number+len(lines)-was)
		case i > 0 && h.anchors != nil && slices.Equal(h.anchors, hunks[i-1].anchors):
			at, err = h.findAgain(lines, from)
		}
		if err != nil && from > 0 && !errors.Is(err, errTwoPlaces) { // the hunks may be out of order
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
	text = strings.Join(lines, "")
	if unended {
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

var errTwoPlaces = errors.New("it fits in two places: give it an @@ line or more context that tells them apart")

// findAgain finds a hunk with the anchors of the one before, which ended at an index.
// It may lie under the very same lines, or under the next that read the same.
func (h hunk) findAgain(lines []string, from int) (int, error) {
	next, nextErr := h.find(lines, from)
	h.anchors = nil
	if h.side('+') == nil {
		return next, nextErr
	}
	same, err := h.find(lines, from)
	if err == nil && nextErr == nil && same != next {
		return 0, errTwoPlaces
	}
	return same, err
}

// findNear finds the place for a hunk that is nearest to a line's number.
func (h hunk) findNear(lines []string, number int) (int, error) {
	if h.side('+') == nil { // the number is that of the line above
		return min(max(number, 0), len(lines)), nil
	}
	distance := func(at int) int { return max(at+1-number, number-at-1) }
	h.atEnd = false
	best, err := h.find(lines, 0)
	for err == nil {
		next, noMore := h.find(lines, best+1)
		if noMore != nil || distance(next) >= distance(best) {
			break
		}
		best = next
	}
	return best, err
}
