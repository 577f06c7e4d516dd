// Package splice joins two connections, so that each gets what the other sends.
package splice

import (
	"context"
	"errors"
	"io"
	"sync"

	"belay/internal/debuglog"
)

// Join copies both ways until both have ended, one fails, or ctx ends. Then it closes a and b.
// The end of one direction is passed on by CloseWrite, as a client may close its half
// and still wait for the answer. A panic in either direction is logged, and ends both.
func Join(ctx context.Context, a, b io.ReadWriteCloser) {
	closeBoth := func() {
		a.Close()
		b.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()

	passOrClose := func(to, from io.ReadWriteCloser) {
		panicked := pass(to, from)
		if panicked != nil {
			closeBoth()
		}
	}
	var back sync.WaitGroup
	back.Go(func() { passOrClose(a, b) })
	passOrClose(b, a)
	back.Wait()
}

// pass copies one direction. When only the writing fails, the other direction
// goes on: a server may refuse the rest of an upload, and say why.
func pass(to, from io.ReadWriteCloser) (panicked error) {
	defer debuglog.Recover(&panicked)
	buf := make([]byte, 64<<10)
	for {
		n, err := from.Read(buf)
		if n > 0 {
			if _, err := to.Write(buf[:n]); err != nil {
				return nil
			}
		}
		if err == nil {
			continue
		}
		if half, ok := to.(interface{ CloseWrite() error }); ok && errors.Is(err, io.EOF) {
			_ = half.CloseWrite() // If it has gone, the other direction finds that out.
		} else {
			to.Close()
		}
		return nil
	}
}
