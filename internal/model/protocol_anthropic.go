package model

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"belay/internal/chat"
)

// messagesAPI is Anthropic's Messages API.
type messagesAPI struct{}

func (messagesAPI) newDecoder(e endpoint) decoder { return &messagesDecoder{endpoint: e} }
func (messagesAPI) takesSchema() bool             { return false }

func (messagesAPI) path(f requestFormat) string {
	if f.provider.id == vertex {
		return "publishers/anthropic/models/" + f.model + ":streamRawPredict"
	}
	return "messages"
}

func (messagesAPI) notFoundFix() string {
	return "if it lacks Anthropic's Messages API, set api to chat, and otherwise check --model and --base-url"
}

// keyContent holds the outline of a reply that has thinking: its blocks in order, with
// the thinking whole. The others have only a type, as the message has their content.
const keyContent = "content"

// The types of block.
const (
	blockText     = "text"
	blockCall     = "tool_use"
	blockThinking = "thinking"
	blockRedacted = "redacted_thinking"
)

type messagesRequest struct {
	Model        string         `json:"model,omitempty"`
	Version      string         `json:"anthropic_version,omitempty"`
	Stream       bool           `json:"stream"`
	MaxTokens    int            `json:"max_tokens"`
	Thinking     block          `json:"thinking,omitempty"`
	OutputConfig block          `json:"output_config,omitempty"`
	Temperature  float64        `json:"temperature,omitempty"`
	Tools        []messagesTool `json:"tools,omitempty"`
	System       []contentBlock `json:"system,omitempty"`
	Messages     []messagesTurn `json:"messages"`
	tail         struct {
		ToolChoice block `json:"tool_choice,omitempty"`
	}
}

type messagesTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

type messagesTurn struct {
	Role    chat.Role      `json:"role"`
	Content []contentBlock `json:"content"`
}

// A contentBlock is a block of any type, in a request or in a reply.
type contentBlock struct {
	Type string `json:"type"`
	Text string `json:"text,omitempty"`

	Thinking  *string `json:"thinking,omitempty"` // It must go back even when it is empty.
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"` // redacted thinking

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	CallID string `json:"tool_use_id,omitempty"`
	Result any    `json:"content,omitempty"`
	Source block  `json:"source,omitempty"`

	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

func (messagesAPI) request(f requestFormat, req chat.Request, _ json.RawMessage) requestBody {
	r := messagesRequest{Model: f.model, Stream: true, MaxTokens: f.maxOutput}
	if f.provider.id == vertex {
		r.Model, r.Version = "", "vertex-2023-10-16"
	}
	r.setEffort(f)
	if req.Steady && f.runner {
		r.Temperature = steadyTemperature
	}
	if choice := f.toolChoice(req); choice != "" {
		r.tail.ToolChoice = block{"type": choice}
	}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, messagesTool{t.Name, t.Description, t.Schema})
	}
	if req.System != "" {
		r.System = []contentBlock{{Type: blockText, Text: req.System}}
		if f.marksCache() {
			mark(r.System) // This covers the tools too.
		}
	}
	for _, m := range req.Messages {
		r.add(m)
	}
	turns := r.Messages
	r.Messages = nil
	return requestBody{head: r, messages: turns, tail: r.tail}
}

// setEffort asks for an effort or, of an older model, for a budget of tokens to think in.
func (r *messagesRequest) setEffort(f requestFormat) {
	const leastBudget = 1024
	switch {
	case f.effort == "":
	case f.effort == "none":
		r.Thinking = block{"type": "disabled"}
	case f.has(needsBudget):
		budget := map[string]int{"minimal": leastBudget, "low": 4000, "medium": 10_000}[f.effort]
		r.Thinking = block{"type": "enabled", "budget_tokens": max(min(cmp.Or(budget, r.MaxTokens), r.MaxTokens/2), leastBudget)}
	default:
		r.Thinking, r.OutputConfig = block{"type": "adaptive", "display": "summarized"}, block{"effort": f.effort}
	}
}

// add appends a message. The results of a reply's calls, and what the user says after
// them, make up one turn of the user's.
func (r *messagesRequest) add(m chat.Message) {
	var outline, blocks []contentBlock
	for part := range m.Parts() {
		switch p := part.(type) {
		case chat.Reasoning:
			_ = json.Unmarshal(p[keyContent], &outline) // Another protocol's reasoning has none.
		case chat.ToolResult:
			blocks = append(blocks, contentBlock{Type: "tool_result", CallID: p.CallID, Result: p.Text})
		case chat.Image:
			blocks = append(blocks, contentBlock{Type: "image", Source: block{"type": "base64", "media_type": p.Type, "data": p.Data}})
		case chat.Text:
			if strings.TrimSpace(string(p)) != "" {
				blocks = append(blocks, contentBlock{Type: blockText, Text: string(p)})
			}
		case chat.Call:
			blocks = append(blocks, contentBlock{Type: blockCall, ID: p.ID, Name: p.Name, Input: json.RawMessage(p.Args)})
		}
	}
	if blocks == nil {
		blocks = []contentBlock{{Type: blockText, Text: "(empty)"}}
	}
	if m.CacheMark {
		mark(blocks)
	}
	role := chat.User
	if m.Role == chat.Assistant {
		role, blocks = chat.Assistant, withThinking(blocks, outline)
	}
	if last := len(r.Messages) - 1; last >= 0 && r.Messages[last].Role == role {
		r.Messages[last].Content = append(r.Messages[last].Content, blocks...)
	} else {
		r.Messages = append(r.Messages, messagesTurn{role, blocks})
	}
}

// withThinking puts the thinking of a reply back among its other blocks, where it was.
func withThinking(blocks, outline []contentBlock) (all []contentBlock) {
	for _, o := range outline {
		if o.Type == blockThinking || o.Type == blockRedacted {
			all = append(all, o)
		} else if i := slices.IndexFunc(blocks, func(b contentBlock) bool { return b.Type == o.Type }); i >= 0 {
			all = append(all, blocks[i])
			blocks = slices.Delete(blocks, i, i+1)
		}
	}
	return append(all, blocks...)
}

// markForCache marks the ends of the user's last two turns, beside the caller's marks. The last
// stores this request. The one before finds the previous request, as the server looks back only
// 20 blocks from a mark, and a step can have more. It gives way if the caller has made two marks,
// as a request may have four, and the system prompt takes one.
func (f requestFormat) markForCache(messages []chat.Message) {
	free := 3
	for i := range messages {
		m := &messages[i]
		m.CacheMark = m.CacheMark && m.Role != chat.Assistant && f.marksCache()
		if m.CacheMark {
			free--
		}
	}
	for i, turns := len(messages)-1, min(free, 2); i >= 0 && turns > 0 && f.marksCache(); i-- {
		if messages[i].Role != chat.Assistant && (i+1 == len(messages) || messages[i+1].Role == chat.Assistant) {
			messages[i].CacheMark = true
			turns--
		}
	}
}

func (f requestFormat) marksCache() bool { return f.protocol == messagesAPI{} && !f.has(noCacheMarks) }

// mark has the server cache a request up to the last of some blocks.
func mark(blocks []contentBlock) {
	blocks[len(blocks)-1].CacheControl = json.RawMessage(`{"type":"ephemeral"}`)
}
