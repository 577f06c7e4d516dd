package tui

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"belay/cmd/belay/terminal"
	"belay/internal/plain"
)

// A style is the parameter of an escape sequence. The colours are the terminal's own, so
// they suit a light theme as well as a dark one.
type style string

const (
	bold    style = "1"
	dim     style = "2"
	italic  style = "3"
	struck  style = "9"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	blue    style = "34"
	magenta style = "35"
	cyan    style = "36"
)

const reset = "\x1b[m"

// on returns text in a style, which goes on after any styled part of the text.
func (s style) on(text string) string {
	if s == "" || text == "" {
		return text
	}
	start := "\x1b[" + string(s) + "m"
	return start + strings.ReplaceAll(text, reset, reset+start) + reset
}

// safe makes anyone's text fit to draw. All text passes here or through [safeLine].
func safe(text string) string { return strings.ReplaceAll(plain.Prose(text), "\t", "    ") }

// safeLine is [safe] for text that has to fit on one row, and hides no character.
func safeLine(text string) string { return safe(plain.Line(text)) }

// rows returns anyone's text in a style, a row for each line.
func (s style) rows(text string) (rows []string) {
	for line := range strings.Lines(text) {
		rows = append(rows, s.on(safe(strings.TrimSuffix(line, "\n"))))
	}
	return rows
}

// wrapAfter wraps lines between words, with a mark before the first row and the others indented as far.
func wrapAfter(mark string, lines []string, width int) (rows []string) {
	indent := strings.Repeat(" ", ansi.StringWidth(mark))
	for _, line := range lines {
		for row := range strings.SplitSeq(lipgloss.Wrap(line, max(width-len(indent), 1), ""), "\n") {
			rows, mark = append(rows, mark+row), indent
		}
	}
	return rows
}

// fit cuts a row that is too wide.
func fit(row string, width int) string { return ansi.Truncate(row, width, "…") }

// firstRows returns at most n rows, of which the last says how many are left out.
func firstRows(rows []string, n int, hint string) []string {
	if len(rows) <= n {
		return rows
	}
	return append(rows[:n-1:n-1], dim.on(fmt.Sprintf("… %d more lines%s", len(rows)-n+1, hint)))
}

func last[T any](all []T, n int) []T { return all[max(len(all)-max(n, 0), 0):] }

// diffRows colours a unified diff.
func diffRows(diff string) (rows []string) {
	for s, line := range terminal.DiffLines(diff) {
		rows = append(rows, style(s).rows(line)...)
	}
	return rows
}

// keyHelp lists keys, each followed by what it does, in as many rows as they need.
func keyHelp(width int, pairs ...string) []string {
	rows := []string{""}
	for i := 0; i < len(pairs); i += 2 {
		item, end := bold.on(safe(pairs[i]))+" "+dim.on(safeLine(pairs[i+1])), len(rows)-1
		if rows[end] != "" && ansi.StringWidth(rows[end]+item)+2 > width {
			rows, end = append(rows, ""), end+1
		}
		rows[end] += "  " + item
	}
	return wrapAfter("", rows, width)
}
