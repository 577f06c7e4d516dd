package tools

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"belay/internal/plain"
	"belay/internal/screen"
	"belay/internal/secrets"
)

// A transcript is a command's output as the model gets it: rendered, then redacted,
// and only then cut, so that no cut can split a secret. It is safe for concurrent use.
type transcript struct {
	mu      sync.Mutex
	display *display // It writes to kept, and is nil once the command has ended.
	kept    *capture
}

func newTranscript(vault *secrets.Vault, budget int) *transcript {
	kept := newCapture(budget)
	return &transcript{display: newDisplay(vault, kept), kept: kept}
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.display.Write(p)
}

// close releases the unfinished line, once the command has ended.
func (t *transcript) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.display.close()
	t.display = nil
}

// take returns the lines that are new or have been redrawn since the last take.
func (t *transcript) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.display != nil {
		_ = t.display.screen.Flush() // A capture takes every write.
	}
	return t.kept.take()
}

// peek returns what take would, once the command has ended, and leaves it there.
func (t *transcript) peek() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	copied := *t.kept
	return copied.take()
}

// A display passes on what a terminal would show, with its secrets redacted. That
// comes second, because colour codes can split a secret.
type display struct {
	screen   *screen.Writer
	redactor io.WriteCloser
}

func newDisplay(vault *secrets.Vault, out io.Writer) *display {
	redactor := vault.Writer(out)
	return &display{screen: screen.NewWriter(redactor, vault.Redact), redactor: redactor}
}

func (d *display) Write(p []byte) (int, error) { return d.screen.Write(p) }

// close writes what is left. The command has ended, so a failure can change nothing.
func (d *display) close() {
	_ = d.screen.Close()
	_ = d.redactor.Close()
}

// maxLive is more live output than any front end shows. Beyond it, to render and
// redact a second time would only slow the command down.
const maxLive = 1 << 20

// A liveDisplay passes each line on when it ends, for a user who is watching, and
// does not wait to see whether it will be redrawn.
type liveDisplay struct {
	display *display
	sent    *countingWriter
}

func newLiveDisplay(vault *secrets.Vault, out io.Writer) liveDisplay {
	sent := &countingWriter{out: out}
	return liveDisplay{newDisplay(vault, sent), sent}
}

func (d liveDisplay) Write(p []byte) (int, error) {
	if d.sent.total >= maxLive {
		return len(p), nil
	}
	n, err := d.display.Write(p)
	if err != nil {
		return n, err
	}
	return n, d.display.screen.Flush()
}

// close writes the unfinished line, unless the limit has cut it, perhaps in a secret.
func (d liveDisplay) close() {
	if d.sent.total < maxLive {
		d.display.close()
	}
}

type countingWriter struct {
	out   io.Writer
	total int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.total += len(p)
	return w.out.Write(p)
}

// A capture keeps the head and the tail of any amount of output.
type capture struct {
	half       int
	head, tail []byte
	total      int64
}

func newCapture(budget int) *capture {
	const forNotes = 800
	return &capture{half: max(budget-forNotes, 200) / 2}
}

func (c *capture) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	n := min(len(p), c.half-len(c.head))
	c.head, c.tail = append(c.head, p[:n]...), append(c.tail, p[n:]...)
	if len(c.tail) > 2*c.half {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.half:]...)
	}
	return len(p), nil
}

// take returns, as whole lines, the output since the last take.
func (c *capture) take() string {
	text := string(c.head) + string(c.tail)
	if c.total > int64(2*c.half) {
		head, tail := plain.Head(text, c.half-1), plain.Tail(text, c.half)
		text = fmt.Sprintf("%s\n[%d bytes cut. To see them, send the output to a file in /tmp and search that.]\n%s",
			head, c.total-int64(len(head)+len(tail)), tail)
	}
	c.head, c.tail, c.total = nil, nil, 0
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}
