package workspace

import (
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func FuzzEdits(f *testing.F) {
	f.Add("a\r\nb\r\n", "a\r\né\r\nc", 1, 4)
	f.Add("😀\n", "😁\n\n", 0, 5)
	f.Add("a\n", "a\r\n\xff", 2, 2)
	f.Fuzz(func(t *testing.T, before, after string, start, end int) {
		edits := Edits(before, after)
		if got, err := udiff.Apply(before, edits); err != nil || got != after {
			t.Fatalf("%v gives %q: %v", edits, got, err)
		}
		valid := strings.ToValidUTF8(before, "") == before
		for i, e := range edits {
			if valid && (!isCharBoundary(before, e.Start) || !isCharBoundary(before, e.End)) || i > 0 && e.Start < edits[i-1].End {
				t.Fatalf("no editor can make edit %d of %v", i, edits)
			}
		}
		if 0 <= start && start <= end && end <= len(before) {
			if s := (Span{start, end}).Follow(before, after); s.Start < 0 || s.End < s.Start || s.End > len(after) {
				t.Fatalf("the span went to %v", s)
			}
		}
	})
}

func FuzzMerge(f *testing.F) {
	f.Add("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC")
	f.Add("a\nb", "a\nb\nc", "z\r\na\nb")
	f.Add("a\n", "a\nb", "a\nc\n")
	f.Fuzz(func(t *testing.T, base, ours, theirs string) {
		merged, ok := merge(base, ours, theirs)
		if other, otherOK := merge(base, theirs, ours); ok != otherOK || merged != other {
			t.Fatalf("one way gives %q, %v, and the other %q, %v", merged, ok, other, otherOK)
		}
		if !ok {
			return
		}
		count := func(text string) map[string]int {
			lines := map[string]int{}
			for line := range strings.Lines(text) {
				lines[line]++
			}
			return lines
		}
		b, o, th, m := count(base), count(ours), count(theirs), count(merged)
		for line := range m {
			if o[line]+th[line] == 0 {
				t.Errorf("%q is in neither text, but in %q", line, merged)
			}
		}
		for _, side := range []map[string]int{o, th} {
			for line := range side {
				if b[line] == 0 && m[line] == 0 {
					t.Errorf("the new line %q is lost from %q", line, merged)
				}
			}
		}
	})
}

func FuzzAFileKeepsItsBytes(f *testing.F) {
	for _, data := range []string{"", markUTF8 + "a\xff", markUTF16LE + "a\x00", markUTF16BE + "\xd8\x00\x00", markUTF8 + markUTF8} {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := File{}.WithBytes(data)
		if string(file.Bytes()) != string(data) || string(decoded(data)) != file.Text {
			t.Errorf("it reads as %q and %q, and is written as %q", file.Text, decoded(data), file.Bytes())
		}
	})
}
