package screen

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// A cursor is where the next text goes. It counts bytes, so that plain text can be
// added without being decoded.
type cursor struct {
	row    int
	offset int  // in the row's text
	gap    int  // columns beyond the end of that text
	moved  bool // the row has not been redacted since the cursor was moved
}

type position struct{ row, column int }

func (w *Writer) position() position { return position{w.cursor.row, w.column()} }

func (w *Writer) column() int {
	return countColumns(w.row(w.cursor.row).text[:w.cursor.offset]) + w.cursor.gap
}

// countColumns counts the bytes that start a character, which is right even when a
// character is split between two writes.
func countColumns(text []byte) int {
	n := 0
	for _, b := range text {
		if utf8.RuneStart(b) {
			n++
		}
	}
	return n
}

// advance returns the offset that lies some columns after another, and how many
// of those columns are beyond the text.
func advance(text []byte, offset, columns int) (end, gap int) {
	for ; columns > 0 && offset < len(text); columns-- {
		offset++
		for offset < len(text) && !utf8.RuneStart(text[offset]) {
			offset++
		}
	}
	return offset, columns
}

// moveTo puts the cursor as near to a place as the rows allow.
func (w *Writer) moveTo(row, column int) {
	row = min(max(row, w.first), w.last)
	offset, gap := advance(w.row(row).text, 0, max(column, 0))
	w.cursor = cursor{row: row, offset: offset, gap: min(gap, maxParameter), moved: true}
}

func (w *Writer) stepBack() {
	c := &w.cursor
	c.moved = true
	if c.gap > 0 {
		c.gap--
		return
	}
	_, size := utf8.DecodeLastRune(w.row(c.row).text[:c.offset])
	c.offset -= size
}

func (w *Writer) newLine() {
	w.row(w.cursor.row).wrapped = false
	w.nextRow()
}

func (w *Writer) nextRow() {
	if w.cursor.row == w.last {
		w.addRow()
	}
	w.cursor = cursor{row: w.cursor.row + 1, moved: true}
}

// print puts text, which has no control characters, at the cursor.
func (w *Writer) print(text []byte) {
	for len(text) > 0 {
		c, r := &w.cursor, w.row(w.cursor.row)
		if c.gap > 0 {
			r.text = append(r.text, bytes.Repeat([]byte{' '}, c.gap)...)
			c.offset, c.gap = len(r.text), 0
		}
		if c.offset >= maxRow {
			r.wrapped = true
			w.nextRow()
			continue
		}
		piece := text[:min(len(text), maxRow-c.offset)]
		text, r.changed = text[len(piece):], true
		if c.offset < len(r.text) {
			w.overwrite(piece)
			continue
		}
		r.text = append(r.text, piece...)
		c.offset = len(r.text)
	}
}

func (w *Writer) overwrite(text []byte) {
	w.redactRow()
	c, r := &w.cursor, w.row(w.cursor.row)
	end, _ := advance(r.text, c.offset, countColumns(text))
	r.text, r.redrawn = slices.Replace(r.text, c.offset, end, text...), true
	c.offset += len(text)
	// Bytes that start no character replace none, and so could pile up for ever.
	r.text = r.text[:min(len(r.text), max(c.offset, utf8.UTFMax*maxRow))]
}

// redactRow redacts the cursor's row, of which a part is about to be lost. It skips
// a change to the last character alone: that is how a spinner turns and how bold is
// typed, in a line that may still be growing into a secret.
func (w *Writer) redactRow() {
	c, r := &w.cursor, w.row(w.cursor.row)
	if !c.moved {
		return
	}
	c.moved = false
	if next, _ := advance(r.text, c.offset, 1); next == len(r.text) {
		return
	}
	column := w.column()
	r.text = append(r.text[:0], w.redact(string(r.text))...)
	c.offset, _ = advance(r.text, 0, column)
}

// The parameters of the sequences that erase.
const (
	toEnd   = 0
	toStart = 1
	all     = 2
)

func (w *Writer) eraseInRow(part int) {
	c, r := &w.cursor, w.row(w.cursor.row)
	switch {
	case part == all, part == toEnd && c.offset == 0:
		column := w.column()
		r.erase()
		w.moveTo(c.row, column)
	case part == toEnd && c.offset < len(r.text):
		w.redactRow()
		r.text, r.changed = r.text[:c.offset], true
	case part == toStart:
		column := w.column()
		w.moveTo(c.row, 0)
		w.print(bytes.Repeat([]byte{' '}, min(column+1, countColumns(r.text))))
		w.moveTo(c.row, column)
	}
}

func (r *row) erase() { r.text, r.wrapped, r.changed = r.text[:0], false, true }

func (w *Writer) eraseInPage(part int) {
	switch part {
	case toEnd:
		w.eraseInRow(toEnd)
		w.last = w.cursor.row
	case all:
		w.clearPage()
	}
}

func (w *Writer) clearPage() {
	w.moveOnPage(0, 0)
	w.eraseInPage(toEnd)
}

// moveOnPage moves to a place that is counted from the top of the terminal. The
// page starts below all that was printed before, which a terminal would keep in
// its history, and which may hold the error that the reader is after.
func (w *Writer) moveOnPage(row, column int) {
	if w.page < w.first {
		if len(w.row(w.last).text) > 0 {
			w.addRow()
		}
		w.page = w.last
	}
	if w.page+row > w.last {
		w.addRow()
	}
	w.moveTo(w.page+row, column)
}
