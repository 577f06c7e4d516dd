package lsp

import (
	"strings"
	"testing"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"belay/internal/workspace"
)

func someMapper(n uint8) mapper {
	encodings := []protocol.PositionEncodingKind{protocol.PositionEncodingKindUTF8, protocol.PositionEncodingKindUTF16, protocol.PositionEncodingKindUTF32}
	return mapper{encodings[n%3], n&4 != 0}
}

func FuzzPositions(f *testing.F) {
	f.Add("a😀\r\nb\rc\n", uint8(1), 1, 9)
	f.Add("a\rb", uint8(4), 2, 3)
	f.Fuzz(func(t *testing.T, text string, kind uint8, start, end int) {
		nameable := func(i int) bool {
			return i == 0 || i == len(text) || utf8.RuneStart(text[i]) && text[i-1:i+1] != "\r\n"
		}
		if !utf8.ValidString(text) || start < 0 || end < start || end > len(text) || !nameable(start) || !nameable(end) {
			return
		}
		m, want := someMapper(kind), workspace.Span{Start: start, End: end}
		if got, err := m.span(text, m.cursor(text).rangeOf(want.Start, want.End)); got != want || err != nil {
			t.Errorf("%v came back as %v: %v", m.cursor(text).rangeOf(want.Start, want.End), got, err)
		}
	})
}

// Each five bytes of changes are a range, and which end of typed replaces it.
func FuzzARopeChangesAsAStringDoes(f *testing.F) {
	f.Add("a😀\r\nb\rc\nd\ne\rf", "\nx\r", uint8(1), []byte{0, 1, 2, 0, 0, 3, 0, 3, 9, 2, 9, 0, 9, 0, 0})
	f.Add("a\nb\rc\rd", "\r", uint8(4), []byte{0, 1, 1, 0, 0, 2, 0, 2, 1, 1})
	f.Fuzz(func(t *testing.T, text, typed string, kind uint8, changes []byte) {
		m := someMapper(kind)
		r := m.rope(text)
		for ; len(changes) >= 5; changes = changes[5:] {
			if text != "" {
				r.strands = nil
			}
			for line := range strings.Lines(text) { // the shortest strands have the most ends
				r.strands = append(r.strands, m.strands(line)...)
			}
			at := protocol.Range{
				Start: protocol.Position{Line: uint32(changes[0] % 12), Character: uint32(changes[1] % 12)},
				End:   protocol.Position{Line: uint32(changes[2] % 12), Character: uint32(changes[3] % 12)},
			}
			part := typed[int(changes[4])%(len(typed)+1):]
			s, want := m.span(text, at)
			if want == nil {
				text = text[:s.Start] + part + text[s.End:]
			}
			var err error
			if r, err = m.replace(r, at, part); (err == nil) != (want == nil) || r.String() != text {
				t.Fatalf("after %v it is %q, %v; want %q, %v", at, r, err, text, want)
			}
		}
	})
}

func TestALongDocumentTakesChangesAnywhere(t *testing.T) {
	m, text := someMapper(1), strings.Repeat("é😀 a line\r\n", 5000)
	r := m.rope(text)
	for i := range uint32(300) {
		at := protocol.Range{Start: protocol.Position{Line: i * 97 % 3000, Character: i % 5}, End: protocol.Position{Line: i*97%3000 + i%7*150 + 1}}
		typed := strings.Repeat("new\n", int(i%7*150+1))
		s, _ := m.span(text, at)
		text = text[:s.Start] + typed + text[s.End:]
		var err error
		if r, err = m.replace(r, at, typed); err != nil || r.String() != text {
			t.Fatalf("change %d, at %v, went wrong: %v", i, at, err)
		}
	}
}
