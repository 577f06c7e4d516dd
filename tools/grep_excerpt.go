package tools

import (
	"strconv"
	"strings"

	"belay/internal/plain"
)

const (
	// groupSeparator comes before each run of adjacent lines, if there is context.
	groupSeparator = "--"
	// Of a long line, grep shows maxExcerptWidth bytes, which start up to
	// excerptLead bytes before the match.
	maxExcerptWidth = 300
	excerptLead     = 100
)

// An excerpt gathers the matches in one file and the lines around them, in
// grep's format: path:line:text for a match, and path-line-text for context.
type excerpt struct {
	query
	name string

	unread    string // the text after the first linesRead lines
	linesRead int
	lastMatch int // the number of the latest line that matched, or 0
	lastShown int // the same for the latest line that was added

	lines []string
	size  int
}

// addMatch adds a matching line, after the context that is due before it.
func (x *excerpt) addMatch(number int, line []byte) {
	if x.context > 0 {
		x.addTrailingContext(number - 1)
		for x.linesRead < number-1-x.context {
			x.readLine()
		}
		x.addContext(number - 1)
		x.readLine()
	}
	x.lastMatch = number
	x.add(number, ":", x.window(line))
}

// finish returns all the lines, with the context after the last match.
func (x *excerpt) finish() []string {
	if x.context > 0 {
		x.addTrailingContext(x.lastMatch + x.context)
	}
	return x.lines
}

// addTrailingContext adds the context after the latest match, up to a line at most.
func (x *excerpt) addTrailingContext(limit int) {
	if x.lastMatch > 0 {
		x.addContext(min(x.lastMatch+x.context, limit))
	}
}

// addContext adds the unread lines up to and including the line last.
func (x *excerpt) addContext(last int) {
	for x.linesRead < last && x.unread != "" {
		line := x.readLine()
		x.add(x.linesRead, "-", shorten(line, maxExcerptWidth))
	}
}

func (x *excerpt) readLine() (line string) {
	line, x.unread, _ = strings.Cut(x.unread, "\n")
	x.linesRead++
	return strings.TrimRight(line, "\r")
}

func (x *excerpt) add(number int, mark, text string) {
	if x.context > 0 && (x.lastShown == 0 || number > x.lastShown+1) {
		x.lines = append(x.lines, groupSeparator)
	}
	line := x.name + mark + strconv.Itoa(number) + mark + text
	x.lines, x.size, x.lastShown = append(x.lines, line), x.size+len(line), number
}

// window returns a matching line, or of a long one the part around its first match.
func (x *excerpt) window(line []byte) string {
	if len(line) <= maxExcerptWidth {
		return string(line)
	}
	start := x.pattern.Locate(line, maxExcerptWidth-excerptLead) - excerptLead
	if start <= 0 {
		return shorten(string(line), maxExcerptWidth)
	}
	return "[line cut] …" + shorten(plain.Tail(string(line), len(line)-start), maxExcerptWidth)
}
