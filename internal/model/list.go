package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	probeTimeout     = time.Second      // for a local server that may not be there
	shortListTimeout = 3 * time.Second  // for a list that we can do without
	listTimeout      = 10 * time.Second // for one that we cannot
)

// A listedModel is one entry of a server's list of models.
type listedModel struct {
	ID    string `json:"id"`
	Owner string `json:"owned_by"`

	MaxModelLen      number `json:"max_model_len"`      // vLLM
	ContextLength    number `json:"context_length"`     // OpenRouter, Together
	MaxContextLength number `json:"max_context_length"` // Mistral
	ContextWindow    number `json:"context_window"`     // Groq
	MaxInputTokens   number `json:"max_input_tokens"`   // Anthropic
	MaxTokens        number `json:"max_tokens"`         // Anthropic, for the reply
	Meta             struct {
		Window  number `json:"n_ctx"`
		Trained number `json:"n_ctx_train"`
	} `json:"meta"` // llama.cpp

	Pricing struct {
		In     *number `json:"prompt"`
		Cached number  `json:"input_cache_read"`
		Out    *number `json:"completion"`
	} `json:"pricing"` // OpenRouter, in dollars per token

	Capabilities struct {
		Chat *bool `json:"completion_chat"`
	} `json:"capabilities"` // Mistral
}

// A number may come as a string. One that cannot be a size or a price is -1.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	*n = -1
	if f, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64); err == nil && f >= 0 && f < 1e9 {
		*n = number(f)
	}
	return nil
}

// firstKnownSize returns the first of the sizes that is known, or 0.
func firstKnownSize(sizes ...number) int {
	size, _ := first(sizes, func(n number) bool { return n > 0 })
	return int(size)
}

func (m listedModel) info() modelInfo {
	info := modelInfo{
		window:    firstKnownSize(m.Meta.Window, m.MaxModelLen, m.ContextLength, m.MaxContextLength, m.ContextWindow, m.MaxInputTokens),
		maxOutput: firstKnownSize(m.MaxTokens),
	}
	if p := m.Pricing; p.In != nil && p.Out != nil && *p.In >= 0 && *p.Out >= 0 {
		info.price = &price{in: float64(*p.In) * 1e6, cached: float64(max(p.Cached, 0)) * 1e6, out: float64(*p.Out) * 1e6, long: tierOf(m.ID)}
	}
	return info
}

// isChatModel rules out the models that embed, rank, speak, listen or draw. Most lists
// give nothing but the name to go by.
func (m listedModel) isChatModel() bool {
	if m.Capabilities.Chat != nil {
		return *m.Capabilities.Chat
	}
	return !containsAny(m.ID, "embed", "rerank", "bge-", "minilm", "paraphrase-",
		"whisper", "tts", "transcribe", "realtime", "moderation", "dall-e", "gpt-image", "imagen-", "veo-", "sora-")
}

// is reports whether m is the model that a user means by name. Ollama takes one in any case.
func (m listedModel) is(name string) bool {
	return strings.EqualFold(m.ID, name) || strings.EqualFold(m.ID, name+":latest")
}

// Models asks the server which chat models it has.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	if c.endpoint.provider.isCloud() {
		return []string{c.name}, nil
	}
	listed, err := c.currentEndpoint().list(ctx, c.web, listTimeout)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	ids := make([]string, len(listed))
	for i, m := range listed {
		ids[i] = m.ID
	}
	return ids, nil
}

// list asks a server which chat models it has.
func (e endpoint) list(ctx context.Context, web *http.Client, timeout time.Duration) ([]listedModel, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var listed []listedModel
	u := e.base.JoinPath("models")
	if e.provider.id == anthropic {
		u = withQuery(u, "limit", "1000") // A page has 20 otherwise.
	}
	for asked := map[string]bool{}; !asked[u.RawQuery]; {
		asked[u.RawQuery] = true
		body, err := e.query(ctx, web, u, nil)
		if err != nil {
			return nil, err
		}
		var page struct {
			Data    []json.RawMessage
			HasMore bool   `json:"has_more"`
			LastID  string `json:"last_id"`
			Error   any    // LM Studio answers any path with a 200
		}
		if json.Unmarshal(body, &page.Data) != nil && json.Unmarshal(body, &page) != nil || page.Error != nil {
			return nil, e.malformed(body)
		}
		listed = appendChatModels(listed, page.Data)
		if page.HasMore {
			u = withQuery(u, "after_id", page.LastID)
		}
	}
	return listed, nil
}

func appendChatModels(listed []listedModel, entries []json.RawMessage) []listedModel {
	for _, raw := range entries {
		var m listedModel
		_ = json.Unmarshal(raw, &m) // a field of another server's type spoils only itself
		if m.Owner == "google" {
			m.ID = strings.TrimPrefix(m.ID, "models/")
		}
		if m.ID != "" && m.isChatModel() {
			listed = append(listed, m)
		}
	}
	return listed
}

func withQuery(u *url.URL, name, value string) *url.URL {
	changed, query := *u, u.Query()
	query.Set(name, value)
	changed.RawQuery = query.Encode()
	return &changed
}

// query gets u from e, or posts data to it if there is any.
func (e endpoint) query(ctx context.Context, web *http.Client, u *url.URL, data []byte) ([]byte, error) {
	method := http.MethodGet
	if data != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(data))
	if err != nil {
		return nil, e.unreachable(err)
	}
	// Anthropic's list is not part of its compatible API.
	if err := e.authorize(req, payload{data}, e.provider.id == anthropic || e.protocol() == messagesAPI{}); err != nil {
		return nil, err
	}
	res, err := e.checkResponse(req, web.Do)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		return nil, e.interrupted(err)
	}
	return body, nil
}
