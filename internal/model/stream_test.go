package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func TestStreamsThatSayHello(t *testing.T) {
	raw := func(body string) testkit.Step { return testkit.Raw("text/event-stream", body) }
	const whole = "{\n \"choices\": [{\"message\": {\"content\": \"hello\"}}]\n}"
	for name, step := range map[string]testkit.Step{
		"in pieces":            sse(word("hel"), word("lo"), stop, done),
		"empty data line":      sse(word("hel"), "", word("lo"), stop, done),
		"null error":           sse(`{"error":null,"choices":[{"error":null,"delta":{"content":"hello"}}]}`, stop, done),
		"null fields":          sse(piece(`"content":null,"tool_calls":null,"reasoning":null`), word("hello"), stop, done),
		"chunk id changes":     sse(`{"id":"a","choices":[{"delta":{"content":"hel"}}]}`, `{"id":"b","choices":[{"delta":{"content":"lo"}}]}`, done),
		"comments and fields":  raw(": working\n\nevent: message\nid: 1\n" + events(word("hello"), stop, done)),
		"no DONE":              sse(word("hello"), stop),
		"no finish reason":     sse(word("hello"), done),
		"no last newline":      raw(events(word("hello")) + "data: " + stop),
		"CRLF, BOM, no space":  raw("\uFEFFdata:" + word("hello") + "\r\n\r\ndata:[DONE]\r\n\r\n"),
		"tool_calls with none": sse(word("hello"), `{"choices":[{"finish_reason":"tool_calls"}]}`, done),
		"content in parts":     sse(piece(`"content":[{"type":"text","text":"hello"}]`), done),
		"refusal":              sse(piece(`"refusal":"hello"`), done),
		"stream called JSON":   testkit.Raw("application/json", events(word("hello"), done)),
		"plain JSON":           testkit.Raw("application/json", whole),
		"JSON called a stream": raw(whole),
		"plain JSON, one line": testkit.Raw("application/json", strings.ReplaceAll(whole, "\n", "")),
		"cut after the finish": raw(events(word("hello"), stop) + `data: {"usa`),
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := scripted(t, step)
			reply, events, err := ask(t.Context(), c)
			if m := reply.Message; err != nil || m.Text != "hello" || m.Calls != nil || m.Extra != nil || reply.Cut {
				t.Fatalf("got %+v, %v", reply, err)
			}
			if got := strings.Join(texts(events, chat.EventText), ""); got != "hello" {
				t.Errorf("streamed %q", got)
			}
		})
	}
}

func TestCalls(t *testing.T) {
	// part is a piece of a call; where holds its index and id, if it has them.
	part := func(where, name, args string) string {
		return piece(fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]`, where, name, args))
	}
	const (
		at0, at1 = `"index":0,`, `"index":1,`
		x, y     = `"id":"x",`, `"id":"y",`
		null     = `"id":"null",`
	)
	for _, tt := range []struct {
		name   string
		pieces []string
		want   string
	}{
		{"interleaved", []string{part(at0+x, "a", "{"), part(at1+y, "b", "["), part(at0, "", "}"), part(at1, "", "]")}, "a{} b[]"},
		{"no index", []string{part(x, "a", "{"), part("", "", "}"), part(y, "a", "[]")}, "a{} a[]"},
		{"no index, interleaved", []string{part(x, "a", "{"), part(y, "b", "["), part(x, "", "}"), part(y, "", "]")}, "a{} b[]"},
		{"all at index 0", []string{part(at0+x, "a", "{}"), part(at0+y, "a", "["), part(at0, "", "]")}, "a{} a[]"},
		{"no id", []string{part(at0, "a", "{}"), part(at1, "a", "[]")}, "a{} a[]"},
		{"one id for all", []string{part(at0+x, "a", "{}"), part(at1+x, "a", "[]")}, "a{} a[]"},
		{"id null", []string{part(x, "a", "{"), part(null, "", "}"), part(null, "b", "[]")}, "a{} b[]"},
		{"neither", []string{part("", "a", "{}"), part("", "a", "{ }"), part("", "b", "")}, "a{} a{ } b{}"},
		{"neither, in pieces", []string{part("", "a", ""), part("", "", "{}"), part("", "a", ""), part("", "", "{ }")}, "a{} a{ }"},
		{"id before name", []string{part(at0+x, "a", "{}"), part(at0+y, "", ""), part(at0, "b", "[]")}, "a{} b[]"},
		{"an id for each piece", []string{part(at0+x, "a", "{"), part(at0+y, "", "}")}, "a{}"},
		{"name repeated", []string{part(at0+x, "a", `{"k":`), part(at0+x, "a", "{}}"), part(at0, "a", "")}, `a{"k":{}}`},
		{"name split", []string{part(at0+x, "read_", ""), part(at0, "file", "{}")}, "read_file{}"},
		{"empty arguments", []string{part(at0+x, "a", " ")}, "a{}"},
		{"invalid arguments", []string{part(at0+x, "a", "{oops")}, "a{oops"},
		{"no name", []string{part(at0+x, "", "{}"), part(at1, "", "")}, "unnamed{}"},
		{"arguments as an object", []string{piece(`"tool_calls":[{"id":7,"function":{"name":"a","arguments":{"k":1}}}]`)}, `a{"k":1}`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			step := sse(append(tt.pieces, stop, done)...) // "stop", though there are calls
			c, _ := scripted(t, step, step)
			seen := map[string]bool{}
			for range 2 {
				reply, _, err := ask(t.Context(), c)
				var got []string
				for _, call := range reply.Message.Calls {
					got = append(got, call.Name+call.Args)
					if seen[call.ID] || !regexp.MustCompile(`^[A-Za-z0-9]{9}$`).MatchString(call.ID) {
						t.Errorf("id %q is malformed or was used before", call.ID)
					}
					seen[call.ID] = true
				}
				if err != nil || strings.Join(got, " ") != tt.want {
					t.Fatalf("got %q, %v; want %q", got, err, tt.want)
				}
			}
		})
	}
}

func TestCallsSurviveAnyMixOfFaults(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		indexes := rapid.SampledFrom([]string{"right", "constant", "none"}).Draw(t, "indexes")
		ids := rapid.SampledFrom([]string{"right", "null", ""}).Draw(t, "ids")
		repeats := rapid.Bool().Draw(t, "repeats")

		var cs calls
		var want, got []string
		for i := range rapid.IntRange(1, 4).Draw(t, "calls") {
			name := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name")
			args, _ := json.Marshal(map[string]any{"k": map[string]string{"v": rapid.StringMatching(`[{}"a]*`).Draw(t, "v")}})
			want = append(want, name+string(args))

			p := callDelta{id: ids, index: map[string]*int{"right": &i, "constant": new(0)}[indexes]}
			if ids == "right" {
				p.id = fmt.Sprint("call", i)
			}
			p.name = name
			for len(args) > 0 {
				n := rapid.IntRange(0, len(args)).Draw(t, "length")
				p.args, args = string(args[:n]), args[n:]
				cs.add(p)
				if !repeats {
					p.id, p.name = "", ""
				}
			}
		}
		for _, call := range cs.whole() {
			got = append(got, call.Name+call.Args)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestCut(t *testing.T) {
	for name, step := range map[string]testkit.Step{
		"length":            testkit.Cut("a", `{"k`),
		"filter":            sse(`{"choices":[{"finish_reason":"content_filter"}]}`),
		"length, then stop": sse(`{"choices":[{"finish_reason":"length"}]}`, stop, done),
	} {
		c, _ := scripted(t, step)
		if reply, _, err := ask(t.Context(), c); err != nil || !reply.Cut {
			t.Errorf("%s: got %+v, %v", name, reply, err)
		}
	}
}

func TestUsage(t *testing.T) {
	report := func(fields string) string { return `{"choices":[],"usage":{"prompt_tokens":100,` + fields + `}}` }
	for name, tt := range map[string]struct {
		step testkit.Step
		want chat.Usage
	}{
		"with no choices":    {testkit.Say("hi"), chat.Usage{In: 100, Out: 10}},
		"running totals":     {sse(report(`"completion_tokens":1`), report(`"completion_tokens":2`), done), chat.Usage{In: 100, Out: 2}},
		"reasoning in total": {sse(report(`"completion_tokens":2,"total_tokens":150`), done), chat.Usage{In: 100, Out: 50}},
		"cached":             {sse(report(`"prompt_tokens_details":{"cached_tokens":60}`), done), chat.Usage{In: 100, Cached: 60}},
		"cached at DeepSeek": {sse(report(`"prompt_cache_hit_tokens":60`), done), chat.Usage{In: 100, Cached: 60}},
		"estimated":          {sse(word("twelve bytes"), done), chat.Usage{In: 31, Out: 3}},
	} {
		c, _ := scripted(t, tt.step)
		if reply, _, err := ask(t.Context(), c); err != nil || reply.Usage != tt.want || reply.Counted == (name == "estimated") {
			t.Errorf("%s: got %+v, %v; want %+v", name, reply.Usage, err, tt.want)
		}
	}
}

func TestErrorsThatAreNotRetried(t *testing.T) {
	const key = "sk-very-secret"
	elsewhere := testkit.NewModel(t)
	redirect := http.RedirectHandler(elsewhere.URL+"/chat/completions", http.StatusTemporaryRedirect).ServeHTTP
	for name, tt := range map[string]struct {
		step testkit.Step
		want string
	}{
		"in the stream":       {sse(word("hi"), `{"error":{"message":"boom"}}`), "reported an error: boom"},
		"in a choice":         {sse(`{"choices":[{"error":{"message":"boom"}}]}`, done), "reported an error: boom"},
		"as a finish reason":  {sse(`{"choices":[{"finish_reason":"error"}]}`, done), "reported an error"},
		"as an object":        {sse(`{"object":"error","message":"boom"}`, done), "reported an error: boom"},
		"as a field":          {testkit.Raw("text/event-stream", `error: {"message":"boom"}`), "reported an error: boom"},
		"in plain JSON":       {testkit.Raw("application/json", `{"error":"boom"}`), "reported an error: boom"},
		"HTML":                {testkit.Raw("text/html", "<html>\n<h1>Log in</h1>"), "<h1>Log in</h1>); check --base-url"},
		"other JSON":          {testkit.Raw("application/json", `{"ok":true}`), "does not answer like a model server"},
		"a chunk of nonsense": {sse("{oops", done), "does not answer like a model server ({oops)"},
		"401":                 {testkit.Fail(401, `{"error":{"message":"bad key `+key+`"}}`), "(bad key [redacted]); check the key in MY_KEY"},
		"404":                 {testkit.Fail(404, "page not found"), "(page not found); check --model, and --base-url"},
		"a bad key as a 400":  {testkit.Fail(400, `[{"error":{"message":"Please pass a valid API key"}}]`), "check the key in MY_KEY"},
		"no credit":           {testkit.Fail(429, `{"error":{"code":"insufficient_quota"}}`), "check the account's credit"},
		"Gemini's list":       {testkit.Fail(400, `[{"error":{"message":"boom"}}]`), "400 Bad Request (boom)"},
		"OpenRouter's nest":   {testkit.Fail(400, `{"error":{"message":"upstream","metadata":{"raw":"boom"}}}`), "(boom)"},
		"long and escaped":    {testkit.Fail(400, "\x1b[2J"+strings.Repeat("é\n", 1<<20)), "…"},
		"redirect":            {redirect, "if you trust " + elsewhere.URL},
	} {
		t.Run(name, func(t *testing.T) {
			server := testkit.NewModel(t, tt.step)
			c := find(t, Options{BaseURL: server.URL, KeyEnv: "MY_KEY", Getenv: env{"MY_KEY": key}.get})
			_, events, err := ask(t.Context(), c)
			wantError(t, err, tt.want)
			if text := err.Error(); len(text) > 1000 || strings.Contains(text, key) || strings.ContainsAny(text, "\n\x1b") {
				t.Errorf("unfit to show: %q", text)
			}
			if errors.Is(err, ErrOverflow) || texts(events, chat.EventRetry) != nil {
				t.Errorf("got %v after %v", err, events)
			}
		})
	}
	if got := elsewhere.Requests(); len(got) > 0 {
		t.Errorf("followed a redirect: %v", got)
	}
}

func TestOverflow(t *testing.T) {
	for name, step := range map[string]testkit.Step{
		"OpenAI":           testkit.Fail(400, `{"error":{"message":"Too long.","code":"context_length_exceeded"}}`),
		"vLLM":             testkit.Fail(400, `{"object":"error","message":"This model's maximum context length is 4096 tokens."}`),
		"llama.cpp":        testkit.Fail(500, `{"error":{"message":"the request exceeds the available context size"}}`),
		"OpenRouter":       sse(`{"error":{"message":"This endpoint's maximum context length is 8192 tokens."}}`),
		"Anthropic":        testkit.Fail(400, `{"error":{"message":"prompt is too long: 200001 tokens > 200000 maximum"}}`),
		"llama.cpp, newer": testkit.Fail(400, `{"error":{"message":"request (13923 tokens) exceeds the available context size (2048 tokens), try increasing it"}}`),
		"vLLM, of images":  testkit.Fail(400, `{"message":"The decoder prompt (length 5951) is longer than the maximum model length of 4096. For image inputs…"}`),
		"Gemini":           testkit.Fail(400, `[{"error":{"message":"The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)"}}]`),
		"Mistral":          testkit.Fail(400, `{"message":"Prompt contains 40000 tokens, too large for model with 32768 maximum context length"}`),
		"Ollama":           testkit.Fail(400, `{"error":{"message":"prompt too long; exceeded max context length by 9 tokens"}}`),
		"LM Studio":        testkit.Fail(400, `{"error":"Trying to keep the first 4632 tokens when context the overflows."}`),
		"a proxy":          testkit.Fail(413, ""),
	} {
		c, _ := scripted(t, step)
		if _, _, err := ask(t.Context(), c); !errors.Is(err, ErrOverflow) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEndlessResponses(t *testing.T) {
	filler := strings.Repeat("x", 1<<18)
	for name, unit := range map[string]string{
		"text":     events(word(filler)),
		"comments": ":" + filler + "\n",
		"one line": filler,
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := scripted(t, func(w http.ResponseWriter, r *http.Request) {
				for r.Context().Err() == nil {
					fmt.Fprint(w, unit)
				}
			})
			_, _, err := ask(t.Context(), c)
			wantError(t, err, "more than any reply could hold")
		})
	}
}
