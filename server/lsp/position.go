package lsp

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"belay/internal/workspace"
)

// A mapper converts between byte offsets and LSP's positions.
type mapper struct {
	encoding protocol.PositionEncodingKind
	// vim is for Neovim, whose buffers are lists of lines. A carriage return in a
	// file that has line feeds is a character like any other there.
	vim bool
}

// whole returns a document as the editor's changes will take it to be. Neovim
// leaves out a final newline that the file lacks, but then counts on it, and
// would make an empty line of one that an edit added.
func (m mapper) whole(text string) string {
	ending := "\n"
	switch feeds := strings.Count(text, "\n"); {
	case !m.vim:
		return text
	case feeds > 0 && feeds == strings.Count(text, "\r\n"):
		ending = "\r\n"
	case feeds == 0 && strings.Contains(text, "\r"):
		ending = "\r"
	}
	return strings.TrimSuffix(text, ending) + ending
}

func knownEncoding(e protocol.PositionEncodingKind) bool {
	return e == protocol.PositionEncodingKindUTF8 || e == protocol.PositionEncodingKindUTF16 || e == protocol.PositionEncodingKindUTF32
}

// width returns how many units of the encoding a character of size bytes takes.
func (m mapper) width(r rune, size int) uint32 {
	switch m.encoding {
	case protocol.PositionEncodingKindUTF8:
		return uint32(size)
	case protocol.PositionEncodingKindUTF16:
		return uint32(utf16.RuneLen(r))
	}
	return 1
}

// A cursor moves forward through the lines of a text.
type cursor struct {
	mapper
	text string
	line uint32
	// The line runs from start to end, and the next one, if any, begins at next.
	start, end, next int
	feed             int // the first line feed from start on, or the text's end
}

func (m mapper) cursor(text string) *cursor {
	m.vim = m.vim && strings.Contains(text, "\n")
	c := &cursor{mapper: m, text: text, feed: -1}
	c.measure()
	return c
}

func (c *cursor) measure() {
	if c.feed < c.start {
		c.feed = c.start + strings.IndexByte(c.text[c.start:], '\n')
		if c.feed < c.start {
			c.feed = len(c.text)
		}
	}
	c.end, c.next = c.feed, c.feed+1
	if i := strings.IndexByte(c.text[c.start:c.end], '\r'); i >= 0 && !c.vim {
		c.end = c.start + i
		if !strings.HasPrefix(c.text[c.end:], "\r\n") {
			c.next = c.end + 1
		}
	}
}

func (c *cursor) advance() bool {
	if c.next > len(c.text) {
		return false
	}
	c.line, c.start = c.line+1, c.next
	c.measure()
	return true
}

// position returns the position of an offset that is not before the cursor's line.
func (c *cursor) position(offset int) protocol.Position {
	for offset >= c.next {
		c.advance()
	}
	p := protocol.Position{Line: c.line}
	for at := c.start; at < offset; {
		r, size := utf8.DecodeRuneInString(c.text[at:])
		p.Character, at = p.Character+c.width(r, size), at+size
	}
	return p
}

// offset returns the offset of a position that is not before the cursor's line.
// As LSP asks, a column past the end of its line means that end. Editors also
// name the end of a text as the start of one line more.
func (c *cursor) offset(p protocol.Position) (int, error) {
	for c.line < p.Line {
		if !c.advance() {
			if p.Line == c.line+1 {
				return len(c.text), nil
			}
			return 0, fmt.Errorf("line %d is past the document's last, which is %d", p.Line, c.line)
		}
	}
	at := c.start
	for units := uint32(0); at < c.end; {
		r, size := utf8.DecodeRuneInString(c.text[at:])
		units += c.width(r, size)
		if units > p.Character {
			break
		}
		at += size
	}
	return at, nil
}

func (m mapper) span(text string, r protocol.Range) (workspace.Span, error) {
	return m.cursor(text).span(r)
}

func (c *cursor) span(r protocol.Range) (s workspace.Span, err error) {
	if r.End.Line < r.Start.Line || r.End.Line == r.Start.Line && r.End.Character < r.Start.Character {
		return s, errors.New("the range ends before it starts")
	}
	if s.Start, err = c.offset(r.Start); err == nil {
		s.End, err = c.offset(r.End)
	}
	return s, err
}

// rangeOf returns the range between two offsets that are not before the cursor's line.
func (c *cursor) rangeOf(start, end int) protocol.Range {
	return protocol.Range{Start: c.position(start), End: c.position(end)}
}

func (m mapper) textEdits(text string, edits []workspace.Edit) []protocol.TextEdit {
	c := m.cursor(text)
	all := make([]protocol.TextEdit, len(edits))
	for i, e := range edits {
		all[i] = protocol.TextEdit{Range: c.rangeOf(e.Start, e.End), NewText: e.New}
	}
	return all
}
