package screen

// The sequences are those of ECMA-48, with two departures for the sake of output
// that was never meant for a terminal. Bytes from 0x80 up are always text, and a
// newline ends any sequence, so that a stray escape hides one line at most.

const (
	bell     = 0x07
	shiftOut = 0x0e
	shiftIn  = 0x0f
	escape   = 0x1b

	// maxParameter bounds the blanks that one move can make.
	maxParameter = 1000
)

type state int

const (
	inText         state = iota
	inEscape             // after ESC
	inIntermediate       // in a sequence such as ESC ( B
	inControl            // after ESC [
	inString             // in a title, a link's address or the like
)

// A parser remembers the sequence that the last write ended in.
type parser struct {
	state      state
	parameters [2]int
	index      int  // of the parameter that is being read
	private    bool // the sequence is a vendor's, and moves nothing
}

func (w *Writer) parse(p []byte) {
	for len(p) > 0 {
		if w.parser.state != inText {
			if w.continueSequence(p[0]) {
				p = p[1:]
			}
			continue
		}
		n := textLength(p)
		w.print(p[:n])
		if n == len(p) {
			return
		}
		w.control(p[n])
		p = p[n+1:]
	}
}

// textLength returns how many bytes come before the first control character.
func textLength(p []byte) int {
	const controls = 1<<bell | 1<<'\b' | 1<<'\n' | 1<<'\r' | 1<<shiftOut | 1<<shiftIn | 1<<escape
	for i, b := range p {
		if b < ' ' && uint32(controls)>>b&1 != 0 {
			return i
		}
	}
	return len(p)
}

func (w *Writer) control(b byte) {
	switch b {
	case '\n':
		w.newLine()
	case '\r':
		w.moveTo(w.cursor.row, 0)
	case '\b':
		w.stepBack()
	case escape:
		w.parser = parser{state: inEscape}
	}
}

// continueSequence reports whether b belongs to the sequence under way. If not,
// that sequence is dropped.
func (w *Writer) continueSequence(b byte) bool {
	p := &w.parser
	switch {
	case p.state == inString && b != '\n' && b != escape && b != bell:
	case b < ' ' || b > '~':
		p.state = inText
		return false
	case p.state == inControl:
		w.continueControl(b)
	case b < '0':
		p.state = inIntermediate
	case p.state == inIntermediate:
		p.state = inText
	default:
		w.applyEscape(b)
	}
	return true
}

// applyEscape acts on the byte that follows ESC.
func (w *Writer) applyEscape(b byte) {
	w.parser.state = inText
	switch b {
	case '[':
		w.parser.state = inControl
	case ']', 'P', 'X', '^', '_':
		w.parser.state = inString
	case '7':
		w.saved = w.position()
	case '8':
		w.moveTo(w.saved.row, w.saved.column)
	case 'M':
		w.moveTo(w.cursor.row-1, w.column())
	case 'c':
		w.clearPage()
	}
}

func (w *Writer) continueControl(b byte) {
	p := &w.parser
	switch {
	case b >= '@':
		p.state = inText
		if !p.private {
			w.applyControl(b, p.parameters[0], p.parameters[1])
		}
	case b == ';':
		p.index = min(p.index+1, len(p.parameters))
	case b < '0' || b > '9':
		p.private = true
	case p.index < len(p.parameters):
		p.parameters[p.index] = min(p.parameters[p.index]*10+int(b-'0'), maxParameter)
	}
}

// applyControl acts on the sequence ESC [ first ; second final.
func (w *Writer) applyControl(final byte, first, second int) {
	row, count := w.cursor.row, max(first, 1)
	switch final {
	case 'A':
		w.moveTo(row-count, w.column())
	case 'B':
		w.moveTo(row+count, w.column())
	case 'C':
		w.moveTo(row, w.column()+count)
	case 'D':
		w.moveTo(row, w.column()-count)
	case 'E':
		w.moveTo(row+count, 0)
	case 'F':
		w.moveTo(row-count, 0)
	case 'G':
		w.moveTo(row, count-1)
	case 'H', 'f':
		w.moveOnPage(count-1, second-1)
	case 'J':
		w.eraseInPage(first)
	case 'K':
		w.eraseInRow(first)
	case 's':
		w.saved = w.position()
	case 'u':
		w.moveTo(w.saved.row, w.saved.column)
	}
}
