package model

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"belay/internal/chat"
	"belay/internal/testkit"
)

func refuses(status int, message string) testkit.Step {
	return testkit.Fail(status, object{"error": object{"message": message}}.String())
}

func TestRefusalsNameTheirFix(t *testing.T) {
	const named, effort = "set --model to one that it has, such as qwen3:8b, a, b, c, d", `change reasoning-effort from "max", or unset it`
	for name, tt := range map[string]struct {
		step    testkit.Step
		fix     string
		noTools bool
	}{
		"Ollama's model":     {refuses(404, "model 'qwen3:9b' not found"), named, false},
		"vLLM's model":       {refuses(404, "The model `qwen3:9b` does not exist."), named, false},
		"OpenRouter's model": {refuses(400, "qwen3:9b is not a valid model ID"), named, false},
		"Mistral's model":    {refuses(400, "Invalid model: qwen3:9b"), named, false},
		"DeepSeek's model":   {refuses(400, "The supported API model names are a or b"), named, false},
		"Anthropic's model":  {refuses(404, "model: qwen3:9b"), named, false},
		"Gemini's model":     {refuses(404, "models/qwen3:9b is not found for API version v1main"), named, false},
		"OpenAI's effort":    {refuses(400, "Unsupported parameter: 'reasoning_effort'"), effort, false},
		"Ollama's effort":    {refuses(400, `"qwen3:9b" does not support thinking`), effort, false},
		"Ollama's tools":     {refuses(400, "qwen3:9b does not support tools"), "choose one that can, with --model", true},
		"OpenRouter's tools": {refuses(404, "No endpoints found that support tool use."), "choose one that can, with --model", true},
		"Groq's tools":       {refuses(400, "`tool calling` is not supported with this model"), "choose one that can, with --model", true},
		"llama.cpp's tools":  {refuses(500, "tools param requires --jinja flag"), "restart llama-server with --jinja", true},
		"vLLM's tools":       {refuses(400, `"auto" tool choice requires --enable-auto-tool-choice`), "and --tool-call-parser", true},
	} {
		t.Run(name, func(t *testing.T) {
			base := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodGet {
					listing("a", "b", "c", "d", "e", "qwen3:8b")(w, r)
				} else {
					tt.step(w, r)
				}
			})
			_, events, err := ask(t.Context(), find(t, Options{BaseURL: base, Model: "qwen3:9b", Effort: "max"}))
			if err == nil || !strings.HasSuffix(err.Error(), tt.fix) || errors.Is(err, ErrNoTools) != tt.noTools || events != nil {
				t.Errorf("got %v after %v", err, events)
			}
		})
	}
}

func withImage(size int) chat.Request {
	image := chat.Image{Type: "image/png", Data: bytes.Repeat([]byte("png"), size)}
	return chat.Request{Messages: []chat.Message{{Role: chat.User, Text: "See?", Images: []chat.Image{image}}}}
}

func TestImagesAreDataURLs(t *testing.T) {
	const url = "data:image/png;base64,cG5n"
	req := withImage(1)
	say(&req, "Well?")
	if got := send(t, "m", req).Messages; len(got) != 1 || got[0].Content != "See?\nWell?" || !slices.Equal(got[0].Images, []string{url}) {
		t.Errorf("sent %+v", got)
	}
	if body, _ := encode(requestFormat{protocol: responsesAPI{}}, req); !bytes.Contains(body, []byte(`{"detail":"auto","image_url":"`+url+`","type":"input_image"}`)) {
		t.Errorf("sent %s", body)
	}
}

func TestImageBytesAreNotCountedAsText(t *testing.T) {
	c, _ := scripted(t, sse(word("hi"), done))
	if reply, err := c.Complete(t.Context(), withImage(1<<18), func(chat.Event) {}); err != nil || reply.Usage.In/tokensPerImage != 1 {
		t.Errorf("got %+v, %v", reply.Usage, err)
	}
}

func TestRefusedImagesBecomeText(t *testing.T) {
	for name, step := range map[string]testkit.Step{
		"llama.cpp":   refuses(500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
		"DeepSeek":    refuses(400, "messages[1]: unknown variant `image_url`, expected `text`"),
		"OpenRouter":  refuses(404, "No endpoints found that support image input"),
		"vLLM":        refuses(400, "m is not a multimodal model"),
		"a bare 400":  testkit.Fail(400, ""),
		"a bare 422":  testkit.Fail(422, "Unprocessable"),
		"in a stream": sse(`{"error":{"message":"this model does not support images"}}`),
	} {
		t.Run(name, func(t *testing.T) {
			c, server := scripted(t, step, testkit.Say("hi"), testkit.Say("hi"))
			var events []chat.Event
			req := withImage(1)
			for range 2 {
				if _, err := c.Complete(t.Context(), req, func(e chat.Event) { events = append(events, e) }); err != nil {
					t.Fatal(err)
				}
			}
			if len(texts(events, chat.EventNotice)) != 1 || texts(events, chat.EventRetry) != nil || req.Messages[0].Images == nil {
				t.Errorf("got %v, and left %+v", events, req)
			}
			for _, r := range server.Requests()[1:] {
				if r.Last() != noImage+"See?" || r.Messages[0].Images != nil {
					t.Errorf("then sent %s", r.Raw)
				}
			}
		})
	}
}

func TestRefusalThatNoChangeWouldMendIsAnError(t *testing.T) {
	c, server := scripted(t, refuses(400, "no image, no tool_choice"))
	_, events, err := ask(t.Context(), c)
	if wantError(t, err, "no image"); events != nil || len(server.Requests()) != 1 {
		t.Errorf("got %v from %d requests", events, len(server.Requests()))
	}
}

func TestGeminiSchemas(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"string","format":"uri","description":"d"}`: `{"description":"d","type":"string"}`,
		`{"const":"a"}`:                   `{"enum":["a"],"type":"string"}`,
		`{"type":"integer","enum":[1,2]}`: `{"type":"integer"}`,
		`{"oneOf":[{"type":"null"},{"type":["number","null"]}]}`:   `{"anyOf":[{"type":"number"}]}`,
		`{"type":"array","items":{"$ref":"#/$defs/n"}}`:            `{"items":{"type":"number"},"type":"array"}`,
		`{"properties":{"format":true},"required":["format","x"]}`: `{"properties":{"format":{}},"required":["format"]}`,
	} {
		got := plainSchema([]byte(`{"$defs":{"n":{"type":"number"}},"properties":{"p":` + schema + `}}`))
		if string(got) != `{"properties":{"p":`+want+`}}` {
			t.Errorf("%s gives %s", schema, got)
		}
	}
}

func TestWebPagesTeachNothing(t *testing.T) {
	c := find(t, Options{Model: "m", BaseURL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if strings.HasPrefix(r.URL.Path, "/v1") {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(`<img src="/images/lost.png">`))
	})})
	_, err := c.Complete(t.Context(), withImage(1), func(chat.Event) {})
	if wantError(t, err, "404", "--base-url"); c.quirks.Load() != 0 {
		t.Errorf("learnt %b", c.quirks.Load())
	}
}

func TestAFaultWhileTryingWithoutImagesIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bare := testkit.Fail(400, "")
		c, _ := piped(t, Options{}, bare, testkit.Fail(503, ""), bare, testkit.Say("hi"))
		if _, err := c.Complete(t.Context(), withImage(1), func(chat.Event) {}); err != nil || !c.currentFormat().has(noImages) {
			t.Errorf("got %v", err)
		}
	})
}
