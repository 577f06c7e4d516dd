package secrets_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"belay/internal/secrets"
)

// stream writes text through a redacting writer, size bytes at a time.
func stream(t *testing.T, v *secrets.Vault, text string, size int) string {
	t.Helper()
	var out strings.Builder
	w := v.Writer(&out)
	for ; text != ""; text = text[min(size, len(text)):] {
		if _, err := io.WriteString(w, text[:min(size, len(text))]); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAStreamIsRedactedHoweverItIsSplit(t *testing.T) {
	v := newVault("DB_PASSWORD=known-value")
	text := "start\r\n" + githubToken() + "\nconst secret =\n  '" + fake(alnumBytes, 32) + "'\n" +
		strings.Join(privateKey(), "\n") + "\n\nlast known-value"
	want := v.Redact(text)
	for size := 1; size <= len(text); size++ {
		if got := stream(t, v, text, size); got != want {
			t.Fatalf("in writes of %d: got %q, want %q", size, got, want)
		}
	}
}

func TestOnlyWhatIsUnfinishedIsHeldBack(t *testing.T) {
	key := privateKey()
	var out strings.Builder
	v := newVault()
	w := v.Writer(&out)
	for _, step := range []struct{ write, passes string }{
		{"one\ntw", "one\n"},
		{"o\n" + key[0] + "\n" + key[1] + "\n", "two\n"},
		{key[5] + "\n", v.Redact(key[0] + "\n" + key[1] + "\n" + key[5] + "\n")},
		{key[0] + "\nwas not found\n", key[0] + "\nwas not found\n"},
	} {
		out.Reset()
		if _, err := io.WriteString(w, step.write); err != nil || out.String() != step.passes {
			t.Errorf("after %q: got %q, %v; want %q", step.write, out.String(), err, step.passes)
		}
	}
}

func TestAnEndlessLineFlowsAndStaysRedacted(t *testing.T) {
	v := newVault()
	line := strings.Repeat(githubToken()+" and so on ", 8000)
	if got := stream(t, v, line, 4096); got != v.Redact(line) {
		t.Error("the stream differs from the whole")
	}
	var out strings.Builder
	if _, err := io.WriteString(v.Writer(&out), strings.Repeat(".", 1<<20)); err != nil || out.Len() < 1<<20-128<<10 {
		t.Errorf("%d bytes of a megabyte passed, %v", out.Len(), err)
	}
}

func TestWriteErrorsAreReported(t *testing.T) {
	r, pipe := io.Pipe()
	r.Close()
	if _, err := io.WriteString(newVault().Writer(pipe), "line\n"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
