package tools

import (
	"fmt"
	"strings"
	"sync"

	"belay/internal/plain"
)

// A capture keeps the head and the tail of any amount of output.
type capture struct {
	half int

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func newCapture(budget int) *capture {
	const forNotes = 800
	return &capture{half: max(budget-forNotes, 200) / 2}
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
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
	c.mu.Lock()
	defer c.mu.Unlock()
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
