package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func busy(header, value string) testkit.Step {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(header, value)
		http.Error(w, "slow down", http.StatusTooManyRequests)
	}
}

// paced sends each part after a pause, and then holds the response open.
func paced(pause time.Duration, parts ...string) testkit.Step {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, part := range parts {
			select {
			case <-time.After(pause):
			case <-r.Context().Done():
			}
			fmt.Fprint(w, part)
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}
}

func TestRetriedOnce(t *testing.T) {
	for name, tt := range map[string]struct {
		step testkit.Step
		wait time.Duration // zero for the first backoff
	}{
		"408":                    {step: testkit.Fail(408, "")},
		"409":                    {step: testkit.Fail(409, "")},
		"429":                    {step: testkit.Fail(429, "reduce the length of the messages, or wait")},
		"503":                    {step: testkit.Fail(503, "<html>")},
		"dropped":                {step: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		"empty body":             {step: testkit.Raw("text/event-stream", "")},
		"end in mid-answer":      {step: sse(word("void"))},
		"end in mid-chunk":       {step: testkit.Raw("text/event-stream", events(word("void"))+`data: {"cho`)},
		"seconds":                {busy("Retry-After", "7"), 7 * time.Second},
		"milliseconds":           {busy("Retry-After-Ms", "1500"), 1500 * time.Millisecond},
		"date":                   {busy("Retry-After", "Sat, 01 Jan 2000 00:00:30 GMT"), 30 * time.Second},
		"date in the past":       {step: busy("Retry-After", "Fri, 31 Dec 1999 00:00:00 GMT")},
		"in Gemini's body":       {testkit.Fail(429, `[{"error":{"details":[{"retryDelay": "34.5s"}]}}]`), 34500 * time.Millisecond},
		"overloaded in a stream": {step: sse(word("void"), `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`)},
		"502 in a stream":        {step: sse(`{"error":{"code":502,"message":"Provider disconnected"},"choices":[{"finish_reason":"error"}]}`)},
		"a malformed call":       {step: testkit.Fail(400, `{"error":{"code":"tool_use_failed","failed_generation":"stream_options prompt too long"}}`)},
		"the same in a stream":   {step: sse(`{"error":{"code":"tool_use_failed","status_code":400}}`)},
		"no number":              {step: busy("Retry-After", "NaN")},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, _ := piped(t, Options{}, tt.step, testkit.Say("hi"))
				start := time.Now()
				reply, events, err := ask(t.Context(), c)
				if err != nil || reply.Message.Text != "hi" || len(texts(events, chat.EventRetry)) != 1 {
					t.Fatalf("got %+v, %v after %v", reply, err, events)
				}
				least, most := tt.wait, tt.wait
				if tt.wait == 0 {
					least, most = firstBackoff*3/4, firstBackoff
				}
				if took := time.Since(start); took < least || took > most {
					t.Errorf("waited %v, want %v to %v", took, least, most)
				}
			})
		})
	}
}

func TestGivingUp(t *testing.T) {
	for name, tt := range map[string]struct {
		step    testkit.Step
		dialErr error
		retries int
		within  time.Duration
		want    string
	}{
		"always failing": {testkit.Fail(500, "boom"), nil, 4, 8 * time.Second, "(boom); try again later"},
		"always cut":     {sse(word("void")), nil, 4, 8 * time.Second, "broke off its answer"},
		"a long wait":    {busy("Retry-After", "3600"), nil, 0, 0, "(slow down) and asks for a wait of 1h0m0s"},
		"no quota":       {testkit.Fail(429, `{"error":{"message":"Quota exceeded, limit: 0, model: m","details":[{"retryDelay":"3s"}]}}`), nil, 0, 0, "no quota left today"},
		"an absurd wait": {busy("Retry-After", "1e300"), nil, 0, 0, "asks for a wait"},
		"down":           {nil, syscall.ECONNREFUSED, 2, 2 * time.Second, "cannot reach the model server at model.test (dial: connection refused)"},
		"no route":       {nil, os.ErrDeadlineExceeded, 0, 0, "check that it is running"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, _ := piped(t, Options{}, tt.step)
				if tt.dialErr != nil {
					c.web.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
						return nil, &net.OpError{Op: "dial", Err: tt.dialErr}
					}
				}
				start := time.Now()
				_, events, err := ask(t.Context(), c)
				wantError(t, err, tt.want)
				if n, took := len(texts(events, chat.EventRetry)), time.Since(start); n != tt.retries || took > tt.within {
					t.Errorf("made %d retries in %v, want %d within %v", n, took, tt.retries, tt.within)
				}
			})
		})
	}
}

func TestSilence(t *testing.T) {
	const local = "http://localhost/v1" // never dialled: see piped
	hi := events(word("hi"))
	for name, tt := range map[string]struct {
		o     Options
		step  testkit.Step
		took  time.Duration
		fails bool
	}{
		"hosted":                {Options{}, testkit.Hang(nil), 2 * time.Minute, true},
		"local":                 {Options{BaseURL: local}, testkit.Hang(nil), 15 * time.Minute, true},
		"local, after a role":   {Options{BaseURL: local}, paced(0, events(piece(`"role":"assistant"`))), 15 * time.Minute, true},
		"local, after a word":   {Options{BaseURL: local}, paced(0, hi), 2 * time.Minute, true},
		"local, with a limit":   {Options{BaseURL: local, Timeout: time.Second}, testkit.Hang(nil), time.Second, true},
		"keep-alives that stop": {Options{}, paced(time.Minute, ":\n", ":\n", ":\n"), 5 * time.Minute, true},
		"queued, then answered": {Options{}, paced(time.Minute, append(slices.Repeat([]string{"\n"}, 10), hi+events(done))...), 11*time.Minute + drainTimeout, false},
		"keep-alives for ever":  {Options{}, paced(70*time.Second, slices.Repeat([]string{":\n"}, 30)...), 20 * time.Minute, true},
		"slow but steady":       {Options{}, paced(time.Minute, hi, hi, hi, events(done)), 4*time.Minute + drainTimeout, false},
		"held open after stop":  {Options{}, paced(0, hi, events(stop)), 2 * time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, _ := piped(t, tt.o, tt.step)
				start := time.Now()
				_, events, err := ask(t.Context(), c)
				if took := time.Since(start); took != tt.took || (err != nil) != tt.fails || texts(events, chat.EventRetry) != nil {
					t.Fatalf("got %v and %v after %v, want %v", events, err, took, tt.took)
				}
				if tt.fails {
					wantError(t, err, "timed out after", "--llm-timeout")
				}
			})
		})
	}
}

func TestSlowListenerIsNotSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := piped(t, Options{}, paced(time.Second, events(word("hi")), events(done)))
		reply, err := c.Complete(t.Context(), chat.Request{}, func(chat.Event) { time.Sleep(time.Hour) })
		if err != nil || reply.Message.Text != "hi" {
			t.Fatalf("got %+v, %v", reply, err)
		}
	})
}

func TestCancel(t *testing.T) {
	for name, step := range map[string]testkit.Step{
		"before the answer": testkit.Hang(nil),
		"in the answer":     paced(0, events(word("hi"))),
		"before a retry":    busy("Retry-After", "30"),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, _ := piped(t, Options{}, step)
				ctx, cancel := context.WithCancel(t.Context())
				time.AfterFunc(time.Second, cancel)
				start := time.Now()
				if _, _, err := ask(ctx, c); !errors.Is(err, context.Canceled) || time.Since(start) != time.Second {
					t.Fatalf("got %v after %v", err, time.Since(start))
				}
			})
		})
	}
}

func TestConnectionIsReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server := piped(t, Options{}, func(w http.ResponseWriter, r *http.Request) {
			testkit.Say("hi")(w, r)
			w.(http.Flusher).Flush()
			time.Sleep(time.Millisecond) // the response ends a little after [DONE]
		})
		for range 3 {
			if _, _, err := ask(t.Context(), c); err != nil {
				t.Fatal(err)
			}
		}
		if dials, requests := server.counts(); dials != 1 || requests != 3 {
			t.Errorf("dialled %d times for %d requests", dials, requests)
		}
	})
}

func TestUntrustedCertificateIsNotRetried(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, events, err := ask(t.Context(), find(t, Options{BaseURL: server.URL, Model: "m"}))
	wantError(t, err, "the server's certificate")
	if events != nil {
		t.Errorf("got events %v", events)
	}
}
