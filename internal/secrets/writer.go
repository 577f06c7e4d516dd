package secrets

import (
	"bytes"
	"io"
	"strings"
)

const (
	maxBuffered = 128 << 10 // of one line or key
	overlap     = 32 << 10  // of that, what stays buffered when the rest is flushed
)

// Writer returns a writer that redacts a stream into w. It holds back the
// unfinished line, and a private key until its end, so that a secret split
// across writes does not pass. Close flushes, and leaves w open.
//
// The writer is not safe for concurrent use.
func (v *Vault) Writer(w io.Writer) io.WriteCloser { return &writer{vault: v, out: w} }

type writer struct {
	vault    *Vault
	out      io.Writer
	buffered []byte
	previous string // the end of the last line written, which may name a secret on the next
}

func (w *writer) Write(p []byte) (int, error) {
	w.buffered = append(w.buffered, p...)
	if i := bytes.LastIndexByte(p, '\n'); i >= 0 {
		lines := string(w.buffered[:len(w.buffered)-len(p)+i+1])
		if begin, open := unfinishedKey(lines); open {
			lines = lines[:strings.LastIndexByte(lines[:begin.start], '\n')+1]
		}
		if err := w.release(lines); err != nil {
			return 0, err
		}
	}
	if len(w.buffered) > maxBuffered {
		if err := w.release(w.safeHead()); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *writer) Close() error { return w.release(string(w.buffered)) }

// release writes head, the start of the buffer.
func (w *writer) release(head string) error {
	if head == "" {
		return nil
	}
	redacted := w.vault.Redact(w.previous + head)
	if w.previous != "" {
		_, redacted, _ = strings.Cut(redacted, "\n")
	}
	w.previous = ""
	if body, ok := strings.CutSuffix(head, "\n"); ok {
		w.previous = strings.Clone(head[max(strings.LastIndexByte(body, '\n')+1, len(body)-nameReach):])
	}
	w.buffered = append(w.buffered[:0], w.buffered[len(head):]...)
	_, err := io.WriteString(w.out, redacted)
	return err
}

// safeHead returns most of the buffer, cut so that no secret is split or
// separated from its name: well before one, or right after.
func (w *writer) safeHead() string {
	text := string(w.buffered)
	cut := len(text) - overlap
	for _, s := range w.vault.find(text) {
		if s.end > cut && s.start < cut+tokenLead && cut < len(text)-overlap/2 {
			cut = s.end
		}
	}
	return text[:cut]
}
