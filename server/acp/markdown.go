package acp

import (
	"fmt"
	"strings"
)

// A markdown makes a stream of text safe for a client to render: it leaves no
// image, no link that hides its target, and no HTML. Code stays as it is. So that
// no renderer can disagree about what is code, each fence is moved to the margin,
// and every other backtick is escaped unless it plainly makes a span.
type markdown struct {
	pending string // the part of the line that cannot be judged yet
	midLine bool
	// These are set within a block of code.
	fence  string
	indent int
}

// safeMarkdown makes a whole text safe.
func safeMarkdown(text string) string {
	var m markdown
	return m.write(text) + m.end()
}

// fenced returns text as a block of code, which it cannot end.
func fenced(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// write takes the next piece, and returns what can be shown: whole words of prose,
// and whole lines of code.
func (m *markdown) write(piece string) string {
	var out strings.Builder
	for part := range strings.Lines(piece) {
		m.pending += part
		if strings.HasSuffix(part, "\n") {
			out.WriteString(m.endLine())
		}
	}
	if start := strings.TrimLeft(m.pending, " \t"); m.midLine || m.fence == "" && start != "" && !strings.HasPrefix(start, "``") {
		words := m.pending[:strings.LastIndexByte(m.pending, ' ')+1]
		if safe, n := escape(words, false); strings.TrimSpace(safe) != "" {
			m.pending, m.midLine = m.pending[n:], true
			out.WriteString(safe)
		}
	}
	return out.String()
}

// end returns the rest, and closes a block that is still open.
func (m *markdown) end() string {
	rest := m.endLine()
	if m.fence != "" {
		rest += "\n" + m.fence
	}
	*m = markdown{}
	return rest
}

func (m *markdown) endLine() string {
	line, whole := m.pending, !m.midLine
	m.pending, m.midLine = "", false
	text := strings.TrimLeft(line, " \t")
	indent, ticks := len(line)-len(text), backticks(text)
	fenceLike := whole && strings.HasPrefix(text, "```") && !strings.Contains(text[len(ticks):], "`")
	switch {
	case m.fence == "" && fenceLike:
		m.fence, m.indent = ticks, indent
		return text
	case m.fence == "":
		safe, _ := escape(line, true)
		return safe
	case fenceLike && len(ticks) >= len(m.fence) && strings.TrimSpace(text) == ticks:
		m.fence = ""
		return ticks + text[len(strings.TrimSuffix(text, "\n")):]
	}
	return line[min(indent, m.indent):]
}

// escape makes words of one line safe, and returns how much of them it took. Unless
// they end the line, it stops before a word in which a span of code may begin.
func escape(text string, ended bool) (safe string, n int) {
	var out []byte
	word, wordOut := 0, 0 // where the current word begins, in text and in out
	address := false      // it may be one, and so swallow a backslash or a backtick
	literal := func(c byte) {
		if address {
			out = fmt.Appendf(out, "&#%d;", c)
		} else {
			out = append(out, '\\', c)
		}
	}
	for i, take := 0, 0; i < len(text); i += take {
		rest := text[i:]
		take = 1
		switch {
		case rest[0] == ' ':
			out = append(out, ' ')
			word, wordOut, address = i+1, len(out), false
		case rest[0] == '\\' && len(rest) > 1 && rest[1] != ' ' && !address:
			out, take = append(out, rest[:2]...), 2
		case rest[0] == '`':
			code := rest[:codeSpanLength(rest)]
			if code == "" && !ended {
				return string(out[:wordOut]), word
			}
			if code != "" && !address && !strings.Contains(code, "|") { // a table would cut it there
				out, take = append(out, code...), len(code)
				continue
			}
			take = len(backticks(rest))
			for range take {
				literal('`')
			}
		case strings.HasPrefix(rest, "~~~"), rest[0] == '<' && len(rest) > 1 && rest[1] != ' ':
			literal(rest[0])
		case strings.HasPrefix(rest, "]("), strings.HasPrefix(rest, "]:"):
			out, take = append(out, ']', '\\', rest[1]), 2
		default:
			out, address = append(out, rest[0]), address || strings.ContainsAny(rest[:1], ".:@")
		}
	}
	return string(out), len(text)
}

// backticks returns those with which a text begins.
func backticks(text string) string { return text[:len(text)-len(strings.TrimLeft(text, "`"))] }

// codeSpanLength returns the length of the span of code with which a text begins, or zero.
func codeSpanLength(text string) int {
	ticks := backticks(text)
	for i := len(ticks); i < len(text); i++ {
		if next := backticks(text[i:]); next == ticks {
			return i + len(ticks)
		} else if next != "" {
			i += len(next)
		}
	}
	return 0
}
