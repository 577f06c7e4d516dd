package screen

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func unredacted(line string) string { return line }

// inPieces renders text that comes size bytes at a time.
func inPieces(text string, size int, redact func(string) string) string {
	var shown strings.Builder
	w := NewWriter(&shown, redact)
	for piece := range slices.Chunk([]byte(text), size) {
		_, _ = w.Write(piece)
	}
	_ = w.Close()
	return shown.String()
}

// frames joins the 900 frames of a progress display, which format numbers.
func frames(format string) string {
	var all strings.Builder
	for i := range 900 {
		fmt.Fprintf(&all, format, i+1)
	}
	return all.String()
}

func examples() []struct{ name, raw, want string } {
	return []struct{ name, raw, want string }{
		{"colours", "\x1b[1;31mFAILED\x1b[0m a \x1b[38;2;1;2;3mb\x1b[38:5:9m c\x1b(B\x1b[m\x0f\n", "FAILED a b c\n"},
		{"grep", "a \x1b[01;31m\x1b[Kmatch\x1b[m\x1b[K here\n", "a match here\n"},
		{"a title", "\x1b]0;✓ built\x07done\a\n", "done\n"},
		{"a link", "see \x1b]8;;file:///a.c\x1b\\a.c\x1b]8;;\x1b\\:3\n", "see a.c:3\n"},
		{"modes", "\x1b[?25l\x1b[?2026h\x1b[>4;2m\x1b[0 q\x1b=text\x1b[?25h", "text"},
		{"CRLF", "a\r\n\r\nb  \r\r\n", "a\n\nb  \n"},
		{"a return at the end", "50%\r", "50%"},
		{"a shorter frame", "working\rdone\n", "doneing\n"},
		{"rubbing out", "working\r       \rdone\n", "done\n"},
		{"characters of other sizes", "━━━ 1\r==\r✓\n", "✓=━ 1\n"},
		{"pip", "Downloading\n" + frames("\r\x1b[2K   ━━ %d/900 kB") + "\nInstalled\n", "Downloading\n   ━━ 900/900 kB\nInstalled\n"},
		{"cargo", frames("    Building [=> ] %d/900\r") + "\x1b[K    Finished\n", "    Finished\n"},
		{"npm", frames("\x1b[1G\x1b[0K⠙ %d") + "\x1b[1G\x1b[0Kadded 3 packages\n", "added 3 packages\n"},
		{"yarn", "resolving\x1b[1K\x1b[1Gok\n", "ok\n"},
		{"a spinner", "building |\b/\b-\b\\\bdone\n", "building done\n"},
		{"bold by overstrike", "N\bNA\bA _\bx é\bé\n\b\ba", "NA x é\na"},
		{"docker pull", "a: Waiting\nb: Waiting\n" + frames("\x1b[2A\x1b[2K\ra: %d MB\r\x1b[2B") + "Pulled\n", "a: 900 MB\nb: Waiting\nPulled\n"},
		{"docker build", "start\n\n\n" + frames("\x1b[1A\x1b[1A\x1b[0G[+] %ds\n => step\n"), "start\n[+] 900s\n => step\n"},
		{"a block that shrinks", "a\nb\nc\n" + strings.Repeat("\x1b[2K\x1b[1A", 3) + "\x1b[2K\x1b[Gdone\n", "done\n"},
		{"erasing downwards", "kept\na\nb\n\x1b[2F\x1b[Jdone\n", "kept\ndone\n"},
		{"pytest", "\x1b[1mcollecting ... \x1b[0m\x1b[1m\rcollected 2 items   \x1b[0m\n\na.py \x1b[32m.\x1b[0m\x1b[31mF\x1b[0m\n", "collected 2 items\n\na.py .F\n"},
		{"moves in a line", "a\x1b[3Cb\x1b[3Dc\x1b[8Gd", "a c b  d"},
		{"a saved cursor", "step \x1b7" + frames("\x1b8%d") + "\n\x1b[sx\x1b[uy", "step 900\ny"},
		{"a move above the top", "a\n\x1b[99Ab\n\x1b[99999999999999999999Bc", "b\nc"},
		{"clearing keeps what came before", "error" + frames("\x1b[H\x1b[2J\x1b[3Jrun %d\nok\n"), "error\nrun 900\nok\n"},
		{"absolute moves", "\x1bc\x1b[1;1Ha\x1b[2;3Hb\x1b[1;2Hc", "ac\n  b"},
		{"a title that never ends", "a\x1b]0;title\nb\n", "a\nb\n"},
		{"broken sequences", "a\x1b\nb\x1b[3\nc\x1bé\x1b[", "a\nb\ncé"},
	}
}

func TestWhatATerminalWouldShow(t *testing.T) {
	for _, c := range examples() {
		for _, size := range []int{1, 2, 7, len(c.raw)} {
			if got := inPieces(c.raw, size, unredacted); got != c.want {
				t.Errorf("%s, %d bytes at a time: got %.200q, want %q", c.name, size, got, c.want)
			}
		}
	}
}

func TestPlainOutputPassesUnchanged(t *testing.T) {
	for name, text := range map[string]string{
		"nothing":         "",
		"blanks":          "\n\n\ta\tb  \n \n\n",
		"not UTF-8":       "caf\xe9 \x9b31m \x90\x9d \xff\xfe\x00\x0c\x7f\n\xe2\x82",
		"a long line":     strings.Repeat("世界 ", 300_000) + "\nend",
		"a row's measure": strings.Repeat("x", maxRow) + "\n" + strings.Repeat("y", 2*maxRow),
		"many lines":      frames("line %d\n"),
	} {
		for _, size := range []int{5, 64 << 10} {
			if got := inPieces(text, size, unredacted); got != text {
				t.Errorf("%s: got %d bytes of %d: %.80q", name, len(got), len(text), got)
			}
		}
	}
}

func TestFlushWritesEachFinishedLineOnceUnlessItIsRedrawn(t *testing.T) {
	var shown strings.Builder
	w := NewWriter(&shown, unredacted)
	for _, step := range []struct{ raw, want string }{
		{"a: 1\n\nb: 1\nhalf", "a: 1\n\nb: 1\n"},
		{"", ""},
		{" a line\n", "half a line\n"},
		{"\x1b[2A\x1b[2Kb: 2", ""},
		{"\rb: 3\r\x1b[2B", "b: 3\n"},
		{"\x1b[A\x1b[2K\n", ""},
		{frames("%d\n"), frames("%d\n")},
	} {
		shown.Reset()
		_, _ = w.Write([]byte(step.raw))
		if err := w.Flush(); err != nil || shown.String() != step.want {
			t.Errorf("after %.40q: got %.40q, %v, want %.40q", step.raw, &shown, err, step.want)
		}
	}
}

func TestALineIsRedactedBeforeAPartOfItIsLost(t *testing.T) {
	redact := strings.NewReplacer("key-123456", "[hidden]").Replace
	for _, raw := range []string{
		"key-123456\rok",
		"key-\x1b[31m\x1b[K123456\x1b[m\rok",
		"key-123456\n\x1b[Aok\n",
		"key-123456\b\b\x1b[K",
		"key-123456\x1b[2G\x1b[1K",
	} {
		if got := Render(raw, redact); strings.Contains(got, "1234") || !strings.Contains(got, "idden]") {
			t.Errorf("%q shows as %q", raw, got)
		}
	}
}

func TestMemoryIsBounded(t *testing.T) {
	for part, times := range map[string]int{
		"x": 50_000, "line\n": 50_000, "\rframe": 50_000, "\x1b]0;": 50_000, "\x1b[;;;": 50_000,
		// Each of these passes over a whole row. Unbounded, they would come to 70 KB and 1 MB.
		"\r\x80\x80\x80\x80\x80\x80\x80": 10_000, "\x1b[999Cx": 1000,
	} {
		w := NewWriter(io.Discard, unredacted)
		_, _ = w.Write(bytes.Repeat([]byte(part), times))
		for _, r := range w.rows {
			if len(r.text) > 5*maxRow || cap(w.pending) > 4*maxPending {
				t.Fatalf("%q leaves a row of %d bytes and a queue of %d", part, len(r.text), cap(w.pending))
			}
		}
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	r, closed := io.Pipe()
	r.Close()
	w := NewWriter(closed, unredacted)
	_, err := w.Write([]byte(frames("%d\n")))
	if !errors.Is(err, io.ErrClosedPipe) || !errors.Is(w.Close(), io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func FuzzRender(f *testing.F) {
	for _, c := range examples() {
		f.Add(c.raw[:min(len(c.raw), 200)])
	}
	f.Fuzz(func(t *testing.T, raw string) {
		got := Render(raw, unredacted)
		if strings.ContainsAny(got, "\x1b\r\b") {
			t.Errorf("%q still steers", got)
		}
		if again := Render(got, unredacted); again != got {
			t.Errorf("%q shows as %q", got, again)
		}
		if split := inPieces(raw, 1, unredacted); split != got && strings.ToValidUTF8(raw, "") == raw {
			t.Errorf("got %q a byte at a time, and %q at once", split, got)
		}
	})
}

func BenchmarkPlainOutput(b *testing.B) {
	text := bytes.Repeat([]byte("ok  \texample.com/project/internal/package\t0.131s\n"), 1000)
	w := NewWriter(io.Discard, unredacted)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		_, _ = w.Write(text)
	}
}
