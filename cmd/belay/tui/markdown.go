package tui

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// markdown renders a reply line by line, as a row in the scrollback can never be drawn
// again. A whole parser would not help with that, and the usual ones build their tables in
// init, which every start of the language server would pay for.
type markdown struct {
	partial string      // the line that has not ended
	fence   string      // the mark that opened the code block, inside one
	code    highlighter // that block's
	table   [][]string  // the cells of a table that has not ended
}

type syntax struct{ fence, heading, item, rule, divider, inline *regexp.Regexp }

var patterns = sync.OnceValue(func() syntax {
	return syntax{
		fence:   regexp.MustCompile("^\\s*(```+|~~~+)\\s*([^`\\s]*)[^`]*$"),
		heading: regexp.MustCompile(`^#{1,6} +(.*)`),
		item:    regexp.MustCompile(`^( *)([-*+]|\d+[.)]|>) +(.*)`),
		rule:    regexp.MustCompile(`^ *(-{3,}|\*{3,}|_{3,}) *$`),
		divider: regexp.MustCompile(`^[ |:-]+$`),
		inline: regexp.MustCompile("``(.+?)``|`([^`]+)`" + `|\*\*(\*[^*]+\*|\S(?:.*?\S)??)\*\*|\B\*([^\s*](?:[^*]*[^\s*])?)\*\B` +
			`|\b_([^\s_](?:[^_]*[^\s_])?)_\b|\[([^\]]+)\]\((\w+:[^\s)]+)\)|~~(\S(?:.*?\S)??)~~|\\([*_~` + "`])"),
	}
})

// write takes the next piece of a reply, and returns the rows that it finishes.
func (md *markdown) write(piece string, width int) (rows []string) {
	for line := range strings.Lines(safe(piece)) {
		md.partial += line
		if whole, ended := strings.CutSuffix(md.partial, "\n"); ended {
			md.partial, rows = "", append(rows, md.line(whole, width)...)
		}
	}
	return rows
}

// unfinished returns the rows of all that write has not returned, as they stand.
func (md markdown) unfinished(width int) (rows []string) {
	if md.partial != "" {
		md.table = slices.Clip(md.table)
		rows = md.line(md.partial, width)
	}
	return append(rows, tableRows(md.table, width)...)
}

func (md *markdown) line(line string, width int) []string {
	trimmed := strings.TrimSpace(line)
	switch {
	case md.fence != "" && strings.HasPrefix(trimmed, md.fence) && strings.Trim(trimmed, md.fence[:1]) == "":
		md.fence = ""
		return []string{dim.on("──")}
	case md.fence != "":
		return []string{md.code.line(line)} // The terminal wraps it, so that it is copied as one line.
	case strings.HasPrefix(trimmed, "|"):
		if !patterns().divider.MatchString(trimmed) {
			md.table = append(md.table, cells(trimmed))
		}
		return nil
	}
	rows := tableRows(md.table, width)
	md.table = nil
	if m := patterns().fence.FindStringSubmatch(line); m != nil {
		md.fence, md.code = m[1], highlighter{language: strings.ToLower(m[2])}
		return append(rows, dim.on(strings.TrimSpace("── "+m[2])))
	}
	return append(rows, prose(line, width)...)
}

func prose(line string, width int) []string {
	if patterns().rule.MatchString(line) {
		return []string{dim.on("───")}
	}
	if m := patterns().heading.FindStringSubmatch(line); m != nil {
		return wrapAfter("", []string{bold.on(inline(m[1]))}, width)
	}
	m := patterns().item.FindStringSubmatch(line)
	if m == nil {
		return wrapAfter("", []string{inline(line)}, width)
	}
	mark, text := m[2], m[3]
	switch {
	case mark == ">":
		mark = dim.on("│")
	case len(mark) > 1:
	case strings.HasPrefix(text, "[ ] "):
		mark, text = "○", text[4:]
	case strings.HasPrefix(text, "[x] "):
		mark, text = "✓", text[4:]
	default:
		mark = "•"
	}
	return wrapAfter(m[1]+mark+" ", []string{inline(text)}, width)
}

// inline renders code, emphasis, escapes and links. A link's address is always shown.
func inline(text string) string {
	var out strings.Builder
	for {
		at := patterns().inline.FindStringSubmatchIndex(text)
		if at == nil {
			return out.String() + text
		}
		group := func(n int) string { return text[max(at[2*n], 0):max(at[2*n+1], 0)] }
		out.WriteString(text[:at[0]] + cyan.on(group(1)+group(2)) + bold.on(inline(group(3))) + italic.on(group(4)+group(5)))
		out.WriteString(struck.on(group(8)) + group(9))
		if address := group(7); address != "" {
			out.WriteString(inline(group(6)) + " " + blue.on("("+address+")"))
		}
		text = text[at[1]:]
	}
}

func cells(line string) (all []string) {
	const escapedBar = "\x00" // No safe text has one.
	line = strings.ReplaceAll(line, `\|`, escapedBar)
	for cell := range strings.SplitSeq(strings.TrimSuffix(line[1:], "|"), "|") {
		all = append(all, inline(strings.ReplaceAll(strings.TrimSpace(cell), escapedBar, "|")))
	}
	return all
}

// tableRows aligns a table's columns, and wraps the widest until it fits.
func tableRows(table [][]string, width int) (rows []string) {
	const gap = 2
	var widths []int
	total := 0
	for _, cells := range table {
		for i, cell := range cells {
			if i == len(widths) {
				widths, total = append(widths, 0), total+gap
			}
			grown := max(widths[i], min(ansi.StringWidth(cell), width))
			widths[i], total = grown, total+grown-widths[i]
		}
	}
	for ; total-gap > width && slices.Max(widths) > 1; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	for n, cells := range table {
		top, left := len(rows), 0
		for i, cell := range cells {
			if n == 0 {
				cell = bold.on(cell)
			}
			for j, part := range wrapAfter("", []string{cell}, widths[i]) {
				if top+j == len(rows) {
					rows = append(rows, "")
				}
				rows[top+j] += strings.Repeat(" ", max(left-ansi.StringWidth(rows[top+j]), 0)) + part
			}
			left += widths[i] + gap
		}
	}
	return rows
}
