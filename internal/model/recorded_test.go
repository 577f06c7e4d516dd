package model

import (
	"bufio"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

// The recordings are what Ollama 0.24.0 and llama.cpp 9222 answered with
// SmolLM2-135M-Instruct. It was coaxed into its calls: they show how the servers
// send one, and not what the model can do. Those in Anthropic's protocol are from the 1.7B model.
func TestRecordedResponses(t *testing.T) {
	const (
		call     = `read_file{"path":"a.txt"}`
		spaced   = `read_file{"path": "a.txt"}`
		overflow = "the conversation is too long for the model: "
		noModel  = "(model 'absent' not found); set --model to one that it has, such as smol"
		badKey   = "(Invalid API Key); check the key in BELAY_API_KEY"
		noTools  = "does not support tools); choose one that can, with --model"
	)
	wants := map[string]struct {
		said            string // the text, and then any calls
		in, cached, out int
		cut             bool
		fault           string
	}{
		"ollama/chat-text":      {said: "Olá, café 😀🍌", in: 18, out: 10},
		"ollama/responses-text": {said: "Olá, café 😀🍌", in: 18, out: 10},
		"ollama/chat-call":      {said: call, in: 205, out: 32},
		"ollama/responses-call": {said: call, in: 205, out: 32},
		"ollama/chat-cut":       {said: "Once upon a time,", in: 14, out: 5, cut: true},

		"ollama/anthropic-text":     {said: "Olá, café.", in: 16, out: 6},
		"ollama/anthropic-call":     {said: call, in: 126, out: 33},
		"ollama/anthropic-cut":      {said: "Once upon a time,", in: 13, out: 5, cut: true},
		"ollama/anthropic-no-model": {fault: noModel},

		"llama.cpp/chat-text":      {said: "Repeat exactly: Olá, café 😀", in: 18, out: 10},
		"llama.cpp/responses-text": {said: "You can use the `re` module in Python to find all occurrences of a pattern in a string. Here's an example:\n\n```python", in: 31, cached: 1, out: 30},
		"llama.cpp/chat-call":      {said: spaced, in: 252, cached: 1, out: 33},
		"llama.cpp/responses-call": {said: spaced, in: 304, cached: 101, out: 33},
		"llama.cpp/chat-cut":       {said: "Once upon a time,", in: 14, cached: 1, out: 5, cut: true},
		"llama.cpp/chat-cut-call":  {said: `read_file{"path`, in: 252, cached: 251, out: 19, cut: true},

		// Ollama drops a call that it cannot parse, and leaves an empty reply.
		"ollama/chat-lost-call":      {in: 208, out: 31},
		"ollama/responses-lost-call": {in: 208, out: 31},

		// In the Responses API, neither server says that it cut a reply off.
		"ollama/responses-cut":         {said: "Once upon a time,", in: 14, out: 5},
		"llama.cpp/responses-cut":      {said: "I'm glad you're", in: 26, cached: 1, out: 5},
		"llama.cpp/responses-cut-call": {said: `read_file{"path`, in: 304, cached: 303, out: 19},

		"ollama/chat-no-model":          {fault: noModel},
		"ollama/responses-no-model":     {fault: noModel},
		"ollama/chat-no-tools":          {fault: noTools},
		"ollama/responses-no-tools":     {fault: noTools},
		"llama.cpp/chat-wrong-key":      {fault: badKey},
		"llama.cpp/responses-wrong-key": {fault: badKey},
		"llama.cpp/chat-overflow":       {fault: overflow},
		"llama.cpp/responses-overflow":  {fault: overflow},
	}
	if files, _ := filepath.Glob("testdata/recorded/*/*"); len(files) != len(wants) {
		t.Errorf("there are %d recordings, and %d are replayed", len(files), len(wants))
	}
	for name, want := range wants {
		t.Run(name, func(t *testing.T) {
			api, _, _ := strings.Cut(filepath.Base(name), "-")
			c := find(t, Options{BaseURL: serve(t, recording(t, name)), Model: "absent", API: api, Getenv: env{ownKeyEnv: "wrong"}.get})
			reply, events, err := ask(t.Context(), c)
			if want.fault != "" {
				wantError(t, err, want.fault)
				return
			}
			said := strings.Join(texts(events, chat.EventText), "")
			if err != nil || said != reply.Message.Text {
				t.Fatalf("showed %q, and got %+v, %v", said, reply, err)
			}
			for _, call := range reply.Message.Calls {
				said += call.Name + call.Args
			}
			if said != want.said || reply.Cut != want.cut || reply.Usage != (chat.Usage{In: want.in, Cached: want.cached, Out: want.out}) {
				t.Errorf("got %+v, want %+v", reply, want)
			}
		})
	}
}

// recording answers as a server once did, but a byte at a time.
func recording(t *testing.T, name string) testkit.Step {
	raw := testkit.Read(t, "testdata/recorded", name+".http")
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			listing("smol")(w, r)
			return
		}
		res, err := http.ReadResponse(bufio.NewReader(strings.NewReader(raw)), nil)
		if err != nil {
			t.Error(err)
			return
		}
		defer res.Body.Close()
		maps.Copy(w.Header(), res.Header)
		w.WriteHeader(res.StatusCode)
		body, _ := io.ReadAll(res.Body) // it is in memory
		for _, b := range body {
			_, _ = w.Write([]byte{b})
			w.(http.Flusher).Flush()
		}
	}
}
