package model

import (
	"context"
	"fmt"
	"io"
	"time"
)

// keepAliveFactor is how many times the allowed silence a server may send only keep-alives.
// DeepSeek queues a request in that way for up to ten minutes, but a proxy's keep-alives
// can outlast the model behind it.
const keepAliveFactor = 10

// A watchdog cancels a request whose answer does not come. One goroutine uses it.
type watchdog struct {
	endpoint endpoint
	cancel   context.CancelCauseFunc

	silence         time.Duration
	silent, stalled *time.Timer
}

// start begins a wait for a piece of the answer, which ends after a silence or at a ceiling.
func (w *watchdog) start(silence, ceiling time.Duration) {
	w.silence = silence
	w.silent = time.AfterFunc(silence, func() {
		w.cancel(fmt.Errorf("the model at %s timed out after %v of silence; try again, or raise --llm-timeout", w.endpoint, silence))
	})
	w.stalled = time.AfterFunc(max(ceiling, silence+time.Second), func() {
		w.cancel(fmt.Errorf("the model at %s timed out after %v of nothing but keep-alives; try again, or raise --llm-timeout", w.endpoint, ceiling))
	})
}

func (w *watchdog) stop() {
	w.silent.Stop()
	w.stalled.Stop()
}

// A watchedReader counts any bytes as an end to the silence.
type watchedReader struct {
	io.Reader
	watchdog *watchdog
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.watchdog.silent.Reset(r.watchdog.silence)
	}
	return n, err
}
