package model

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// site starts a server with a page for each path. It returns its base URL, and
// the paths that it is asked for.
func site(t *testing.T, pages map[string]string) (string, chan string) {
	t.Helper()
	asked := make(chan string, 16)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.Path
		if page, ok := pages[r.URL.Path]; ok {
			fmt.Fprint(w, page)
		} else {
			http.NotFound(w, r)
		}
	}), asked
}

func TestWindowIsLearnt(t *testing.T) {
	type pages = map[string]string
	offering := func(fields string) string { return `{"data":[{"id":"other"},{"id":"m",` + fields + `}]}` }
	const (
		llamaCpp = `{"data":[{"id":"any.gguf","owned_by":"llamacpp","meta":{"n_ctx_train":8192}}]}`
		ollama   = `{"data":[{"id":"m:latest","owned_by":"library"}]}`
	)
	for name, tt := range map[string]struct {
		pages            pages
		window, requests int
		warning          string
	}{
		"no list":      {nil, 0, 1, ""},
		"a bare list":  {pages{"/v1/models": offering(`"owned_by":"acme"`)}, 0, 1, ""},
		"nonsense":     {pages{"/v1/models": offering(`"context_length":"wide","max_model_len":-1,"context_window":1e99`)}, 0, 1, ""},
		"vLLM":         {pages{"/v1/models": offering(`"owned_by":"vllm","max_model_len":4096`)}, 4096, 1, "--max-model-len 32768"},
		"OpenRouter":   {pages{"/v1/models": offering(`"context_length":65536`)}, 65536, 1, ""},
		"Mistral":      {pages{"/v1/models": offering(`"max_context_length":65536`)}, 65536, 1, ""},
		"Groq":         {pages{"/v1/models": offering(`"context_window":8192`)}, 8192, 1, "choose a model with a larger one"},
		"odd types":    {pages{"/v1/models": `[{"id":"m","capabilities":["chat"],"pricing":"free","context_length":"65536"}]`}, 65536, 1, ""},
		"llama.cpp":    {pages{"/v1/models": llamaCpp, "/props": `{"default_generation_settings":{"n_ctx":2048}}`}, 2048, 2, "--ctx-size 8192"},
		"at its most":  {pages{"/v1/models": llamaCpp, "/props": `{"default_generation_settings":{"n_ctx":8192}}`}, 8192, 2, "choose a model with a larger one"},
		"with no tool": {pages{"/v1/models": llamaCpp, "/props": `{"chat_template_caps":{"supports_tools":false}}`}, 0, 2, "cannot call tools"},
		"LM Studio": {pages{
			"/v1/models":     offering(`"owned_by":"organization_owner"`),
			"/api/v0/models": offering(`"loaded_context_length":4096,"max_context_length":131072`),
		}, 4096, 3, "in LM Studio with a context length of 32768"},
		"a Modelfile's": {pages{
			"/v1/models": ollama,
			"/api/show":  `{"parameters":"num_ctx   4096\ntop_k   20"}`,
			"/api/ps":    `{"models":[{"name":"m:latest","context_length":4096}]}`,
		}, 4096, 4, "PARAMETER num_ctx 32768"},
		"Ollama's cloud":     {pages{"/v1/models": ollama, "/api/show": `{"remote_host":"h","model_info":{"x.context_length":65536}}`}, 65536, 2, ""},
		"Ollama cannot load": {pages{"/v1/models": ollama, "/api/show": `{"capabilities":["completion"],"model_info":{"x.context_length":8192}}`}, 0, 4, "cannot call tools"},
	} {
		t.Run(name, func(t *testing.T) {
			base, asked := site(t, tt.pages)
			c := find(t, Options{BaseURL: base, Model: "m"})
			warned := strings.Join(c.Warnings(), "\n")
			if paths := drain(asked); c.Window() != tt.window || len(paths) != tt.requests || !strings.Contains(warned, tt.warning) || tt.warning == "" && warned != "" {
				t.Errorf("got a window of %d from %q, and warned %q", c.Window(), paths, warned)
			}
		})
	}
}

func TestOllamaIsAskedOnceItHasLoadedTheModel(t *testing.T) {
	const name = "hf.co/acme/m:q4"
	var loaded atomic.Bool
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.URL.Path + string(body) {
		case "/v1/models":
			fmt.Fprintf(w, `{"data":[{"id":%q,"owned_by":"acme"}]}`, name)
		case `/api/show{"model":"` + name + `"}`:
			fmt.Fprint(w, `{"capabilities":["tools"],"model_info":{"general.architecture":"q","q.context_length":40960,"q.rope.original_context_length":1}}`)
		case `/api/generate{"model":"` + name + `"}`:
			loaded.Store(true)
		case "/api/ps":
			if loaded.Load() {
				fmt.Fprintf(w, `{"models":[{"name":%q,"context_length":4096},{"name":"other","context_length":1}]}`, name)
			}
		default:
			http.NotFound(w, r)
		}
	})
	const warning = " has a window of only 4096 tokens; restart Ollama with OLLAMA_CONTEXT_LENGTH=32768"
	for _, o := range []Options{{LocalServers: []string{base}}, {BaseURL: strings.TrimSuffix(base, "/v1"), Model: strings.ToUpper(name)}} {
		loaded.Store(false)
		if c := find(t, o); c.Window() != 4096 || !slices.Equal(c.Warnings(), []string{c.Name() + warning}) {
			t.Errorf("%+v gives a window of %d, and warns %q", o, c.Window(), c.Warnings())
		}
	}
}

func TestLMStudiosLoadedModelIsChosen(t *testing.T) {
	const list = `{"data":[{"id":"idle","owned_by":"organization_owner"},{"id":"m","owned_by":"organization_owner"}]}`
	for path, page := range map[string]string{
		"/api/v1/models": `{"models":[{"key":"idle","loaded_instances":[]},{"key":"m","loaded_instances":[{"id":"m","config":{"context_length":20000}}]}]}`,
		"/api/v0/models": `{"data":[{"id":"idle"},{"id":"m","loaded_context_length":20000}]}`,
	} {
		base, asked := site(t, map[string]string{"/v1/models": list, path: page})
		for _, o := range []Options{{BaseURL: base}, {LocalServers: []string{base}}} {
			if c := find(t, o); c.Name() != "m" || c.Window() != 20_000 {
				t.Errorf("by %s, %+v gives %s with a window of %d", path, o, c, c.Window())
			}
			drain(asked)
		}
	}
}

func TestEveryPageOfAListIsRead(t *testing.T) {
	c := hosted(t, Options{Provider: "anthropic", Model: "claude-z"}, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("after_id") == "" {
			fmt.Fprint(w, `{"data":[{"id":"claude-a"}],"has_more":true,"last_id":"claude-a"}`)
		} else { // It claims to have more, but names no new place to go on from.
			fmt.Fprint(w, `{"data":[{"id":"claude-z","max_input_tokens":500000}],"has_more":true,"last_id":"claude-a"}`)
		}
	})
	if got, err := c.Models(t.Context()); err != nil || !slices.Equal(got, []string{"claude-a", "claude-z"}) || c.Window() != 500_000 {
		t.Errorf("got %q, %v, and a window of %d", got, err, c.Window())
	}
}

func TestModelsAreThoseThatChat(t *testing.T) {
	base, _ := site(t, map[string]string{"/v1/models": `{"data":[{"id":"a"},{"id":"whisper-1"},{"id":"text-embedding-3"},
		{"id":"ocr","capabilities":{"completion_chat":false}},{"id":"models/b","owned_by":"google"},7]}`})
	if got, err := find(t, Options{BaseURL: base}).Models(t.Context()); err != nil || !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBaseURLWithOrWithoutV1(t *testing.T) {
	for _, served := range []string{"", "/v1"} {
		for _, typed := range []string{"", "/v1"} {
			for _, model := range []string{"", "m"} {
				pages := map[string]string{served + "/chat/completions": events(word("hi"), done)}
				if model == "" {
					pages[served+"/models"] = `{"data":[{"id":"m"}]}`
				}
				base, asked := site(t, pages)
				c := find(t, Options{BaseURL: strings.TrimSuffix(base, "/v1") + typed, Model: model})
				_, _, err := ask(t.Context(), c)
				drain(asked)
				_, _, again := ask(t.Context(), c)
				if paths := drain(asked); err != nil || again != nil || len(paths) != 1 {
					t.Errorf("%q for %q, with model %q: got %v, and then %v from %q", typed, served, model, err, again, paths)
				}
			}
		}
	}
	for typed, want := range map[string]string{
		"api.openai.com":    "/v1",
		"openrouter.ai/api": "/api/v1",
		"api.groq.com/v1":   "/openai/v1",
		"generativelanguage.googleapis.com/v1beta/openai/v1": "/v1beta/openai",
		"api.deepseek.com/beta":                              "/beta",
	} {
		if e, err := parseEndpoint(typed); err != nil || e.base.Path != want {
			t.Errorf("%s gives %v, %v", typed, e.base, err)
		}
	}
}
