// Package screen turns a program's output into the text that a terminal would
// show: without escape sequences, and with only the last of each redraw.
//
// It is not a whole terminal. It has no width, counts each character as one
// column, and passes on unchanged whatever does not control a terminal, bytes that
// are not UTF-8 included. It does not know what a secret looks like.
package screen

import (
	"bytes"
	"io"
	"strings"
)

const (
	// height is how many rows are kept, and so how far up a redraw can reach.
	height = 200
	// maxRow is the size in bytes at which a line goes on in the next row, as it
	// would at a terminal's edge. The pieces are joined again when they are written.
	maxRow = 8 << 10
	// maxPending is how much text is gathered for one write.
	maxPending = 64 << 10
)

// A Writer renders a stream in bounded memory. It writes a line when that has
// scrolled out of a redraw's reach, or on Flush or Close.
//
// It is not safe for concurrent use.
type Writer struct {
	out    io.Writer
	redact func(line string) string
	parser parser

	// Rows are numbered from the stream's start, and row n is at n%height.
	rows        [height]row
	first, last int
	cursor      cursor
	saved       position
	page        int // the top row for absolute moves, or -1 before the first

	pending []byte
	err     error
}

// A row is a line, or a piece of a long one.
type row struct {
	text    []byte
	wrapped bool // the line goes on in the next row
	redrawn bool // spaces at its end may only be there to erase older text
	written bool // an earlier state has been written
	changed bool // its present state has not been written
}

// NewWriter returns a writer that renders into out.
//
// What is left of a secret that has been partly overwritten cannot be recognised
// later, so a line passes through redact before a part of it is lost. The caller
// still has to redact the result.
func NewWriter(out io.Writer, redact func(line string) string) *Writer {
	w := &Writer{out: out, redact: redact, page: -1}
	w.rows[0].changed = true
	return w
}

// Render returns what a terminal would show of text. For redact, see [NewWriter].
func Render(text string, redact func(line string) string) string {
	var shown strings.Builder
	w := NewWriter(&shown, redact)
	_, _ = w.Write([]byte(text)) // A Builder takes every write.
	_ = w.Close()
	return shown.String()
}

// Write takes the next part of the stream, which may end anywhere.
func (w *Writer) Write(p []byte) (int, error) {
	w.parse(p)
	w.writePending()
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

// Flush writes the finished lines that are new. One that is redrawn later will be
// written again. The cursor's line stays back, as it may hold half a secret.
func (w *Writer) Flush() error {
	for n := w.first; n < w.last; n++ {
		r := w.row(n)
		if n < w.cursor.row || n > w.cursor.row && len(r.text) > 0 {
			w.emit(r, true)
		}
	}
	w.writePending()
	return w.err
}

// Close writes all that is left, and leaves the underlying writer open.
func (w *Writer) Close() error {
	end := w.last
	for end > w.cursor.row && len(w.row(end).shown()) == 0 {
		end-- // A redraw has erased it.
	}
	for n := w.first; n <= end; n++ {
		r := w.row(n)
		w.emit(r, n < end || n < w.last && len(r.shown()) > 0)
	}
	w.writePending()
	return w.err
}

func (w *Writer) row(n int) *row { return &w.rows[n%height] }

// addRow adds a row at the bottom, for which the top one may have to go.
func (w *Writer) addRow() {
	if w.last-w.first == height-1 {
		w.emit(w.row(w.first), true)
		w.first++
	}
	w.last++
	r := w.row(w.last)
	*r = row{text: r.text[:0], changed: true}
}

// shown returns the row's text as a reader would see it.
func (r *row) shown() []byte {
	if r.redrawn && !r.wrapped {
		return bytes.TrimRight(r.text, " ")
	}
	return r.text
}

// emit queues a row for writing, if it has anything new to say.
func (w *Writer) emit(r *row, endsLine bool) {
	if !r.changed || r.written && len(r.shown()) == 0 {
		return
	}
	r.written, r.changed = true, false
	w.pending = append(w.pending, r.shown()...)
	if endsLine && !r.wrapped {
		w.pending = append(w.pending, '\n')
	}
	if len(w.pending) >= maxPending {
		w.writePending()
	}
}

func (w *Writer) writePending() {
	if len(w.pending) > 0 && w.err == nil {
		_, w.err = w.out.Write(w.pending)
	}
	w.pending = w.pending[:0]
}
