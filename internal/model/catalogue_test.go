package model

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func TestAnUnknownModelHasItsFamilysWindowAndNoPrice(t *testing.T) {
	for o, want := range map[[2]string]int{
		{"api.openai.com", "gpt-7-nova"}:                      272_000,
		{"generativelanguage.googleapis.com", "gemini-4-pro"}: 1_048_576,
		{"api.anthropic.com", "claude-opus-9"}:                200_000,
		{"api.deepseek.com", "deepseek-v9"}:                   1_000_000,
		{gateway, "vertex/Claude-Opus-9"}:                     200_000,
		{testkit.NewModel(t).URL, "gpt-7-nova"}:               272_000,
		{gateway, "deepseek-r1-distill"}:                      0, // Anyone may run it, with any window.
		{gateway, "gpt-35-turbo"}:                             0,
		{gateway, "qwen/qwen3-32b"}:                           0,
	} {
		if c := find(t, Options{BaseURL: o[0], Model: o[1]}); c.Window() != want || c.Priced() {
			t.Errorf("%s has a window of %d, want %d; it is priced: %v", c, c.Window(), want, c.Priced())
		}
	}
}

func TestAnOverflowTeachesTheWindow(t *testing.T) {
	for said, want := range map[string]int{
		"This model's maximum context length is 128000 tokens. However, you requested 130000 tokens":                  128_000,
		`{"message":"Input tokens exceed the configured limit of 172000 tokens.","code":"context_length_exceeded"}`:   172_000,
		"prompt is too long: 210000 tokens > 200000 maximum":                                                          200_000,
		`input length and max_tokens exceed context limit: 190000 + 32000 \u003e 200000`:                              200_000,
		"The input token count (140000) exceeds the maximum number of tokens allowed (131072).":                       131_072,
		"Prompt contains 40000 tokens and 0 draft tokens, too large for model with 32768 maximum context length":      32_768,
		"This model's maximum prompt length is 131072 but the request contains 140000 tokens.":                        131_072,
		`{"type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8192}`:                                    8192,
		"This model's maximum context length is 999999 tokens, which is no news as it is more than the family's size": 272_000,
		"Your input exceeds the context window of this model.":                                                        90_000, // a tenth below what was sent
	} {
		c := hosted(t, Options{BaseURL: gateway, Model: "gpt-7"}, testkit.Fail(400, said))
		long := chat.Request{Messages: []chat.Message{{Role: chat.User, Text: strings.Repeat("word", 100_000)}}}
		_, err := c.Complete(t.Context(), long, func(chat.Event) {})
		if got := c.Window(); !errors.Is(err, ErrOverflow) || got < want || got > want+100 {
			t.Errorf("%s gives a window of %d, and %v", said, got, err)
		}
	}

	c := hosted(t, Options{BaseURL: gateway, Model: "gpt-7"}, testkit.Fail(413, ""))
	if _, _, err := ask(t.Context(), c); !errors.Is(err, ErrOverflow) || c.Window() != 272_000 {
		t.Errorf("a short request that is too large gives a window of %d, and %v", c.Window(), err)
	}
}

func TestRefresh(t *testing.T) {
	const fresh = `[{"id":"openai","default_large_model_id":"gpt-7","models":[{"id":"gpt-7","cost_per_1m_in":2,"cost_per_1m_out":8,"context_window":500000}]}]`
	dir := t.TempDir()
	o := Options{Catalogue: filepath.Join(dir, "data", "catalogue.json"), Getenv: env{"OPENAI_API_KEY": "k"}.get}
	testkit.Write(t, filepath.Join(dir, "saved.json"), "\uFEFF"+fresh+"\r\n")
	for _, source := range []string{serve(t, testkit.Raw("application/json", fresh)), filepath.Join(dir, "saved.json")} {
		if n, err := Refresh(t.Context(), o, source); n != 1 || err != nil {
			t.Fatalf("%s gives %d models, and %v", source, n, err)
		}
	}

	for want, step := range map[string]testkit.Step{
		"answered 503":       testkit.Fail(503, ""),
		"is not a catalogue": testkit.Raw("text/html", "<html>"),
		"at most 16 MB":      testkit.Raw("application/json", "["+strings.Repeat(" ", maxCatalogue)+"]"),
		"lists no models":    testkit.Raw("application/json", "[]"),
		"below zero":         testkit.Raw("application/json", strings.Replace(fresh, ":2", ":-2", 1)),
	} {
		_, err := Refresh(t.Context(), o, serve(t, step))
		wantError(t, err, want)
	}
	if c := find(t, o); c.Name() != "gpt-7" || c.Window() != 500_000 || !c.Priced() {
		t.Errorf("after a refresh, and some that failed, got %s with %+v", c, c.info)
	}
	if o.Model = "gpt-5.5"; !find(t, o).Priced() {
		t.Error("a refresh lost a model of the built-in catalogue")
	}

	testkit.Write(t, o.Catalogue, "[{")
	if c := find(t, o); !c.Priced() || len(c.Warnings()) != 1 || !strings.Contains(c.Warnings()[0], "belay models refresh") {
		t.Errorf("a damaged catalogue gives %+v, and warns %q", c.info, c.Warnings())
	}
}

func TestARefreshDoesNotLoosenTheLimitOnCost(t *testing.T) {
	path := filepath.Join(t.TempDir(), "catalogue.json")
	testkit.Write(t, path, `[{"id":"openai","models":[{"id":"gpt-7","context_window":500000}]}, {"id":"deepseek","models":[
		{"id":"deepseek-v4-pro","cost_per_1m_in":0.435,"cost_per_1m_out":0.87}, {"id":"deepseek-v4-flash","cost_per_1m_in":9,"cost_per_1m_out":18}]}]`)
	known, err := loadCatalogue(path)
	if err != nil {
		t.Fatal(err)
	}
	if info, _ := known.at(openAI, "gpt-7"); info.window != 500_000 || info.price != nil {
		t.Errorf("a model with no price has the window %d and the price %+v", info.window, info.price)
	}
	for model, want := range map[string]float64{"deepseek-v4-pro": 1.32, "deepseek-v4-flash": 9} {
		if info, _ := known.at(deepSeek, model); info.price.in != want {
			t.Errorf("%s costs %v, want %v", model, info.price.in, want)
		}
	}
}
