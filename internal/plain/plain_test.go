package plain

import "testing"

func TestText(t *testing.T) {
	const family = "👩\u200d👧"
	for i, c := range []struct{ got, want string }{
		{Prose("a\x1b[2J\u009b\x07\r\n\tb"), "a<U+001B>[2J<U+009B><U+0007>\n\tb"},
		{Prose("a\u202eb " + family), "a<U+202E>b " + family},
		{Prose("\x9b2J"), "\ufffd2J"},
		{Exact("rm\u200b\u2028\r\n\U000e0041é"), "rm<U+200B><U+2028><U+000D>\n<U+E0041>é"},
		{Line("a\nb"), `a\nb`},
		{Head("aéb", 2), "a"},
		{Head("aéb", 9), "aéb"},
		{Head("abc", -1), ""},
		{Tail("aéb", 2), "b"},
		{Tail("aéb", 9), "aéb"},
		{Tail("abc", -1), ""},
		{Brief(" a\n  b ", 9), "a b"},
		{Brief("abcdef", 3), "abc…"},
		{Count(1, "file") + ", " + Count(0, "file"), "1 file, 0 files"},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got %q, want %q", i, c.got, c.want)
		}
	}
}
