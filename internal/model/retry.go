package model

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"

	"belay/internal/chat"
)

const (
	maxRetries   = 4
	maxRedials   = 2 // a server that is down is seldom back in seconds
	firstBackoff = 500 * time.Millisecond
	maxWait      = time.Minute
)

// A transientError is one that a retry may cure.
type transientError struct {
	what, fix string
	retries   int           // how many are worth making
	wait      time.Duration // what the server asked for, if it did
}

func (t *transientError) Error() string { return t.what + "; " + t.fix }

// retry calls try until it succeeds, or fails in a way that waiting will not mend.
func retry(ctx context.Context, emit func(chat.Event), try func() (chat.Reply, error)) (chat.Reply, error) {
	for n := 0; ; n++ {
		reply, err := try()
		t, ok := errors.AsType[*transientError](err)
		if !ok || n >= t.retries {
			return reply, err
		}
		if t.wait > maxWait {
			return chat.Reply{}, fmt.Errorf("%s and asks for a wait of %v; try again then", t.what, t.wait.Round(time.Second))
		}
		wait := t.wait
		if wait <= 0 {
			wait = firstBackoff << n
			wait -= rand.N(wait / 4) // so that clients which failed together return apart
		}
		emit(chat.Event{Type: chat.EventRetry, Text: fmt.Sprintf("%s; trying again in %.1fs", t.what, wait.Seconds())})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return chat.Reply{}, ctx.Err()
		}
	}
}

// retryAfter returns the wait that a response asks for, or zero.
func retryAfter(h http.Header) time.Duration {
	const ceiling = float64(365 * 24 * time.Hour) // keeps an absurd number from overflowing
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil && ms > 0 {
		return time.Duration(min(ms*float64(time.Millisecond), ceiling))
	}
	if s, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil && s > 0 {
		return time.Duration(min(s*float64(time.Second), ceiling))
	}
	if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

var retryInfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`retryDelay\\?": ?\\?"(\d{1,9}(\.\d+)?s)`) })

// retryDelay returns the wait that Gemini asks for in the body of an error, or zero. A
// gateway may have quoted that body.
func retryDelay(body string) (wait time.Duration) {
	if found := retryInfo().FindStringSubmatch(body); found != nil {
		wait, _ = time.ParseDuration(found[1]) // The pattern takes only what can be parsed.
	}
	return wait
}
