package model

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"belay/internal/testkit"
)

// serve starts a server that takes one step for every request, and returns its base URL.
func serve(t *testing.T, step testkit.Step) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(step))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

func listing(ids ...string) testkit.Step {
	return testkit.Raw("application/json", `{"data":[{"id":"`+strings.Join(ids, `"},{"id":"`)+`"}]}`)
}

func TestWhereKeysGo(t *testing.T) {
	openAI := env{"OPENAI_API_KEY": "openai"}
	several := env{"OPENAI_API_KEY": "openai", "ANTHROPIC_API_KEY": "anthropic", "MISTRAL_API_KEY": "mistral", "BELAY_API_KEY": "own"}
	paired := env{"OPENAI_API_KEY": "openai", "OPENAI_BASE_URL": gateway + "/"}
	for name, tt := range map[string]struct {
		o         Options
		env       env
		host, key string
	}{
		"the first provider":             {Options{}, several, "api.openai.com", "openai"},
		"the model's provider":           {Options{Model: "claude-sonnet-4-6"}, several, "api.anthropic.com", "anthropic"},
		"Mistral's model":                {Options{Model: "codestral-latest"}, several, "api.mistral.ai", "mistral"},
		"an unknown model's maker":       {Options{Model: "claude-opus-9"}, several, "api.anthropic.com", "anthropic"},
		"or else a reseller":             {Options{Model: "claude-opus-9"}, env{"OPENAI_API_KEY": "openai", "OPENROUTER_API_KEY": "router"}, "openrouter.ai", "router"},
		"an unknown model":               {Options{Model: "new"}, several, "api.openai.com", "openai"},
		"the variable's provider":        {Options{KeyEnv: "MISTRAL_API_KEY"}, several, "api.mistral.ai", "mistral"},
		"a named provider":               {Options{Provider: " Mistral"}, several, "api.mistral.ai", "mistral"},
		"the name beats the variable":    {Options{Provider: "openai"}, paired, "api.openai.com", "openai"},
		"a provider's URL":               {Options{BaseURL: "API.openai.com:443/v1"}, openAI, "api.openai.com:443", "openai"},
		"not over http":                  {Options{BaseURL: "http://api.openai.com/v1", Model: "m"}, openAI, "api.openai.com", ""},
		"not to another port":            {Options{BaseURL: "https://api.openai.com:8443/v1", Model: "m"}, openAI, "api.openai.com:8443", ""},
		"not to a longer name":           {Options{BaseURL: "https://api.openai.com.test/v1", Model: "m"}, openAI, "api.openai.com.test", ""},
		"not to another provider":        {Options{BaseURL: "https://api.x.ai/v1"}, openAI, "api.x.ai", ""},
		"BELAY_API_KEY":                  {Options{BaseURL: gateway, Model: "m"}, several, "gateway.test", "own"},
		"not to a provider of one's own": {Options{Provider: "work", BaseURL: gateway, Model: "m"}, several, "gateway.test", ""},
		"unless it names it":             {Options{Provider: "work", BaseURL: gateway, Model: "m", KeyEnv: "BELAY_API_KEY"}, several, "gateway.test", "own"},
		"a named variable":               {Options{BaseURL: gateway, Model: "m", KeyEnv: "K"}, env{"K": " k\n", "BELAY_API_KEY": "own"}, "gateway.test", "k"},
		"OPENAI_BASE_URL":                {Options{Model: "m"}, paired, "gateway.test", "openai"},
		"the same URL as the flag":       {Options{BaseURL: gateway, Model: "m"}, paired, "gateway.test", "openai"},
		"another URL as the flag":        {Options{BaseURL: "https://other.test/v1", Model: "m"}, paired, "other.test", ""},
	} {
		tt.o.Getenv = tt.env.get
		if e := find(t, tt.o).endpoint; e.String() != tt.host || e.key != tt.key {
			t.Errorf("%s: key %q goes to %s, want %q to %s", name, e.key, e, tt.key, tt.host)
		}
	}
}

func TestARefusedKeyNamesItsVariable(t *testing.T) {
	refuse := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			listing("m")(w, r) // llama.cpp asks no key for its list
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
	base, keys := serve(t, refuse), env{"BELAY_API_KEY": "own", "WORK_KEY": "work"}.get
	for want, c := range map[string]*Client{
		"check the key in BELAY_API_KEY":                            find(t, Options{BaseURL: base, Getenv: keys}),
		"check the key in WORK_KEY":                                 find(t, Options{Provider: "work", BaseURL: base, KeyEnv: "WORK_KEY", Getenv: keys}),
		"check the key in GROQ_API_KEY":                             hosted(t, Options{Provider: "groq"}, refuse),
		"no key was sent, so set BELAY_API_KEY":                     find(t, Options{BaseURL: base}),
		"no key was sent, so set BELAY_API_KEY and --base-url":      find(t, Options{LocalServers: []string{base}, Getenv: keys}),
		"no key was sent, so give the provider work an api-key-env": find(t, Options{Provider: "work", BaseURL: base, Getenv: keys}),
	} {
		if _, _, err := ask(t.Context(), c); err == nil || !strings.HasSuffix(err.Error(), "; "+want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryProviderHasADefault(t *testing.T) {
	for _, p := range providers() {
		c := find(t, Options{Getenv: env{p.keyEnv: "key"}.get})
		known := c.Priced() && c.Window() > 0
		if c.Name() == "" || c.endpoint.base.String() != p.baseURL || known != (p.id != mistral) {
			t.Errorf("%s gives %s with %+v", p.keyEnv, c, c.info)
		}
	}
}

func TestProcessEnvironmentIsNotSent(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"} {
		t.Setenv(name, "leaked")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Custom: leaked")
	c, server := scripted(t, testkit.Fail(401, ""))
	_, _, err := ask(t.Context(), c)
	wantError(t, err, "no key was sent, so set BELAY_API_KEY")
	for name, values := range server.Requests()[0].Header {
		if name == "Authorization" || strings.Contains(values[0], "leaked") {
			t.Errorf("sent %s: %s", name, values)
		}
	}
}

func TestBaseURLsAsTyped(t *testing.T) {
	server := testkit.NewModel(t)
	bare := strings.TrimPrefix(server.URL, "http://")
	for _, base := range []string{server.URL + "//", " " + server.URL + "\n", server.URL + "/chat/completions/", bare} {
		server.Add(testkit.Say("hi"))
		c := find(t, Options{BaseURL: base})
		if _, _, err := ask(t.Context(), c); err != nil || c.String() != "scripted at "+strings.TrimSuffix(bare, "/v1") {
			t.Errorf("%q gives %s, %v", base, c, err)
		}
	}
}

func TestCredentialsInTheURLAreSentButNotShown(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, "got "+password+" at "+r.URL.String(), http.StatusBadRequest)
	})
	base = strings.Replace(base, "://", "://user:hunter2@", 1) + "?token=hunter3"
	_, listErr := Find(t.Context(), Options{BaseURL: base})
	wantError(t, listErr, "got [redacted] at /v1/models?token=[redacted]")
	c := find(t, Options{BaseURL: base, Model: "m"})
	_, _, err := ask(t.Context(), c)
	wantError(t, err, "got [redacted] at /v1/chat/completions?token=[redacted]")
	if shown := c.String() + listErr.Error() + err.Error(); strings.Contains(shown, "hunter") {
		t.Errorf("showed %s", shown)
	}
}

func TestProxy(t *testing.T) {
	proxy := testkit.NewModel(t, testkit.Say("hi"))
	c := find(t, Options{BaseURL: "http://model.test/v1", Model: "m", Getenv: env{"http_proxy": proxy.URL}.get})
	if reply, _, err := ask(t.Context(), c); err != nil || reply.Message.Text != "hi" {
		t.Fatalf("got %+v, %v", reply, err)
	}
}

func TestLocalServers(t *testing.T) {
	servers := []string{
		serve(t, testkit.Raw("text/html", "<p>Some other program")),
		serve(t, listing("nomic-embed-text")),
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			if auth := r.Header.Get("Authorization"); auth != "" {
				t.Errorf("a probe carried %q", auth)
			}
			listing("bge-m3", "first", "second:latest")(w, r)
		}),
		serve(t, listing("third", "first")),
		serve(t, testkit.Hang(nil)),
	}
	for _, tt := range []struct {
		model  string
		env    env
		want   string
		server int
	}{
		{"", env{"BELAY_API_KEY": "key"}, "first", 2},
		{"second", nil, "second:latest", 2},
		{"third", env{"OPENAI_API_KEY": "key"}, "third", 3},
	} {
		c := find(t, Options{Model: tt.model, LocalServers: servers, Getenv: tt.env.get})
		if e := c.endpoint; c.Name() != tt.want || e.base.String() != servers[tt.server] || e.key != "" {
			t.Errorf("model %q gives %s with key %q, want %s at %s", tt.model, c, e.key, tt.want, servers[tt.server])
		}
	}
}

func TestFindFails(t *testing.T) {
	embedder := serve(t, listing("text-embedding-3"))
	for name, tt := range map[string]struct {
		o       Options
		want    string
		noModel bool
	}{
		"nothing":             {Options{LocalServers: []string{embedder}}, "start Ollama", true},
		"not that model":      {Options{LocalServers: []string{embedder}, Model: "m"}, `no local server has "m"`, true},
		"another maker's key": {Options{Model: "claude-opus-9", Getenv: env{"OPENAI_API_KEY": "k"}.get}, "export ANTHROPIC_API_KEY", true},
		"no chat model":       {Options{BaseURL: embedder}, "lists no chat model", true},
		"own key, no URL":     {Options{Getenv: env{"BELAY_API_KEY": "k"}.get}, "pass --base-url", true},
		"named key, no URL":   {Options{KeyEnv: "K", Getenv: env{"K": "k", "OPENAI_API_KEY": "k"}.get}, "pass --base-url", true},
		"unknown provider":    {Options{Provider: "acme"}, "choose one of openai, anthropic, gemini, openrouter, deepseek, mistral, groq, xai", true},
		"provider, no key":    {Options{Provider: "groq"}, "export GROQ_API_KEY", true},
		"no list":             {Options{BaseURL: serve(t, testkit.Fail(404, ""))}, "no --model was given", false},
		"unset variable":      {Options{BaseURL: embedder, KeyEnv: "MY_KEY"}, "MY_KEY, which is not set", false},
		"key for a variable":  {Options{BaseURL: embedder, KeyEnv: "gsk_hunter2"}, "not the key", false},
		"bad scheme":          {Options{BaseURL: "ftp://u:hunter2@model.test"}, "--base-url is not an http or https URL", false},
		"bad local server":    {Options{LocalServers: []string{embedder, "http://"}}, "entry 2 of --local-servers", false},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Find(t.Context(), tt.o)
			wantError(t, err, tt.want)
			if errors.Is(err, ErrNoModel) != tt.noModel || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}

type panickingTransport struct{}

func (panickingTransport) RoundTrip(*http.Request) (*http.Response, error) { panic("boom") }

func TestAPanicInAProbeIsAnError(t *testing.T) {
	f := newFinder(Options{LocalServers: []string{"http://model.test/v1"}}, &http.Client{Transport: panickingTransport{}})
	_, err := f.connect(t.Context())
	wantError(t, err, "internal error: boom")
}
