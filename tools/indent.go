package tools

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"belay/internal/workspace"
)

// indentedMatches finds the whole lines that differ from old only in their
// indentation, and indents the replacement as they are. All texts use LF.
func indentedMatches(text, old, with string) (matches []workspace.Edit) {
	if strings.TrimSpace(old) == "" {
		return nil
	}
	old, ended := strings.CutSuffix(old, "\n")
	wanted, lines := strings.Split(old, "\n"), strings.Split(text, "\n")
	sameCode := func(a, b string) bool { return unindented(a) == unindented(b) }

	start := 0
	for i := 0; i+len(wanted) <= len(lines); i, start = i+1, start+len(lines[i])+1 {
		found := lines[i : i+len(wanted)]
		if !slices.EqualFunc(found, wanted, sameCode) {
			continue
		}
		end, with := start+len(strings.Join(found, "\n")), with
		if ended && end < len(text) {
			end++
		} else if ended { // the file has no final newline, and gains none
			with = strings.TrimSuffix(with, "\n")
		}
		if m, ok := mapIndents(wanted, found); ok {
			matches = append(matches, workspace.Edit{Start: start, End: end, New: m.apply(with, text)})
		} else if m, ok := mapIndents(wanted[1:], found[1:]); ok && indentOf(wanted[0]) == "" {
			// The quotation began after the first line's indentation.
			first, rest, more := strings.Cut(with, "\n")
			if more {
				first += "\n" + m.apply(rest, text)
			}
			if with != "" {
				first = indentOf(found[0]) + first
			}
			matches = append(matches, workspace.Edit{Start: start, End: end, New: first})
		}
	}
	return matches
}

// lineForLineMatches finds old where the model has dropped its indentation or
// miscounted its blank lines. That is safe only for an edit that changes lines where
// they stand, as the file can then keep its own layout.
func lineForLineMatches(text, old, with string) (matches []workspace.Edit) {
	quoted, changed := codeLines(old), codeLines(with)
	if len(quoted) == 0 || len(quoted) != len(changed) || strings.Count(old, "\n") != strings.Count(with, "\n") {
		return nil
	}
	sameCode := func(a, b codeLine) bool { return unindented(a.text) == unindented(b.text) }
	flat, edited := true, false
	for i, line := range quoted {
		differs := !sameCode(line, changed[i])
		moved := differs && slices.ContainsFunc(quoted, func(other codeLine) bool { return sameCode(other, changed[i]) })
		if moved || indentOf(line.text) != indentOf(changed[i].text) {
			return nil
		}
		flat, edited = flat && indentOf(line.text) == "", edited || differs
	}

	lines := codeLines(text)
	for i := 0; edited && i+len(quoted) <= len(lines); i++ {
		found := lines[i : i+len(quoted)]
		if !slices.EqualFunc(found, quoted, sameCode) {
			continue
		}
		if _, nestedAlike := mapIndents(textsOf(quoted), textsOf(found)); !flat && !nestedAlike {
			continue
		}
		match := workspace.Edit{Start: found[0].start, End: found[0].start}
		for j, line := range found {
			match.New += text[match.End:line.start] + indentOf(line.text) + unindented(changed[j].text)
			match.End = line.start + len(line.text)
		}
		matches = append(matches, match)
	}
	return matches
}

// A codeLine is a line that is not blank, without its ending.
type codeLine struct {
	text  string
	start int
}

func codeLines(text string) (lines []codeLine) {
	start := 0
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, codeLine{strings.TrimSuffix(line, "\n"), start})
		}
		start += len(line)
	}
	return lines
}

func textsOf(lines []codeLine) (texts []string) {
	for _, line := range lines {
		texts = append(texts, line.text)
	}
	return texts
}

func unindented(line string) string { return strings.TrimLeft(line, " \t") }

func indentOf(line string) string { return line[:len(line)-len(unindented(line))] }

// An indentMap gives the file's indentation for each of the model's.
type indentMap map[string]string

// mapIndents pairs the indentation of equal lines. It fails if the two are not
// nested alike, as the meaning might then differ.
func mapIndents(wanted, found []string) (indentMap, bool) {
	m := indentMap{}
	for i, line := range wanted {
		if unindented(line) == "" {
			continue
		}
		from, to := indentOf(line), indentOf(found[i])
		for f, t := range m {
			if cmp.Compare(len(from), len(f)) != cmp.Compare(len(to), len(t)) {
				return nil, false
			}
		}
		m[from] = to
	}
	return m, len(m) > 0
}

// apply indents code for the file. A depth that the quotation did not show is
// scaled from those that it did.
func (m indentMap) apply(code, file string) string {
	known := slices.SortedFunc(maps.Keys(m), func(a, b string) int { return len(a) - len(b) })
	low, high := known[0], known[len(known)-1]
	unit := " "
	if strings.HasPrefix(m[high], "\t") || m[high] == "" && strings.Contains(file, "\n\t") {
		unit = "\t"
	}

	var b strings.Builder
	for line := range strings.Lines(code) {
		from := indentOf(line)
		to, ok := m[from]
		switch {
		case strings.TrimSpace(line) == "":
			to = from
		case !ok:
			depth := float64(len(m[low])) + float64(len(from)-len(low))*m.scale(low, high, from+high, unit)
			to = strings.Repeat(unit, max(0, int(math.Round(depth))))
		}
		b.WriteString(to + unindented(line))
	}
	return b.String()
}

// scale returns how many of the file's units stand for one character of the
// model's indentation, of which sample is some.
func (m indentMap) scale(low, high, sample, unit string) float64 {
	const tabWidth = 4
	switch {
	case len(high) > len(low):
		return float64(len(m[high])-len(m[low])) / float64(len(high)-len(low))
	case strings.HasPrefix(sample, unit):
		return 1
	case low != "" && m[low] != "":
		return float64(len(m[low])) / float64(len(low))
	case unit == "\t":
		return 1.0 / tabWidth
	}
	return tabWidth
}
