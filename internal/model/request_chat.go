package model

import (
	"encoding/json"
	"strings"

	"charm.land/catwalk/pkg/catwalk"

	"belay/internal/chat"
)

// The fields that servers want back, under the names that they gave them.
const (
	keyReasoningContent = "reasoning_content"
	keyReasoning        = "reasoning"
	keyReasoningDetails = "reasoning_details"
	keyThinking         = "thinking"
	keyExtraContent     = "extra_content"
)

// unsigned is what Google documents for a call that no Gemini model made.
const unsigned = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// A chatRequest is the body of a request for a chat completion.
type chatRequest struct {
	Model           string          `json:"model"`
	Stream          bool            `json:"stream"`
	StreamOptions   json.RawMessage `json:"stream_options,omitempty"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	Reasoning       sentReasoning   `json:"reasoning,omitzero"`
	Thinking        json.RawMessage `json:"thinking,omitempty"`
	CacheControl    json.RawMessage `json:"cache_control,omitempty"`
	Temperature     float64         `json:"temperature,omitempty"`
	Tools           []sentTool      `json:"tools,omitempty"`
	Messages        []sentMessage   `json:"messages"`
	ToolChoice      string          `json:"tool_choice,omitempty"`
	ResponseFormat  json.RawMessage `json:"response_format,omitempty"`
}

type sentReasoning struct {
	Effort  string `json:"effort"`
	Summary string `json:"summary,omitempty"`
}

type sentTool struct {
	Type     string         `json:"type"`
	Function sentDefinition `json:"function"`
}

type sentDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
}

type sentMessage struct {
	Role       chat.Role  `json:"role"`
	Content    any        `json:"content,omitempty"` // a string, or parts
	ToolCallID string     `json:"tool_call_id,omitempty"`
	ToolCalls  []sentCall `json:"tool_calls,omitempty"`

	ReasoningContent json.RawMessage `json:"reasoning_content,omitempty"`
	Reasoning        json.RawMessage `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

// A part is one piece of a message that is more than text.
type part map[string]any

type sentCall struct {
	ID           string          `json:"id"`
	Type         string          `json:"type"`
	Function     sentFunction    `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type sentFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func (f form) chatRequest(req chat.Request, format json.RawMessage) chatRequest {
	r := chatRequest{Model: f.model, Stream: true, Messages: make([]sentMessage, 0, 1+len(req.Messages)), ToolChoice: f.toolChoice(req)}
	if r.ResponseFormat = format; req.Steady && f.runner {
		r.Temperature = steadyTemperature
	}
	if !f.has(noUsage) {
		r.StreamOptions = json.RawMessage(`{"include_usage":true}`)
	}
	switch {
	case f.provider.id == catwalk.InferenceProviderOpenRouter:
		r.Reasoning.Effort = f.effort
		if strings.Contains(f.model, "anthropic/") { // these cache nothing unasked
			r.CacheControl = json.RawMessage(`{"type":"ephemeral"}`)
		}
	case f.provider.id == deepSeek && f.effort == "none":
		r.Thinking = json.RawMessage(`{"type":"disabled"}`)
	default:
		r.ReasoningEffort = f.effort
	}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, sentTool{"function", sentDefinition{t.Name, t.Description, t.Schema}})
	}
	if req.System != "" {
		r.Messages = append(r.Messages, sentMessage{Role: "system", Content: req.System})
	}
	for _, m := range req.Messages {
		r.Messages = append(r.Messages, f.chatMessage(m))
	}
	return r
}

func (f form) chatMessage(m chat.Message) sentMessage {
	sent := sentMessage{
		Role: m.Role, Content: chatContent(m), ToolCallID: m.CallID,
		ReasoningContent: m.Extra[keyReasoningContent],
		Reasoning:        m.Extra[keyReasoning],
		ReasoningDetails: m.Extra[keyReasoningDetails],
	}
	if m.Role == chat.Assistant && sent.ReasoningContent == nil && f.has(needsReasoning) {
		sent.ReasoningContent = json.RawMessage(`""`)
	}
	for i, c := range m.Calls {
		call := sentCall{c.ID, "function", sentFunction{c.Name, c.Args}, c.Extra[keyExtraContent]}
		if i == 0 && call.ExtraContent == nil && f.has(needsSignature) {
			call.ExtraContent = json.RawMessage(unsigned)
		}
		sent.ToolCalls = append(sent.ToolCalls, call)
	}
	return sent
}

func chatContent(m chat.Message) any {
	var parts []part
	if thought := m.Extra[keyThinking]; thought != nil {
		parts = append(parts, part{"type": "thinking", "thinking": []part{{"type": "text", "text": thought}}})
	}
	for _, image := range m.Images {
		parts = append(parts, part{"type": "image_url", "image_url": part{"url": dataURL(image)}})
	}
	switch {
	case parts != nil && m.Text != "":
		return append(parts, part{"type": "text", "text": m.Text})
	case parts != nil:
		return parts
	case m.Text == "" && len(m.Calls) > 0:
		return nil
	}
	return m.Text
}
